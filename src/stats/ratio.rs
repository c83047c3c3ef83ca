//! The ratio of two variants' times, its interval, and the verdict.

use crate::record::{Interval, Verdict};

use super::t_factor;
use crate::engine::layout::COPIES;
use crate::limits;

/// A difference within this share is not worth a patch.
const SAME_WITHIN: f64 = 0.02;
/// Below this many seconds a block, the clock and cold caches outweigh the work.
const SHORTEST_BLOCK: f64 = 500e-6;
/// More hardly narrow an interval by their number alone, and the engine never has more.
const ENOUGH_BLOCKS: usize = COPIES;

/// Both variants' seconds for one block of equal work. Blocks must be independent of each other.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pair {
    pub variant: f64,
    pub against: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    /// `None` for too little work.
    pub interval: Option<Interval>,
    blocks: usize,
    comparisons: usize,
}

/// Total over total, with a 95% interval that holds for all `comparisons` together (Bonferroni).
pub fn compare(blocks: &[Pair], comparisons: usize) -> Ratio {
    let total = |side: fn(&Pair) -> f64| blocks.iter().map(side).sum::<f64>().max(1e-9);
    let (variant, against) = (total(|pair| pair.variant), total(|pair| pair.against));
    let (value, count) = (variant / against, blocks.len() as f64);
    if blocks.len() < 2 || variant.max(against) < SHORTEST_BLOCK * count {
        return Ratio {
            value,
            interval: None,
            blocks: blocks.len(),
            comparisons,
        };
    }
    // The jackknife: leaving out one block at a time copes with blocks of unequal size.
    let without = |pair: &Pair| {
        ((variant - pair.variant).max(1e-9) / (against - pair.against).max(1e-9)).ln()
    };
    let mean = blocks.iter().map(without).sum::<f64>() / count;
    let variance = (count - 1.0) / count
        * blocks
            .iter()
            .map(|pair| (without(pair) - mean).powi(2))
            .sum::<f64>();
    let factor = (t_factor(blocks.len() - 1, comparisons) * variance.sqrt())
        .min(20.0)
        .exp();
    let interval = Some(Interval {
        low: value / factor,
        high: value * factor,
    });
    Ratio {
        value,
        interval,
        blocks: blocks.len(),
        comparisons,
    }
}

impl Ratio {
    pub fn verdict(self) -> Verdict {
        self.interval.map_or(Verdict::Unclear, Interval::verdict)
    }

    /// For an unclear ratio: the rounds at which the interval should exclude 1 or fit within "same".
    /// `None` if that is more than a run may have.
    pub fn rounds_to_settle(self, rounds: usize) -> Option<u32> {
        let interval = self
            .interval
            .filter(|interval| interval.verdict() == Verdict::Unclear)?;
        let (half_width, effect) = ((interval.high / self.value).ln(), self.value.ln().abs());
        let needed = effect.max(SAME_WITHIN.ln_1p() - effect);
        // Few blocks widen an interval far beyond their noise, and more rounds end that too.
        let factor = |blocks: usize| t_factor(blocks - 1, self.comparisons);
        let (error, most_blocks) = (
            half_width / factor(self.blocks),
            self.blocks.max(ENOUGH_BLOCKS),
        );
        let settled_factor = factor(most_blocks);
        let settles = |more: &usize| {
            let blocks = self.blocks * more / rounds;
            let factor = if blocks < most_blocks {
                factor(blocks)
            } else {
                settled_factor
            };
            factor * error * (rounds as f64 / *more as f64).sqrt() <= needed
        };
        (rounds + 1..=limits::RUNS as usize)
            .find(settles)
            .map(|more| more as u32)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn noisy(true_ratio: f64, noise: f64, blocks: usize, seed: u64) -> Ratio {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let mut block = |_| {
            let drift = random.random_range(0.5..2.0);
            let mut jitter = || 1.0 + noise * random.sample::<f64, _>(rand_distr::StandardNormal);
            Pair {
                variant: drift * true_ratio * jitter(),
                against: drift * jitter(),
            }
        };
        compare(&(0..blocks).map(&mut block).collect::<Vec<_>>(), 1)
    }

    #[test]
    fn intervals_cover_the_truth_95_times_in_100() {
        for blocks in [4, 24] {
            let covers = |seed: &u64| {
                noisy(0.9, 0.05, blocks, *seed)
                    .interval
                    .is_some_and(|i| i.low <= 0.9 && 0.9 <= i.high)
            };
            let covered = (0..1000).filter(covers).count();
            assert!(
                (930..=975).contains(&covered),
                "{covered} of 1000 with {blocks} blocks"
            );
        }
    }

    #[test]
    fn each_verdict_has_its_case() {
        assert_eq!(noisy(0.9, 0.02, 24, 1).verdict(), Verdict::Faster);
        assert_eq!(noisy(1.1, 0.02, 24, 1).verdict(), Verdict::Slower);
        assert_eq!(noisy(1.0, 0.01, 24, 1).verdict(), Verdict::Same);
        assert_eq!(noisy(1.0, 0.2, 24, 1).verdict(), Verdict::Unclear);
    }

    #[test]
    fn the_suggested_rounds_are_what_the_same_noise_needs() {
        let blocks = |count| {
            [0.87, 1.03]
                .map(|variant| Pair {
                    variant,
                    against: 1.0,
                })
                .repeat(count)
        };
        let suggested = compare(&blocks(2), 4).rounds_to_settle(4).unwrap() as usize;
        assert_eq!(
            compare(&blocks(suggested.div_ceil(2)), 4).verdict(),
            Verdict::Faster
        );
        assert_eq!(
            compare(&blocks(suggested / 4), 4).verdict(),
            Verdict::Unclear
        );

        let wide = |factor| {
            let interval = Some(Interval {
                low: 1.0 / factor,
                high: factor,
            });
            Ratio {
                value: 1.0,
                interval,
                blocks: 24,
                comparisons: 1,
            }
            .rounds_to_settle(1)
        };
        assert_eq!([wide(1.08), wide(10.0)], [Some(16), None]);
    }

    #[test]
    fn too_little_work_has_no_interval() {
        assert!(noisy(0.5, 0.0, 1, 1).interval.is_none());
        assert!(
            compare(
                &[Pair {
                    variant: 1e-6,
                    against: 2e-6
                }; 24],
                1
            )
            .interval
            .is_none()
        );
    }

    #[test]
    fn more_comparisons_widen_each_interval() {
        let blocks = [0.9, 1.0, 0.95, 0.97].map(|variant| Pair {
            variant,
            against: 1.0,
        });
        assert!(
            compare(&blocks, 6).interval.unwrap().high > compare(&blocks, 1).interval.unwrap().high
        );
    }
}
