//! How much of the rounds' time goes to searches. Those that the timing waits for are timed in every
//! round, and others in proportion to the builds.

use std::time::Duration;

/// No further pass over the searches begins after this long in one round.
const LONGEST_PASSES_SECONDS: f64 = 0.2;
const SHORTEST_PASSES_SECONDS: f64 = 0.02;
/// Searches may always take this long in all, however short the builds.
const FREE_SECONDS: f64 = 2.0;
/// Of the builds' time. Searches through identical indexes seldom differ.
const SHARE_IF_IDENTICAL: f64 = 0.1;
const SHARE_IF_DIFFERENT: f64 = 0.5;
/// Enough for an interval, and for one that shows a modest loss.
const FEWEST_ROUNDS_IF_IDENTICAL: usize = 3;
const FEWEST_ROUNDS_IF_DIFFERENT: usize = 6;

#[derive(Default)]
pub struct SearchTime {
    are_awaited: bool,
    rounds: usize,
    building_seconds: f64,
    searching_seconds: f64,
}

impl SearchTime {
    pub fn new(are_awaited: bool) -> SearchTime {
        SearchTime {
            are_awaited,
            ..SearchTime::default()
        }
    }

    /// For how long passes may begin, in a round whose builds took `building`. `None` if this round
    /// times no searches.
    pub fn for_round(&mut self, building: Duration, are_identical: bool) -> Option<Duration> {
        self.building_seconds += building.as_secs_f64();
        self.rounds += 1;
        if self.are_awaited {
            return Some(Duration::from_secs_f64(LONGEST_PASSES_SECONDS));
        }
        let (share, fewest_rounds) = if are_identical {
            (SHARE_IF_IDENTICAL, FEWEST_ROUNDS_IF_IDENTICAL)
        } else {
            (SHARE_IF_DIFFERENT, FEWEST_ROUNDS_IF_DIFFERENT)
        };
        let is_affordable = self.searching_seconds < FREE_SECONDS + share * self.building_seconds;
        if !is_affordable && self.rounds > fewest_rounds {
            return None;
        }
        // The pass that warms the caches, and the one that runs over, take the other half.
        let seconds = share / 2.0 * building.as_secs_f64();
        Some(Duration::from_secs_f64(
            seconds.clamp(SHORTEST_PASSES_SECONDS, LONGEST_PASSES_SECONDS),
        ))
    }

    pub fn add(&mut self, searching: Duration) {
        self.searching_seconds += searching.as_secs_f64();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a hundred rounds of one second, whose searches take `seconds` whenever they are timed.
    fn rounds_with_searches(are_awaited: bool, are_identical: bool, seconds: f64) -> usize {
        let mut time = SearchTime::new(are_awaited);
        let is_timed = |_: &usize| {
            let passes = time.for_round(Duration::from_secs(1), are_identical);
            passes
                .inspect(|_| time.add(Duration::from_secs_f64(seconds)))
                .is_some()
        };
        (0..100).filter(is_timed).count()
    }

    #[test]
    fn only_slow_default_searches_are_left_out_of_rounds() {
        assert_eq!(rounds_with_searches(false, true, 0.05), 100);
        assert_eq!(rounds_with_searches(false, true, 4.0), 3);
        assert_eq!(rounds_with_searches(false, true, 100.0), 3);
        assert_eq!(rounds_with_searches(false, false, 4.0), 13);
        assert_eq!(rounds_with_searches(false, false, 100.0), 6);
        assert_eq!(rounds_with_searches(true, true, 4.0), 100);
    }
}
