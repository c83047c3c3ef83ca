//! How fast a running build goes, from the counts that the server reports.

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

#[derive(Debug, Clone, Copy)]
struct Reading {
    /// Since the statement began.
    seconds: f64,
    work: WorkDone,
}

#[derive(Debug, Default)]
pub struct ProgressRate {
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
        let mut rate = ProgressRate::default();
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
    fn a_wait_before_the_count_moves_does_not_lower_the_rate() {
        let progress = after(1..=30, |second| 100.0 * (second - 20.0).max(0.0));
        assert_eq!(progress.rate.unwrap().per_second, 100.0);
    }
}
