//! A short trial build, from which the whole build's time and its spread over the rows are forecast.

use super::build::{Task, build_once};
use crate::engine::counter::{self, Counter};
use crate::engine::rows::Rows;
use crate::engine::spgist::{Builder, Definition, empty_index, seeded_draws};
use crate::engine::toggle::{Toggle, Toggles};
use crate::error::{Result, bad_input};
use crate::os::clock::Stopwatch;
use crate::workload::Experiment;

const PILOT_SECONDS: f64 = 0.25;
const PILOT_ROWS: usize = 100_000;
/// Placing a leaf costs about as much as descending this many levels.
const LEVELS_PER_ROW: f64 = 10.0;

#[derive(Clone, Copy)]
struct Mark {
    rows: usize,
    /// Done by then, in any unit.
    work: f64,
}

pub struct Forecast {
    pub seconds: f64,
    /// Whether each row costs far more than the ones before it.
    pub is_quadratic: bool,
    /// From no rows to all of them.
    marks: Vec<Mark>,
}

impl Forecast {
    /// `rows` may be only the first of `total`.
    pub fn new(task: &Task, rows: &Rows, total: usize, toggles: Toggles) -> Result<Forecast> {
        if let Experiment::Spgist(definition) = task.experiment
            && !toggles.has(Toggle::Bulk)
        {
            return Forecast::of_inserts(definition, task.seed, rows, total, toggles);
        }
        let sample = rows.select(rows.all().take(PILOT_ROWS));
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
        Ok(Forecast {
            seconds: build_once(task, sample, toggles)?.cpu * growth,
            is_quadratic: false,
            marks,
        })
    }

    fn of_inserts(
        definition: Definition,
        seed: u64,
        rows: &Rows,
        total: usize,
        toggles: Toggles,
    ) -> Result<Forecast> {
        let next = |done: usize| (done + done / 8 + 64).min(total);
        let mut builder = Builder::new(definition, toggles, seeded_draws(seed), empty_index());
        let (mut last, mut seconds) = (Mark { rows: 0, work: 0.0 }, 0.0);
        let mut marks = vec![last];
        let mut watch = Stopwatch::of_thread();
        counter::take();
        while last.rows < rows.len() && seconds < PILOT_SECONDS {
            let stretch = last.rows..next(last.rows).min(rows.len());
            builder
                .insert(rows, stretch.clone(), 0)
                .map_err(|error| bad_input!("{error}"))?;
            seconds += watch.lap().cpu;
            let work = counter::take().of(Counter::ChooseCalls) as f64
                + LEVELS_PER_ROW * stretch.len() as f64;
            last = Mark {
                rows: stretch.end,
                work: last.work + work,
            };
            marks.push(last);
        }
        // The tree gains as many levels in each further stretch as the trend of the last doubling
        // says: in step with the rows for a chain, with their logarithm otherwise.
        let (measured, end) = (last, marks.len() - 1);
        let rate = |at: usize| {
            (marks[at].work - marks[at - 1].work) / (marks[at].rows - marks[at - 1].rows) as f64
        };
        let earlier = end.saturating_sub(6).max(1);
        let (late_rate, gained) = (rate(end), (rate(end) - rate(earlier)).max(0.0));
        let (from, to) = (marks[earlier].rows as f64, measured.rows as f64);
        let is_quadratic = gained > 0.25 * late_rate;
        while last.rows < total {
            let rows = next(last.rows);
            let doublings = if is_quadratic {
                (rows as f64 - to) / (to - from)
            } else {
                (rows as f64 / to).log2()
            };
            last = Mark {
                rows,
                work: last.work + (late_rate + gained * doublings) * (rows - last.rows) as f64,
            };
            marks.push(last);
        }
        Ok(Forecast {
            seconds: seconds * last.work / measured.work,
            is_quadratic,
            marks,
        })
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
