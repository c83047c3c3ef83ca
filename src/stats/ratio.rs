//! The ratio of two variants' times, its interval, and how much more work would narrow it.

use std::ops::RangeInclusive;

use super::student::t_factor;

/// Below this many seconds a block, the clock and cold caches outweigh the work.
const SHORTEST_BLOCK: f64 = 500e-6;
/// Keeps a logarithm finite when a clock has read zero.
const TINY: f64 = 1e-9;
/// A new run draws new luck. An interval that is this much narrower than it just has to be settles
/// the question four times in five, and not only every other time.
const SETTLING_MARGIN: f64 = 1.43;
/// Past this many blocks, the t factor hardly falls any more.
const MANY_BLOCKS: usize = 120;

/// Both variants' seconds for one piece of equal work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pair {
    pub variant: f64,
    pub against: f64,
}

impl Pair {
    pub fn sum<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Pair {
        let mut sum = Pair::default();
        for pair in pairs {
            sum.variant += pair.variant;
            sum.against += pair.against;
        }
        sum
    }

    pub fn ratio(self) -> f64 {
        self.variant.max(TINY) / self.against.max(TINY)
    }
}

/// The variance of a ratio's logarithm, by where it comes from.
#[derive(Debug, Clone, Copy)]
struct Variance {
    /// Only more blocks shrink this part.
    between_blocks: f64,
    /// Any further work shrinks this part.
    within_blocks: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    /// `None` for too little work.
    variance: Option<Variance>,
    blocks: usize,
    comparisons: usize,
    /// An uncertainty that no measurement of this run can shrink, as a logarithm.
    allowance: f64,
}

/// Total over total. Blocks must be independent of each other; the pieces of one block need not be.
/// The interval holds for all `comparisons` together (Bonferroni).
pub fn compare(blocks: &[Vec<Pair>], comparisons: usize) -> Ratio {
    let sums: Vec<Pair> = blocks.iter().map(Pair::sum).collect();
    let total = Pair::sum(&sums);
    let is_long_enough = total.variant.max(total.against) >= SHORTEST_BLOCK * sums.len() as f64;
    let mut variance = None;
    if sums.len() >= 2 && is_long_enough {
        let whole = jackknife(&sums, total);
        let within_blocks = variance_within(blocks, total).min(whole);
        variance = Some(Variance {
            between_blocks: whole - within_blocks,
            within_blocks,
        });
    }
    Ratio {
        value: total.ratio(),
        variance,
        blocks: sums.len(),
        comparisons,
        allowance: 0.0,
    }
}

/// Leaving out one block at a time copes with blocks of unequal size.
fn jackknife(blocks: &[Pair], total: Pair) -> f64 {
    let without = |block: &Pair| {
        let rest = Pair {
            variant: total.variant - block.variant,
            against: total.against - block.against,
        };
        rest.ratio().ln()
    };
    let count = blocks.len() as f64;
    let mean = blocks.iter().map(without).sum::<f64>() / count;
    let squares: f64 = blocks
        .iter()
        .map(|block| (without(block) - mean).powi(2))
        .sum();
    (count - 1.0) / count * squares
}

/// From how far each piece lies from its own block's ratio. Blocks of one piece show nothing of it.
fn variance_within(blocks: &[Vec<Pair>], total: Pair) -> f64 {
    let mut squares = 0.0;
    let mut repeated_blocks = 0;
    for pieces in blocks.iter().filter(|pieces| pieces.len() > 1) {
        let ratio = Pair::sum(pieces).ratio();
        let residual = |piece: &Pair| (piece.variant - ratio * piece.against).powi(2);
        let count = pieces.len() as f64;
        squares += pieces.iter().map(residual).sum::<f64>() * count / (count - 1.0);
        repeated_blocks += 1;
    }
    let for_all_blocks = squares * blocks.len() as f64 / repeated_blocks.max(1) as f64;
    for_all_blocks / total.variant.max(TINY).powi(2)
}

/// How a run could be made longer.
#[derive(Debug, Clone, Copy)]
pub struct Lengthening {
    /// The rounds or layouts that the run had.
    pub done: usize,
    /// The most that a run may have.
    pub limit: usize,
    /// Beyond this many blocks, further work only repeats the blocks that there are.
    pub most_blocks: usize,
}

impl Ratio {
    /// Adds an independent uncertainty of plus or minus `share`.
    pub fn with_allowance(self, share: f64) -> Ratio {
        Ratio {
            allowance: share.ln_1p(),
            ..self
        }
    }

    /// 95%. `None` for too little work.
    pub fn interval(self) -> Option<RangeInclusive<f64>> {
        let factor = self.half_width(self.blocks, 1.0)?.min(20.0).exp();
        Some(self.value / factor..=self.value * factor)
    }

    /// As a logarithm, for `work` times the work that was done, divided into `blocks`.
    fn half_width(self, blocks: usize, work: f64) -> Option<f64> {
        let Variance {
            between_blocks,
            within_blocks,
        } = self.variance?;
        let variance = between_blocks * self.blocks as f64 / blocks as f64 + within_blocks / work;
        let factor = t_factor(
            blocks.min(self.blocks.max(MANY_BLOCKS)) - 1,
            self.comparisons,
        );
        Some((factor * variance.sqrt()).hypot(self.allowance))
    }

    /// The rounds or layouts at which the interval should exclude 1, or lie within `same` of it.
    /// `None` if no run within the limit would get there.
    pub fn needed_to_settle(self, same: f64, lengthening: Lengthening) -> Option<usize> {
        let Lengthening {
            done,
            limit,
            most_blocks,
        } = lengthening;
        let effect = self.value.ln().abs();
        let narrow_enough = effect.max(same.ln_1p() - effect) / SETTLING_MARGIN;
        let stays_unclear = |more: &usize| {
            let blocks = (self.blocks * more / done)
                .min(most_blocks)
                .max(self.blocks);
            let half_width = self.half_width(blocks, *more as f64 / done as f64);
            half_width.is_none_or(|half_width| half_width > narrow_enough)
        };
        let longer: Vec<usize> = (done + 1..=limit).collect();
        longer.get(longer.partition_point(stays_unclear)).copied()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn noisy(true_ratio: f64, noise: f64, blocks: usize, seed: u64) -> Ratio {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let block = |_| {
            let drift = random.random_range(0.5..2.0);
            let mut jitter = || 1.0 + noise * random.sample::<f64, _>(rand_distr::StandardNormal);
            vec![Pair {
                variant: drift * true_ratio * jitter(),
                against: drift * jitter(),
            }]
        };
        compare(&(0..blocks).map(block).collect::<Vec<_>>(), 1)
    }

    fn blocks_of(ratios: &[&[f64]], times: usize) -> Vec<Vec<Pair>> {
        let pair = |variant: &f64| Pair {
            variant: *variant,
            against: 1.0,
        };
        let repeated = ratios.iter().cycle().take(ratios.len() * times);
        repeated
            .map(|block| block.iter().map(pair).collect())
            .collect()
    }

    fn up_to(most_blocks: usize, done: usize) -> Lengthening {
        Lengthening {
            done,
            limit: 10_000,
            most_blocks,
        }
    }

    #[test]
    fn intervals_cover_the_truth_95_times_in_100() {
        for blocks in [4, 24] {
            let covers = |seed: &u64| {
                noisy(0.9, 0.05, blocks, *seed)
                    .interval()
                    .unwrap()
                    .contains(&0.9)
            };
            let covered = (0..1000).filter(covers).count();
            assert!(
                (930..=975).contains(&covered),
                "{covered} of 1000 with {blocks} blocks"
            );
        }
    }

    #[test]
    fn the_suggested_rounds_are_what_the_same_noise_needs() {
        let rounds = |count: usize| compare(&blocks_of(&[&[0.87], &[1.03]], count / 2), 4);
        let suggested = rounds(4)
            .needed_to_settle(0.02, up_to(usize::MAX, 4))
            .unwrap();
        assert!(!rounds(suggested).interval().unwrap().contains(&1.0));
        assert!(rounds(suggested / 4).interval().unwrap().contains(&1.0));
    }

    #[test]
    fn rounds_shrink_noise_but_not_the_variation_between_layouts() {
        let by_layout = compare(&blocks_of(&[&[0.89, 0.89], &[1.07, 1.07]], 12), 1);
        assert_eq!(by_layout.needed_to_settle(0.02, up_to(24, 2)), None);
        assert!(
            by_layout
                .needed_to_settle(0.02, up_to(usize::MAX, 24))
                .unwrap()
                > 70
        );

        let by_noise = compare(&blocks_of(&[&[0.7, 1.08], &[0.88, 1.26]], 12), 1);
        assert!(by_noise.needed_to_settle(0.02, up_to(24, 2)).unwrap() < 100);
    }

    #[test]
    fn an_allowance_widens_the_interval_for_good() {
        let ratio = noisy(0.95, 0.001, 24, 1).with_allowance(0.1);
        assert!((ratio.interval().unwrap().end() - 0.95 * 1.1).abs() < 0.002);
        assert_eq!(ratio.needed_to_settle(0.02, up_to(usize::MAX, 24)), None);
    }

    #[test]
    fn too_little_work_has_no_interval() {
        assert!(noisy(0.5, 0.0, 1, 1).interval().is_none());
        let brief = vec![
            vec![Pair {
                variant: 1e-6,
                against: 2e-6
            }];
            24
        ];
        assert!(compare(&brief, 1).interval().is_none());
    }

    #[test]
    fn more_comparisons_widen_each_interval() {
        let blocks = blocks_of(&[&[0.9], &[1.0], &[0.95], &[0.97]], 1);
        let upper_end = |comparisons| *compare(&blocks, comparisons).interval().unwrap().end();
        assert!(upper_end(6) > upper_end(1));
    }
}
