//! The contents of `check.json`. Each benchmark that was measured has a run folder of its own.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Kind, Metadata, Record};
use super::judgement::{Judgement, Line, Status};
use super::{Comparison, Comparisons, Quantity, Run, Variant, counters};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    #[serde(flatten)]
    pub metadata: Metadata,
    /// The worst of the benchmarks' results.
    pub result: Status,
    /// Left out if every benchmark is of the engine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    /// The value of `--shard`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
    /// In the order of the file.
    pub benchmarks: Vec<Benchmark>,
}

impl Record for Check {
    const KIND: Kind = Kind::Check;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }
}

/// The commit that the working tree is compared with.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Base {
    /// The value of `--base`, or the branch with which it is the merge base.
    pub name: String,
    pub commit: String,
    /// Whether `--base` named it. Otherwise it moves with the branch.
    pub pinned: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Benchmark {
    pub name: String,
    /// Its run folder, inside the check's. Left out if nothing was measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The worst of `rules`.
    pub result: Status,
    /// Whether both sides compile to the same code. Left out for the engine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_code: Option<bool>,
    pub rules: Vec<Line>,
    /// As in the run, without the control and the probes.
    #[serde(flatten)]
    pub comparisons: Comparisons,
    /// Those of the baseline's build on which the causes were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_instructions: Option<u64>,
    /// The variants that were judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<VariantCounts>,
}

/// The figures of a variant that do not depend on the machine's speed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct VariantCounts {
    pub name: String,
    pub counts: BTreeMap<String, u64>,
}

impl VariantCounts {
    pub fn of(variant: &Variant) -> VariantCounts {
        let own = [
            ("instructions", variant.instructions),
            ("index_bytes", variant.index.as_ref().map(|it| it.bytes)),
            (
                "pages_read",
                variant.queries.as_ref().map(|it| it.pages_read),
            ),
        ];
        let costs = counters::COSTS.iter();
        let costs = costs.map(|name| (*name, variant.counters.get(*name).copied()));
        let all = own.into_iter().chain(costs);
        VariantCounts {
            name: variant.name.clone(),
            counts: all
                .filter_map(|(name, count)| Some((name.into(), count?)))
                .collect(),
        }
    }
}

impl Benchmark {
    pub fn unmeasured(name: &str, rule: Line) -> Benchmark {
        Benchmark {
            name: name.into(),
            run: None,
            result: rule.status,
            same_code: None,
            rules: vec![rule],
            comparisons: Comparisons::default(),
            counted_instructions: None,
            variants: Vec::new(),
        }
    }

    pub fn of_run(name: &str, folder: String, run: &Run, mut rules: Vec<Line>) -> Benchmark {
        let judged = Vec::from_iter(run.variants[1..].iter().filter(|it| it.is_judged()));
        if let [only] = judged[..] {
            rules = Vec::from_iter(rules.into_iter().map(|it| it.without_sides(run, only)));
        }
        let Judgement { status, rules } = Judgement::of(rules);
        Benchmark {
            name: name.into(),
            run: Some(folder),
            result: status,
            same_code: None,
            rules,
            comparisons: run.judged_comparisons(),
            counted_instructions: run.baseline().work.as_ref().and_then(|it| it.instructions),
            variants: judged.into_iter().map(VariantCounts::of).collect(),
        }
    }

    /// The rules that give it its result.
    pub fn deciding_rules(&self) -> impl Iterator<Item = &Line> {
        self.rules.iter().filter(|it| it.status == self.result)
    }

    /// The build time of its slowest variant.
    pub fn slowest(&self) -> Option<&Comparison> {
        let times = self.comparisons.all(Quantity::BuildTime);
        times.max_by(|a, b| a.ratio.total_cmp(&b.ratio))
    }
}
