//! One cell of a sweep, and how it ranks among the others.

use serde::{Deserialize, Serialize};

use super::hunt::LossMetric;
use super::{Comparison, Metric, Run, SAME_WITHIN, Verdict, Work};
use crate::stats::spread::RebuildDifference;

/// The value of each axis, by its name.
pub type CellValues = std::collections::BTreeMap<String, String>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cell {
    pub values: CellValues,
    /// Its run folder, inside the sweep's.
    pub run: String,
    /// Of the baseline's build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// As in the run, without the control and the probes.
    pub comparisons: Vec<Comparison>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub query_comparisons: Vec<Comparison>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_comparisons: Vec<Comparison>,
    /// The worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub worse_indexes: Vec<WorseIndex>,
    /// Variants that failed, built a damaged index or gave a wrong answer.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

/// An index that is larger than the baseline's, or has a lower recall.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorseIndex {
    pub variant: String,
    pub metric: LossMetric,
    /// Variant divided by baseline.
    pub ratio: f64,
}

impl WorseIndex {
    fn all_in(run: &Run, judged_together: usize) -> Vec<WorseIndex> {
        let mut all = Vec::new();
        for variant in run.variants[1..].iter().filter(|found| found.is_judged()) {
            let differences = [
                (
                    LossMetric::Size,
                    variant.size_against(run.baseline(), judged_together),
                ),
                (
                    LossMetric::Recall,
                    variant.recall_against(run.baseline(), judged_together),
                ),
            ];
            for (metric, difference) in differences {
                if let RebuildDifference::Ratio(ratio) = difference {
                    let variant = variant.name.clone();
                    all.push(WorseIndex {
                        variant,
                        metric,
                        ratio,
                    });
                }
            }
        }
        all.retain(|found| found.factor() > 1.0 + SAME_WITHIN);
        all.sort_by(|a, b| b.factor().total_cmp(&a.factor()));
        all
    }

    /// How many times worse it is.
    fn factor(&self) -> f64 {
        self.metric.times_worse(self.ratio)
    }

    fn badness(&self) -> Badness {
        Badness {
            has_fault: false,
            is_loss: true,
            size: self.factor(),
        }
    }
}

impl Cell {
    pub fn of_run(values: CellValues, folder: String, run: &Run, judged_together: usize) -> Cell {
        let judged = |all: &[Comparison]| {
            let is_judged = |found: &&Comparison| {
                run.variant(&found.variant)
                    .is_ok_and(|variant| variant.is_judged())
            };
            all.iter().filter(is_judged).cloned().collect()
        };
        let faults = run
            .variants
            .iter()
            .filter_map(|variant| Some(format!("{} {}", variant.name, variant.fault()?)));
        Cell {
            values,
            run: folder,
            seconds: run.baseline().seconds,
            comparisons: judged(&run.comparisons),
            query_comparisons: judged(&run.query_comparisons),
            write_comparisons: judged(&run.write_comparisons),
            worse_indexes: WorseIndex::all_in(run, judged_together),
            faults: faults.collect(),
            warnings: run.warnings.clone(),
        }
    }

    pub fn times(&self, work: Work) -> impl Iterator<Item = &Comparison> {
        let all = match work {
            Work::Build => &self.comparisons,
            Work::Queries => &self.query_comparisons,
            Work::Writes => &self.write_comparisons,
        };
        all.iter()
            .filter(|found| found.metric != Metric::Instructions)
    }

    /// The largest slowdown that was shown, or else the build that came off worst.
    pub fn worst(&self) -> Option<(Work, &Comparison)> {
        let all = Work::ALL
            .into_iter()
            .flat_map(|work| self.times(work).map(move |found| (work, found)));
        all.filter(|(work, found)| *work == Work::Build || found.verdict == Verdict::Slower)
            .max_by(|(_, a), (_, b)| {
                badness(a)
                    .partial_cmp(&badness(b))
                    .unwrap_or(std::cmp::Ordering::Equal)
            })
    }

    /// The worst index, if that is a larger loss than any in time.
    pub fn worst_index(&self) -> Option<&WorseIndex> {
        let worst = self.worse_indexes.first();
        worst.filter(|index| index.badness() > self.badness_of_times())
    }

    fn badness_of_times(&self) -> Badness {
        match self.worst() {
            Some((_, comparison)) => badness(comparison),
            None => Badness {
                size: self.seconds.unwrap_or(0.0),
                ..Badness::default()
            },
        }
    }

    pub(super) fn is_at_least_as_bad_as(&self, other: &Cell) -> bool {
        self.badness() >= other.badness()
    }

    fn badness(&self) -> Badness {
        let of_index = self.worst_index().map(WorseIndex::badness);
        Badness {
            has_fault: !self.faults.is_empty(),
            ..of_index.unwrap_or(self.badness_of_times())
        }
    }
}

/// Compared field by field.
#[derive(Default, PartialEq, PartialOrd)]
struct Badness {
    has_fault: bool,
    is_loss: bool,
    /// A ratio, or seconds where there is nothing to compare with.
    size: f64,
}

fn badness(comparison: &Comparison) -> Badness {
    Badness {
        has_fault: false,
        is_loss: comparison.verdict == Verdict::Slower,
        size: comparison.ratio,
    }
}
