//! Two profiles side by side, function by function.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::names::match_key;
use super::{Function, Profile};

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

/// What one percent of each side weighs: milliseconds if both times are known, else a point.
pub fn weights(before: &Profile, after: &Profile) -> Option<[f64; 2]> {
    Some([before.milliseconds(1.0)?, after.milliseconds(1.0)?])
}

/// `after`, with `before`'s spelling for each function that `before` knows by another name.
pub fn aligned(before: &Profile, after: &Profile) -> Profile {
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
    Profile {
        seconds: after.seconds,
        samples: after.samples,
        ..renamed
    }
}

/// Largest change first. Names must be `aligned`.
pub fn changes(before: &Profile, after: &Profile) -> Vec<Change> {
    let mut shares: FxHashMap<&str, [f64; 2]> = FxHashMap::default();
    for (side, profile) in [before, after].into_iter().enumerate() {
        profile.leaves().for_each(|function| {
            shares.entry(&function.symbol).or_default()[side] = function.self_percent
        });
    }
    let milliseconds = weights(before, after);
    let [weight_before, weight_after] = milliseconds.unwrap_or([1.0; 2]);
    let change = |(symbol, [was, is]): (&str, [f64; 2])| {
        let delta = is * weight_after - was * weight_before;
        // Binomial, with at least one sample's worth so that zero is not certain.
        let variance = |percent: f64, samples: u64, weight: f64| {
            let share = (percent / 100.0).max(1.0 / samples as f64);
            (100.0 * weight).powi(2) * share * (1.0 - share) / samples as f64
        };
        let noise = before
            .samples
            .zip(after.samples)
            .map(|(a, b)| (variance(was, a, weight_before) + variance(is, b, weight_after)).sqrt());
        Change {
            symbol: symbol.to_string(),
            before_percent: was,
            after_percent: is,
            before_ms: milliseconds.map(|_| was * weight_before),
            after_ms: milliseconds.map(|_| is * weight_after),
            change: match delta {
                _ if was == 0.0 => Movement::Appeared,
                _ if is == 0.0 => Movement::Vanished,
                0.0 => Movement::Unchanged,
                ..0.0 => Movement::Shrank,
                _ => Movement::Grew,
            },
            // Three standard errors, since a table tests dozens of functions at once.
            within_noise: noise.map(|noise| delta.abs() <= 3.0 * noise),
            delta,
        }
    };
    let mut changes: Vec<Change> = shares.into_iter().map(change).collect();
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
