//! A short warm-up build, which forecasts the whole build's time and its spread over the rows.

use super::build::{Task, build_once};
use crate::engine::counter::{self, Counter};
use crate::engine::rows::Rows;
use crate::engine::spgist::{Builder, empty_index, seeded_draws};
use crate::engine::toggle::{Toggle, Toggles};
use crate::error::{Result, bad_input};
use crate::os::clock::Stopwatch;
use crate::workload::Experiment;

const WARMUP_SECONDS: f64 = 0.25;
const WARMUP_ROWS: usize = 100_000;
/// Placing a leaf costs about as much as descending this many levels.
const LEVELS_PER_ROW: f64 = 10.0;
const MARKS_PER_DOUBLING: usize = 6;

fn next_mark(rows: usize) -> usize {
    rows + rows / 8 + 64
}

#[derive(Clone, Copy)]
struct Mark {
    rows: usize,
    /// Done by then, in any unit.
    work: f64,
}

pub struct WorkCurve {
    pub seconds: f64,
    /// Whether each row costs far more than the ones before it.
    pub is_quadratic: bool,
    /// From no rows to all of them.
    marks: Vec<Mark>,
}

impl WorkCurve {
    /// `rows` may be only the first of `total`.
    pub fn new(task: &Task, rows: &Rows, total: usize, toggles: Toggles) -> Result<WorkCurve> {
        if let Experiment::Spgist(definition) = task.experiment
            && !toggles.has(Toggle::Bulk)
        {
            let builder = Builder::new(definition, toggles, seeded_draws(task.seed), empty_index());
            return WorkCurve::of_inserts(builder, rows, total);
        }
        let sample = rows.select(rows.all().take(WARMUP_ROWS));
        let times = total as f64 / sample.len() as f64;
        // Sorting costs more for each row as the rows grow, and outgrows the caches.
        let growth = if matches!(task.experiment, Experiment::CountScan) {
            times
        } else {
            times.powf(1.15)
        };
        let marks = vec![
            Mark { rows: 0, work: 0.0 },
            Mark {
                rows: total,
                work: 1.0,
            },
        ];
        Ok(WorkCurve {
            seconds: build_once(task, sample, toggles)?.cpu * growth,
            is_quadratic: false,
            marks,
        })
    }

    /// Inserts rows for a moment, and extends the trend of their cost to all of them.
    fn of_inserts(mut builder: Builder, rows: &Rows, total: usize) -> Result<WorkCurve> {
        let mut last = Mark { rows: 0, work: 0.0 };
        let mut marks = vec![last];
        let mut seconds = 0.0;
        let mut watch = Stopwatch::of_thread();
        counter::take();
        while last.rows < rows.len() && seconds < WARMUP_SECONDS {
            let range = last.rows..next_mark(last.rows).min(rows.len());
            builder
                .insert(rows, range.clone(), 0)
                .map_err(|error| bad_input!("{error}"))?;
            seconds += watch.lap().cpu;
            let levels = counter::take().of(Counter::ChooseCalls) as f64;
            let work = levels + LEVELS_PER_ROW * range.len() as f64;
            last = Mark {
                rows: range.end,
                work: last.work + work,
            };
            marks.push(last);
        }
        Ok(WorkCurve::extended(marks, seconds, total))
    }

    /// The tree gains as many levels in each further range as the trend of the last doubling
    /// says: in step with the rows for a chain, and with their logarithm otherwise.
    fn extended(mut marks: Vec<Mark>, seconds: f64, total: usize) -> WorkCurve {
        let work_per_row = |at: usize| {
            (marks[at].work - marks[at - 1].work) / (marks[at].rows - marks[at - 1].rows) as f64
        };
        let end = marks.len() - 1;
        let doubling_start = end.saturating_sub(MARKS_PER_DOUBLING).max(1);
        let late_rate = work_per_row(end);
        let gained = (late_rate - work_per_row(doubling_start)).max(0.0);
        let is_quadratic = gained > 0.25 * late_rate;
        let measured = marks[end];
        let from = marks[doubling_start].rows as f64;
        let to = measured.rows as f64;
        let mut last = measured;
        while last.rows < total {
            let rows = next_mark(last.rows).min(total);
            let gains = if is_quadratic {
                (rows as f64 - to) / (to - from)
            } else {
                (rows as f64 / to).log2()
            };
            let work = (late_rate + gained * gains) * (rows - last.rows) as f64;
            last = Mark {
                rows,
                work: last.work + work,
            };
            marks.push(last);
        }
        WorkCurve {
            seconds: seconds * last.work / measured.work,
            is_quadratic,
            marks,
        }
    }

    /// The row by which this share of the work is done.
    pub fn row_at(&self, share: f64) -> usize {
        let wanted = share * self.marks[self.marks.len() - 1].work;
        let after = self
            .marks
            .partition_point(|mark| mark.work < wanted)
            .clamp(1, self.marks.len() - 1);
        let (a, b) = (self.marks[after - 1], self.marks[after]);
        a.rows + ((b.rows - a.rows) as f64 * (wanted - a.work) / (b.work - a.work)).round() as usize
    }
}
