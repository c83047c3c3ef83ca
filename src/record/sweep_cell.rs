//! One cell of a sweep, and how it ranks among the others.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choice::Candidate;
use super::{Comparison, Comparisons, Direction, Quantity, Run, Verdict, Warning};

/// The value of each axis, by its name.
pub type CellValues = std::collections::BTreeMap<String, String>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub values: CellValues,
    /// Its run folder, inside the sweep's.
    pub run: String,
    /// The time of the baseline's build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// As in the run, without the control and the probes.
    #[serde(flatten)]
    pub comparisons: Comparisons,
    /// The clear losses among `other_comparisons`, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub worse_indexes: Vec<WorseIndex>,
    /// On servers with the same code: the variants as ways to build, of which one may be the best.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// Variants that failed, built a damaged index or gave a wrong answer.
    pub faults: Vec<String>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WorseIndex {
    pub variant: String,
    #[serde(rename = "metric")]
    pub quantity: Quantity,
    /// Variant divided by baseline.
    pub ratio: f64,
}

/// Compared field by field.
#[derive(Default, PartialEq, PartialOrd)]
struct Badness {
    has_fault: bool,
    is_loss: bool,
    /// How many times worse, or seconds where there is nothing to compare with.
    size: f64,
}

fn badness(comparison: &Comparison) -> Badness {
    Badness {
        has_fault: false,
        is_loss: match comparison.quantity {
            Quantity::BuildTime => comparison.verdict == Verdict::Slower,
            _ => comparison.direction() == Direction::Worse,
        },
        size: comparison.quantity.times_worse(comparison.ratio),
    }
}

impl Cell {
    pub fn of_run(values: CellValues, folder: String, run: &Run) -> Cell {
        let faults = run
            .variants
            .iter()
            .filter_map(|variant| Some(format!("{} {}", variant.name, variant.fault()?)));
        let axes: Vec<&str> = values.keys().map(String::as_str).collect();
        let mut cell = Cell {
            candidates: Candidate::all_of(run, &axes),
            values,
            run: folder,
            seconds: run.baseline().seconds,
            comparisons: run.judged_comparisons(),
            worse_indexes: Vec::new(),
            faults: faults.collect(),
            warnings: run.metadata.warnings.clone(),
        };
        let untimed = cell
            .ranked()
            .into_iter()
            .filter(|loss| !loss.quantity.is_time());
        let worse_index = |loss: &Comparison| WorseIndex {
            variant: loss.variant.clone(),
            quantity: loss.quantity,
            ratio: loss.ratio,
        };
        cell.worse_indexes = untimed.map(worse_index).collect();
        cell
    }

    /// The losses that were shown, and then the other build times, each the worst first.
    pub fn ranked(&self) -> Vec<&Comparison> {
        let counts =
            |found: &&Comparison| found.quantity == Quantity::BuildTime || badness(found).is_loss;
        let mut ranked: Vec<&Comparison> = self.comparisons.iter().filter(counts).collect();
        ranked.sort_by(|a, b| {
            let (a, b) = (badness(a), badness(b));
            b.is_loss.cmp(&a.is_loss).then(b.size.total_cmp(&a.size))
        });
        ranked
    }

    pub fn worst(&self) -> Option<&Comparison> {
        self.ranked().first().copied()
    }

    pub(super) fn is_at_least_as_bad_as(&self, other: &Cell) -> bool {
        self.badness() >= other.badness()
    }

    fn badness(&self) -> Badness {
        let by_seconds = Badness {
            size: self.seconds.unwrap_or(0.0),
            ..Badness::default()
        };
        Badness {
            has_fault: !self.faults.is_empty(),
            ..self.worst().map_or(by_seconds, badness)
        }
    }
}
