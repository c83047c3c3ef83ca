//! How a run's time is shared between the timing and what explains it.

/// Profiles and counts that nobody asked for may take this share of a budget.
const EXPLAINING_SHARE: f64 = 1.0 / 3.0;

/// The forecast seconds of the work that follows the timing, for all variants together.
#[derive(Debug, Clone, Copy, Default)]
pub struct AfterTiming {
    /// What the user asked for by a flag, which no budget drops.
    pub asked: f64,
    pub profiles: f64,
    /// Of exact work, which goes with a profile.
    pub counts: f64,
}

impl AfterTiming {
    pub fn total(self) -> f64 {
        self.asked + self.profiles + self.counts
    }

    /// The part of `left` seconds that is for the timing.
    pub fn timing_within(self, left: f64) -> f64 {
        let free = left - self.asked;
        let choices = [self.profiles + self.counts, self.profiles];
        let fitting = choices
            .into_iter()
            .find(|it| *it <= EXPLAINING_SHARE * free);
        free - fitting.unwrap_or(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_budget_drops_the_counts_and_then_the_profiles() {
        let after = AfterTiming {
            asked: 10.0,
            profiles: 5.0,
            counts: 10.0,
        };
        let timing = [100.0, 40.0, 20.0].map(|left| after.timing_within(left));
        assert_eq!(timing, [75.0, 25.0, 10.0]);
    }
}
