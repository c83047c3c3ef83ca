//! All comparisons of a run or a cell. They are one list here, and several keys in the JSON.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::quantity::Quantity;

/// Each variant against the baseline, in every quantity that both have.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "StoredComparisons", into = "StoredComparisons")]
pub struct Comparisons(Vec<Comparison>);

impl Comparisons {
    pub fn iter(&self) -> impl Iterator<Item = &Comparison> {
        self.0.iter()
    }

    pub fn all(&self, quantity: Quantity) -> impl Iterator<Item = &Comparison> {
        self.iter().filter(move |found| found.quantity == quantity)
    }

    pub fn all_mut(&mut self, quantity: Quantity) -> impl Iterator<Item = &mut Comparison> {
        let all = self.0.iter_mut();
        all.filter(move |found| found.quantity == quantity)
    }

    pub fn of(&self, quantity: Quantity, variant: &str) -> Option<&Comparison> {
        self.all(quantity).find(|found| found.variant == variant)
    }

    /// Whether any variant finished a round together with the baseline.
    pub fn has_build_times(&self) -> bool {
        self.all(Quantity::BuildTime).next().is_some()
    }
}

impl FromIterator<Comparison> for Comparisons {
    fn from_iter<I: IntoIterator<Item = Comparison>>(all: I) -> Comparisons {
        Comparisons(all.into_iter().collect())
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct StoredComparisons {
    /// Build time, and instructions.
    comparisons: Vec<Comparison>,
    /// On servers: the time of the queries through each index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    query_comparisons: Vec<Comparison>,
    /// The time of the statements of `--writes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    write_comparisons: Vec<Comparison>,
    /// Every other quantity, such as size, recall and peak memory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_comparisons: Vec<Comparison>,
}

impl From<Comparisons> for StoredComparisons {
    fn from(Comparisons(all): Comparisons) -> StoredComparisons {
        let mut stored = StoredComparisons::default();
        for comparison in all {
            let list = match comparison.quantity {
                Quantity::BuildTime | Quantity::Instructions => &mut stored.comparisons,
                Quantity::QueryTime => &mut stored.query_comparisons,
                Quantity::WriteTime => &mut stored.write_comparisons,
                _ => &mut stored.other_comparisons,
            };
            list.push(comparison);
        }
        stored
    }
}

impl From<StoredComparisons> for Comparisons {
    fn from(stored: StoredComparisons) -> Comparisons {
        let lists = [
            stored.comparisons,
            stored.query_comparisons,
            stored.write_comparisons,
            stored.other_comparisons,
        ];
        Comparisons(lists.concat())
    }
}
