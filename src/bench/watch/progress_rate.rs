//! How fast a running build goes, from the counts that the server reports.

use crate::postgres::running_build::RunningBuild;
use crate::record::{Progress, Rate, WorkUnit};

/// A rate is taken over the last third of a phase, within these limits.
const SHORTEST_WINDOW: f64 = 1.0;
const LONGEST_WINDOW: f64 = 60.0;
/// A count that moves by less in a window gives no rate worth comparing.
const FEWEST_UNITS: f64 = 10.0;
/// Less than this share of the earlier rate is more than the noise of a machine.
const FALLEN: f64 = 0.6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WorkDone {
    pub unit: WorkUnit,
    pub done: u64,
    pub total: u64,
}

impl WorkDone {
    pub fn of(build: &RunningBuild) -> Option<WorkDone> {
        let count = |unit, done: Option<u64>, total: Option<u64>| {
            Some(WorkDone {
                unit,
                done: done?,
                total: total.filter(|total| *total > 0)?,
            })
        };
        // Outside the scans and the loading, the counts are left over from the phase before.
        let is_idle = |phase: &String| phase.starts_with("waiting") || phase.contains("sorting");
        if build.phase.as_ref().is_some_and(is_idle) {
            return None;
        }
        let pages = count(WorkUnit::Pages, build.blocks_done, build.blocks_total);
        count(WorkUnit::Rows, build.tuples_done, build.tuples_total).or(pages)
    }
}

#[derive(Debug, Clone, Copy)]
struct Reading {
    /// Since the statement began.
    seconds: f64,
    work: WorkDone,
}

#[derive(Debug, Default)]
pub struct ProgressRate {
    /// Whether the count stands still now and then, while the build sorts or writes what it has read.
    /// Only the mean rate then says anything.
    pub pauses: bool,
    phase: Option<String>,
    /// The readings of the present count. Those from before it first moved are left out, as it may have been
    /// waiting for something else.
    readings: Vec<Reading>,
}

impl ProgressRate {
    pub fn see(&mut self, seconds: f64, phase: &str, work: Option<WorkDone>) {
        let goes_on = match (self.readings.last(), work) {
            (Some(Reading { work: last, .. }), Some(now)) => {
                (last.unit, last.total) == (now.unit, now.total)
                    && (1..=now.done).contains(&last.done)
            }
            _ => false,
        };
        if !goes_on || self.phase.as_deref() != Some(phase) {
            self.readings.clear();
            self.phase = Some(phase.into());
        }
        // At a scan's first page, the server counts all pages as done.
        let is_telling = |work: &WorkDone| {
            work.unit == WorkUnit::Rows || work.done < work.total || !self.readings.is_empty()
        };
        let work = work.filter(is_telling);
        self.readings
            .extend(work.map(|work| Reading { seconds, work }));
    }

    pub fn progress(&self) -> Option<Progress> {
        let mut progress = Progress {
            phase: self.phase.clone()?,
            ..Progress::default()
        };
        if let Some(Reading { work, .. }) = self.readings.last() {
            progress.percent = Some((100.0 * work.done as f64 / work.total as f64).min(100.0));
            // Once a count is full, the build is at work that it does not count.
            if work.done < work.total {
                progress.rate = self.rate();
            }
            let steady = progress
                .rate
                .filter(|rate| rate.fallen_from.is_none() && rate.per_second > 0.0);
            progress.seconds_left =
                steady.map(|rate| (work.total - work.done) as f64 / rate.per_second);
        }
        Some(progress)
    }

    fn rate(&self) -> Option<Rate> {
        let (first, last) = (self.readings.first()?, self.readings.last()?);
        let window = ((last.seconds - first.seconds) / 3.0).min(LONGEST_WINDOW);
        let before_window = self
            .readings
            .partition_point(|reading| reading.seconds <= last.seconds - window);
        let start = self.readings.get(before_window.checked_sub(1)?)?;
        if window < SHORTEST_WINDOW {
            return None;
        }
        let between = |from: &Reading, to: &Reading| {
            (to.work.done - from.work.done) as f64 / (to.seconds - from.seconds)
        };
        if self.pauses {
            return Some(Rate {
                unit: last.work.unit,
                per_second: between(first, last),
                fallen_from: None,
            });
        }
        let per_second = between(start, last);
        // The count began no earlier than the statement, so it has gone at least this fast.
        let since_start = start.work.done as f64 / start.seconds;
        let earlier = between(first, start).max(since_start);
        let has_fallen = per_second < FALLEN * earlier && earlier * window >= FEWEST_UNITS;
        Some(Rate {
            unit: last.work.unit,
            per_second,
            fallen_from: has_fallen.then_some(earlier),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The progress of a scan of 10,000 pages that is seen once a second.
    fn after(seconds: std::ops::RangeInclusive<u32>, done: fn(f64) -> f64) -> Progress {
        with_pauses(false, seconds, done)
    }

    fn with_pauses(
        pauses: bool,
        seconds: std::ops::RangeInclusive<u32>,
        done: fn(f64) -> f64,
    ) -> Progress {
        let mut rate = ProgressRate {
            pauses,
            ..ProgressRate::default()
        };
        for second in seconds.map(f64::from) {
            let work = WorkDone {
                unit: WorkUnit::Pages,
                done: done(second) as u64,
                total: 10_000,
            };
            rate.see(second, "scanning", Some(work));
        }
        rate.progress().unwrap()
    }

    #[test]
    fn a_steady_rate_gives_the_time_left() {
        let progress = after(1..=30, |second| 100.0 * second);
        assert_eq!(
            (progress.percent, progress.seconds_left),
            (Some(30.0), Some(70.0))
        );
    }

    #[test]
    fn a_falling_rate_is_not_extrapolated_even_if_we_came_late() {
        for seconds in [1..=30, 1000..=1030] {
            let progress = after(seconds, |second| 300.0 * second.sqrt());
            assert!(progress.rate.unwrap().fallen_from.is_some());
            assert_eq!(progress.seconds_left, None);
        }
    }

    #[test]
    fn a_pause_for_sorting_is_no_falling_rate() {
        let progress = with_pauses(true, 1..=11, |second| 100.0 * second.min(7.0));
        let rate = progress.rate.unwrap();
        assert_eq!((rate.per_second, rate.fallen_from), (60.0, None));
    }

    #[test]
    fn a_scan_at_its_first_page_is_not_done() {
        let first_page = |second: f64| if second < 3.0 { 10_000.0 } else { 100.0 };
        let percents = [1..=2, 1..=3].map(|seconds| after(seconds, first_page).percent);
        assert_eq!(percents, [None, Some(1.0)]);
    }

    #[test]
    fn a_wait_before_the_count_moves_does_not_lower_the_rate() {
        let progress = after(1..=30, |second| 100.0 * (second - 20.0).max(0.0));
        assert_eq!(progress.rate.unwrap().per_second, 100.0);
    }
}
