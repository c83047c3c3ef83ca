//! Two profiles side by side, function by function.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::function::Function;
use super::model::Profile;
use super::names::match_key;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Movement {
    Grew,
    Shrank,
    Appeared,
    Vanished,
    Unchanged,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub symbol: String,
    pub before_percent: f64,
    pub after_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_ms: Option<f64>,
    pub change: Movement,
    /// Whether sampling alone could give this difference. Known where samples were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_noise: Option<bool>,
    /// In milliseconds where both sides' time is known, else in points.
    #[serde(skip)]
    pub delta: f64,
}

/// `after`, with `before`'s spelling for each function that `before` knows by another name.
pub fn aligned(before: &Profile, after: &Profile) -> Profile {
    respelled(before, after).unwrap_or_else(|| after.clone())
}

/// `None` if `after` already spells every function as `before` does.
pub(super) fn respelled(before: &Profile, after: &Profile) -> Option<Profile> {
    let symbols = |profile: &'_ Profile| -> FxHashSet<String> {
        profile.functions.iter().map(|f| f.symbol.clone()).collect()
    };
    let (in_before, in_after) = (symbols(before), symbols(after));
    let unmatched = before
        .functions
        .iter()
        .rev()
        .filter(|function| !in_after.contains(&function.symbol));
    let spellings: FxHashMap<String, &str> = unmatched
        .map(|function| (match_key(&function.symbol), function.symbol.as_str()))
        .collect();
    let renames: FxHashMap<&str, &str> = in_after
        .difference(&in_before)
        .filter_map(|name| Some((name.as_str(), *spellings.get(&match_key(name))?)))
        .collect();
    if renames.is_empty() {
        return None;
    }
    let renamed = match &after.stacks {
        Some(stacks) => Profile::of_stacks(
            &after.title,
            stacks.renamed(|name| renames.get(name).copied().unwrap_or(name)),
        ),
        None => {
            let rename = |function: &Function| Function {
                symbol: renames
                    .get(function.symbol.as_str())
                    .map_or(function.symbol.clone(), |name| name.to_string()),
                ..function.clone()
            };
            Profile::of_functions(&after.title, after.functions.iter().map(rename).collect())
        }
    };
    Some(Profile {
        functions: renamed.functions,
        stacks: renamed.stacks,
        title: renamed.title,
        coverage: after.coverage.clone(),
        layout_errors: after.layout_errors.clone(),
        work: after.work.clone(),
        ..*after
    })
}

/// One function on one side of a comparison.
#[derive(Clone, Copy)]
struct SampledShare {
    percent: f64,
    /// What one percent weighs: milliseconds if both sides' time is known, else a point.
    weight: f64,
    samples: Option<u64>,
    /// The standard error between code layouts, in points.
    layout_error: f64,
}

impl SampledShare {
    fn amount(self) -> f64 {
        self.percent * self.weight
    }

    /// That between layouts, but no less than the binomial one. The share counts as at least one
    /// sample, so that zero is not certain.
    fn variance(self) -> Option<f64> {
        let samples = self.samples? as f64;
        let share = (self.percent / 100.0).clamp(1.0 / samples.max(1.0), 1.0);
        let binomial = 1e4 * share * (1.0 - share) / samples;
        Some(self.weight.powi(2) * binomial.max(self.layout_error.powi(2)))
    }
}

impl Change {
    /// For any part of two profiles, each given with its percentage there.
    pub fn of_shares(symbol: &str, before: (&Profile, f64), after: (&Profile, f64)) -> Change {
        let is_timed = before.0.seconds.is_some() && after.0.seconds.is_some();
        let [before, after] = [before, after].map(|(profile, percent)| SampledShare {
            percent,
            weight: profile
                .milliseconds(1.0)
                .filter(|_| is_timed)
                .unwrap_or(1.0),
            samples: profile.samples,
            layout_error: *profile.layout_errors.get(symbol).unwrap_or(&0.0),
        });
        Change::between(symbol, before, after, is_timed)
    }

    fn between(symbol: &str, before: SampledShare, after: SampledShare, is_timed: bool) -> Change {
        let delta = after.amount() - before.amount();
        let variances = before.variance().zip(after.variance());
        let noise = variances.map(|(before, after)| (before + after).sqrt());
        let change = if before.percent == 0.0 {
            Movement::Appeared
        } else if after.percent == 0.0 {
            Movement::Vanished
        } else if delta < 0.0 {
            Movement::Shrank
        } else if delta > 0.0 {
            Movement::Grew
        } else {
            Movement::Unchanged
        };
        Change {
            symbol: symbol.to_string(),
            before_percent: before.percent,
            after_percent: after.percent,
            before_ms: is_timed.then_some(before.amount()),
            after_ms: is_timed.then_some(after.amount()),
            change,
            // Three standard errors, since a table tests dozens of functions at once.
            within_noise: noise.map(|noise| delta.abs() <= 3.0 * noise),
            delta,
        }
    }
}

/// Largest change first. Names must be `aligned`.
pub fn changes(before: &Profile, after: &Profile) -> Vec<Change> {
    let mut percents: FxHashMap<&str, [f64; 2]> = FxHashMap::default();
    for (side, profile) in [before, after].into_iter().enumerate() {
        for function in profile.leaves() {
            percents.entry(&function.symbol).or_default()[side] = function.self_percent;
        }
    }
    let mut changes = Vec::new();
    for (symbol, [was, is]) in percents {
        changes.push(Change::of_shares(symbol, (before, was), (after, is)));
    }
    changes.sort_by(|a, b| {
        b.delta
            .abs()
            .total_cmp(&a.delta.abs())
            .then_with(|| a.symbol.cmp(&b.symbol))
    });
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(seconds: f64, shares: &[(&str, f64)]) -> Profile {
        let function = |(symbol, percent): &(&str, f64)| Function {
            symbol: symbol.to_string(),
            self_percent: *percent,
            total_percent: None,
        };
        Profile {
            seconds: Some(seconds),
            samples: Some(10_000),
            ..Profile::of_functions("", shares.iter().map(function).collect())
        }
    }

    #[test]
    fn a_share_can_rise_while_the_time_falls() {
        let before = profile(2.0, &[("spgdoinsert", 50.0), ("gone", 50.0)]);
        let after = aligned(
            &before,
            &profile(1.0, &[("spg_do_insert", 80.0), ("new", 20.0)]),
        );
        let found: Vec<_> = changes(&before, &after)
            .into_iter()
            .map(|c| (c.symbol, c.change, c.delta, c.within_noise))
            .collect();
        let expected = [
            ("gone", Movement::Vanished, -1000.0),
            ("new", Movement::Appeared, 200.0),
            ("spgdoinsert", Movement::Shrank, -200.0),
        ];
        assert_eq!(
            found,
            expected.map(|(symbol, change, delta)| (
                symbol.to_string(),
                change,
                delta,
                Some(false)
            ))
        );
    }
}
