//! How a variant's index differs from the baseline's, beyond the spread between rebuilds.

use super::Variant;
use crate::stats::spread::{RebuildDifference, compare_rebuilds, per_thousand};

/// Each of these is judged as one of this many `comparisons`.
impl Variant {
    pub fn size_against(&self, baseline: &Variant, comparisons: usize) -> RebuildDifference {
        let (Some(before), Some(after)) = (&baseline.index, &self.index) else {
            return RebuildDifference::Unknown;
        };
        if before.pages == 0 {
            RebuildDifference::Unknown
        } else if self.repeats_exactly() {
            RebuildDifference::Ratio(after.pages as f64 / before.pages as f64)
        } else {
            compare_rebuilds(&before.rebuilt_pages, &after.rebuilt_pages, comparisons)
        }
    }

    pub fn recall_against(&self, baseline: &Variant, comparisons: usize) -> RebuildDifference {
        let (Some(before), Some(after)) = (&baseline.queries, &self.queries) else {
            return RebuildDifference::Unknown;
        };
        let [before, after] = [before, after].map(|queries| per_thousand(&queries.rebuilt_recall));
        compare_rebuilds(&before, &after, comparisons)
    }
}
