//! A profile, whoever took it.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::coverage::Coverage;
use super::function::Function;
use super::names::is_unknown_code;
use super::stacks::Stacks;
use super::work::Work;

#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub title: String,
    /// Largest own share first.
    pub functions: Vec<Function>,
    /// Weighted in any unit. A table has none.
    pub stacks: Option<Stacks>,
    /// The time that 100% stands for.
    pub seconds: Option<f64>,
    pub samples: Option<u64>,
    /// Empty for our own profiles.
    pub coverage: Coverage,
    /// By function: the standard error of its own share between code layouts, in points.
    pub layout_errors: FxHashMap<String, f64>,
    pub work: Option<Arc<Work>>,
    /// Its shares are those of `work`, and not of samples.
    pub is_counted: bool,
}

impl Profile {
    /// Shares of instructions. It has no functions if only calls were counted.
    pub fn of_work(title: &str, work: Arc<Work>) -> Profile {
        let whole = work.instructions().unwrap_or(0).max(1) as f64;
        let percent = |count: Option<u64>| Some(100.0 * count? as f64 / whole);
        let functions = work.functions.iter().filter_map(|function| {
            Some(Function {
                symbol: function.symbol.clone(),
                self_percent: percent(function.instructions)?,
                total_percent: percent(function.total_instructions),
            })
        });
        Profile {
            stacks: work.stacks.clone(),
            work: Some(work.clone()),
            is_counted: true,
            ..Profile::of_functions(title, functions.collect())
        }
    }

    pub fn of_stacks(title: &str, stacks: Stacks) -> Profile {
        let table = Profile::of_functions(title, stacks.functions());
        Profile {
            stacks: Some(stacks),
            ..table
        }
    }

    /// Sums the rows that have one name.
    pub fn of_functions(title: &str, rows: Vec<Function>) -> Profile {
        let mut by_name: FxHashMap<String, Function> = FxHashMap::default();
        for row in rows {
            let add = |sum: &mut Function| {
                sum.self_percent += row.self_percent;
                // A clone may run inside its original, so totals cannot be added. Nameless rows
                // are unrelated functions, for which not even the largest total will do.
                sum.total_percent = sum
                    .total_percent
                    .zip(row.total_percent)
                    .map(|(a, b)| a.max(b).max(sum.self_percent))
                    .filter(|_| !is_unknown_code(&row.symbol));
            };
            by_name
                .entry(row.symbol.clone())
                .and_modify(add)
                .or_insert(row);
        }
        let mut functions: Vec<Function> = by_name.into_values().collect();
        functions.sort_by(|a, b| {
            b.self_percent
                .total_cmp(&a.self_percent)
                .then_with(|| a.symbol.cmp(&b.symbol))
        });
        Profile {
            title: title.to_string(),
            functions,
            ..Profile::default()
        }
    }

    /// A table's rows become stacks of one frame.
    pub fn stacks_or_leaves(&self) -> Cow<'_, Stacks> {
        if let Some(stacks) = &self.stacks {
            return Cow::Borrowed(stacks);
        }
        let mut stacks = Stacks::default();
        for function in self.leaves() {
            stacks.add_named([&function.symbol], function.self_percent);
        }
        Cow::Owned(stacks)
    }

    /// The time that a share stands for, if that is known.
    pub fn milliseconds(&self, percent: f64) -> Option<f64> {
        self.seconds.map(|seconds| 10.0 * seconds * percent)
    }

    /// The functions that were seen running, not only calling.
    pub fn leaves(&self) -> impl Iterator<Item = &Function> {
        self.functions
            .iter()
            .filter(|function| function.self_percent > 0.0)
    }
}
