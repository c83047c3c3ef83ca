//! The ratio of two variants' times, its interval, and how much more work would narrow it.

use std::ops::RangeInclusive;

use super::looks::Looks;
use super::student::{RISK, t_factor};

/// Below this many seconds a group, the clock and cold caches outweigh the work.
const SHORTEST_GROUP: f64 = 500e-6;
/// Keeps a logarithm finite when a clock has read zero.
const TINY: f64 = 1e-9;
/// A new run draws new luck. An interval that is this much narrower than it just has to be settles
/// the question four times in five, and not only every other time.
const SETTLING_MARGIN: f64 = 1.43;
/// Past this many groups, the t factor hardly falls any more.
const MANY_GROUPS: usize = 120;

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
    /// Only more groups shrink this part.
    between_groups: f64,
    /// Any further work shrinks this part.
    within_groups: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    /// `None` for too little work.
    variance: Option<Variance>,
    groups: usize,
    /// The chance that this interval may miss the truth, in a run of a fixed length.
    risk: f64,
    /// The same, at each of the run's looks.
    risk_of_look: f64,
    /// An uncertainty that no measurement of this run can shrink, as a logarithm.
    allowance: f64,
}

/// Total over total. Groups must be independent of each other; the pieces of one group need not be.
/// The interval holds for all `comparisons` together (Bonferroni).
pub fn compare(groups: &[Vec<Pair>], comparisons: usize) -> Ratio {
    let sums: Vec<Pair> = groups.iter().map(Pair::sum).collect();
    let total = Pair::sum(&sums);
    let is_long_enough = total.variant.max(total.against) >= SHORTEST_GROUP * sums.len() as f64;
    let mut variance = None;
    if sums.len() >= 2 && is_long_enough {
        let whole = jackknife(&sums, total);
        let within_groups = variance_within(groups, total).min(whole);
        variance = Some(Variance {
            between_groups: whole - within_groups,
            within_groups,
        });
    }
    let risk = RISK / comparisons as f64;
    Ratio {
        value: total.ratio(),
        variance,
        groups: sums.len(),
        risk,
        risk_of_look: risk,
        allowance: 0.0,
    }
}

/// Leaving out one group at a time copes with groups of unequal size.
fn jackknife(groups: &[Pair], total: Pair) -> f64 {
    let without = |group: &Pair| {
        let rest = Pair {
            variant: total.variant - group.variant,
            against: total.against - group.against,
        };
        rest.ratio().ln()
    };
    let count = groups.len() as f64;
    let mean = groups.iter().map(without).sum::<f64>() / count;
    let squares: f64 = groups
        .iter()
        .map(|group| (without(group) - mean).powi(2))
        .sum();
    (count - 1.0) / count * squares
}

/// From how far each piece lies from its own group's ratio. Groups of one piece show nothing of it.
fn variance_within(groups: &[Vec<Pair>], total: Pair) -> f64 {
    let mut squares = 0.0;
    let mut repeated_groups = 0;
    for pieces in groups.iter().filter(|pieces| pieces.len() > 1) {
        let ratio = Pair::sum(pieces).ratio();
        let residual = |piece: &Pair| (piece.variant - ratio * piece.against).powi(2);
        let count = pieces.len() as f64;
        squares += pieces.iter().map(residual).sum::<f64>() * count / (count - 1.0);
        repeated_groups += 1;
    }
    let for_all_groups = squares * groups.len() as f64 / repeated_groups.max(1) as f64;
    for_all_groups / total.variant.max(TINY).powi(2)
}

/// How a run could be made longer.
#[derive(Debug, Clone, Copy)]
pub struct Lengthening {
    /// The rounds or layouts that the run had.
    pub done: usize,
    /// The most that a run may have.
    pub limit: usize,
    /// Beyond this many groups, further work only repeats the groups that there are.
    pub most_groups: usize,
}

impl Ratio {
    /// Adds an independent uncertainty of plus or minus `share`.
    pub fn with_allowance(self, share: f64) -> Ratio {
        Ratio {
            allowance: share.ln_1p(),
            ..self
        }
    }

    /// Widens the interval, so that it holds at whichever of these looks the run stops.
    pub fn with_looks(self, looks: Looks) -> Ratio {
        Ratio {
            risk_of_look: looks.risk_of_each(self.risk),
            ..self
        }
    }

    /// For a run that stops when the interval is narrow enough, wherever that lies (Chow and
    /// Robbins). Its only luck is a variance that came out small, for which half the risk allows.
    pub fn with_stop_by_width(self) -> Ratio {
        Ratio {
            risk_of_look: self.risk / 2.0,
            ..self
        }
    }

    /// 95%. `None` for too little work.
    pub fn interval(self) -> Option<RangeInclusive<f64>> {
        let factor = self.noise()?.hypot(self.allowance).min(20.0).exp();
        Some(self.value / factor..=self.value * factor)
    }

    /// How far the interval reaches from the ratio, on its longer side.
    pub fn reach(self) -> Option<f64> {
        Some(self.interval()?.end() - self.value)
    }

    /// The part of the interval's half-width that more work would narrow, as a logarithm.
    pub fn noise(self) -> Option<f64> {
        self.noise_of(self.groups, 1.0, self.risk_of_look)
    }

    /// The part that it would not.
    pub fn allowance(self) -> f64 {
        self.allowance
    }

    /// For `work` times the work that was done, divided into `groups`.
    fn noise_of(self, groups: usize, work: f64, risk: f64) -> Option<f64> {
        let Variance {
            between_groups,
            within_groups,
        } = self.variance?;
        let variance = between_groups * self.groups as f64 / groups as f64 + within_groups / work;
        let factor = t_factor(groups.min(self.groups.max(MANY_GROUPS)) - 1, risk);
        Some(factor * variance.sqrt())
    }

    /// The fixed number of rounds or layouts at which the interval should exclude 1, or lie within
    /// `same` of it. `None` if no run within the limit would get there.
    pub fn needed_to_settle(self, same: f64, lengthening: Lengthening) -> Option<usize> {
        let Lengthening {
            done,
            limit,
            most_groups,
        } = lengthening;
        let effect = self.value.ln().abs();
        let narrow_enough = effect.max(same.ln_1p() - effect) / SETTLING_MARGIN;
        let stays_unclear = |more: &usize| {
            let groups = (self.groups * more / done)
                .min(most_groups)
                .max(self.groups);
            let noise = self.noise_of(groups, *more as f64 / done as f64, self.risk);
            noise.is_none_or(|noise| noise.hypot(self.allowance) > narrow_enough)
        };
        let longer: Vec<usize> = (done + 1..=limit).collect();
        longer.get(longer.partition_point(stays_unclear)).copied()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn noisy(true_ratio: f64, noise: f64, groups: usize, seed: u64) -> Ratio {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let group = |_| {
            let drift = random.random_range(0.5..2.0);
            let mut jitter = || 1.0 + noise * random.sample::<f64, _>(rand_distr::StandardNormal);
            vec![Pair {
                variant: drift * true_ratio * jitter(),
                against: drift * jitter(),
            }]
        };
        compare(&(0..groups).map(group).collect::<Vec<_>>(), 1)
    }

    fn groups_of(ratios: &[&[f64]], times: usize) -> Vec<Vec<Pair>> {
        let pair = |variant: &f64| Pair {
            variant: *variant,
            against: 1.0,
        };
        let repeated = ratios.iter().cycle().take(ratios.len() * times);
        repeated
            .map(|group| group.iter().map(pair).collect())
            .collect()
    }

    fn up_to(most_groups: usize, done: usize) -> Lengthening {
        Lengthening {
            done,
            limit: 10_000,
            most_groups,
        }
    }

    #[test]
    fn intervals_cover_the_truth_95_times_in_100() {
        for groups in [4, 24] {
            let covers = |seed: &u64| {
                noisy(0.9, 0.05, groups, *seed)
                    .interval()
                    .unwrap()
                    .contains(&0.9)
            };
            let covered = (0..1000).filter(covers).count();
            assert!(
                (930..=975).contains(&covered),
                "{covered} of 1000 with {groups} blocks"
            );
        }
    }

    #[test]
    fn a_stop_by_width_misses_the_truth_in_at_most_one_run_of_twenty() {
        const RUNS: usize = 2000;
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        // Early luck matters most where the width takes about twenty groups.
        for width in [0.007, 0.005, 0.0035] {
            let misses = |_: &usize| {
                let mut groups = Vec::new();
                loop {
                    let noise: f64 = random.sample(rand_distr::StandardNormal);
                    groups.extend(groups_of(&[&[1.0 + 0.01 * noise]], 1));
                    let ratio = compare(&groups, 1).with_stop_by_width();
                    if groups.len() >= 6 && ratio.reach().unwrap() <= width {
                        return !ratio.interval().unwrap().contains(&1.0);
                    }
                }
            };
            let missed = (0..RUNS).filter(misses).count();
            assert!(
                (RUNS / 50..=RUNS / 20).contains(&missed),
                "{missed} at {width}"
            );
        }
    }

    #[test]
    fn the_suggested_rounds_are_what_the_same_noise_needs() {
        let rounds = |count: usize| compare(&groups_of(&[&[0.87], &[1.03]], count / 2), 4);
        let suggested = rounds(4)
            .needed_to_settle(0.02, up_to(usize::MAX, 4))
            .unwrap();
        assert!(!rounds(suggested).interval().unwrap().contains(&1.0));
        assert!(rounds(suggested / 4).interval().unwrap().contains(&1.0));
    }

    #[test]
    fn rounds_shrink_noise_but_not_the_variation_between_layouts() {
        let by_layout = compare(&groups_of(&[&[0.89, 0.89], &[1.07, 1.07]], 12), 1);
        assert_eq!(by_layout.needed_to_settle(0.02, up_to(24, 2)), None);
        assert!(
            by_layout
                .needed_to_settle(0.02, up_to(usize::MAX, 24))
                .unwrap()
                > 70
        );

        let by_noise = compare(&groups_of(&[&[0.7, 1.08], &[0.88, 1.26]], 12), 1);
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
        let groups = groups_of(&[&[0.9], &[1.0], &[0.95], &[0.97]], 1);
        let upper_end = |comparisons| *compare(&groups, comparisons).interval().unwrap().end();
        assert!(upper_end(6) > upper_end(1));
    }
}
