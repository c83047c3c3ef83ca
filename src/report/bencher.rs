//! Bencher's metric format. It holds only what can be compared between machines and days: ratios
//! against a baseline of the same run, and counts.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::check::{Check, VariantCounts};
use crate::record::{Comparison, Comparisons, Quantity, Run};
use crate::units::short_commit;

/// Bencher takes 64 characters as the name of a measure.
const LONGEST_BASELINE: usize = 32;

#[derive(Serialize)]
struct Metric {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_value: Option<f64>,
}

impl Metric {
    fn exactly(value: f64) -> Metric {
        Metric {
            value,
            lower_value: None,
            upper_value: None,
        }
    }
}

/// The metrics of each benchmark, by the name of their measure.
#[derive(Default, Serialize)]
pub struct Metrics(BTreeMap<String, BTreeMap<String, Metric>>);

/// The baseline is part of the name, so that ratios against two commits never form one series.
fn ratio_name(quantity: Quantity, baseline: &str) -> String {
    let quantity = quantity.name().replace(' ', "-");
    format!("{quantity}-vs-{baseline:.LONGEST_BASELINE$}")
}

impl Metrics {
    /// With `only`, of that variant alone.
    pub fn of_run(run: &Run, only: Option<&str>) -> Metrics {
        let source = run.baseline().source.as_ref();
        let commit = source
            .filter(|it| it.patches.is_empty())
            .and_then(|it| it.commit.as_deref());
        let baseline = commit.map_or(run.baseline().name.clone(), short_commit);
        let mut metrics = Metrics::default();
        for variant in &run.variants {
            if only.map_or(variant.is_judged(), |name| name == variant.name) {
                let name = format!("{}/{}", run.workload.name, variant.name);
                metrics.add(
                    name,
                    &VariantCounts::of(variant),
                    &run.comparisons,
                    &baseline,
                );
            }
        }
        metrics
    }

    pub fn of_check(check: &Check) -> Metrics {
        let base = check
            .base
            .as_ref()
            .map_or(String::new(), |it| short_commit(&it.commit));
        let mut metrics = Metrics::default();
        for benchmark in &check.benchmarks {
            let (name, comparisons) = (&benchmark.name, &benchmark.comparisons);
            for variant in &benchmark.variants {
                match benchmark.same_code {
                    Some(_) => metrics.add(name.clone(), variant, comparisons, &base),
                    None => metrics.add(
                        format!("{name}/{}", variant.name),
                        variant,
                        comparisons,
                        "baseline",
                    ),
                }
            }
            if benchmark.same_code == Some(true) {
                let own = metrics.0.entry(name.clone()).or_default();
                own.insert(ratio_name(Quantity::BuildTime, &base), Metric::exactly(1.0));
            }
        }
        metrics
    }

    fn add(&mut self, name: String, variant: &VariantCounts, all: &Comparisons, baseline: &str) {
        let own = self.0.entry(name).or_default();
        for (count, value) in &variant.counts {
            own.insert(count.replace('_', "-"), Metric::exactly(*value as f64));
        }
        for comparison in all.iter().filter(|it| it.variant == variant.name) {
            let Comparison {
                quantity,
                ratio,
                interval,
                ..
            } = *comparison;
            let metric = Metric {
                value: ratio,
                lower_value: interval.map(|it| it.low),
                upper_value: interval.map(|it| it.high),
            };
            own.insert(ratio_name(quantity, baseline), metric);
        }
    }
}
