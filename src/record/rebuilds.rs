//! How a variant's index differs from the baseline's, beyond the spread between rebuilds.

use super::{Index, Variant};
use crate::stats::spread::{RebuildDifference, compare_rebuilds, per_thousand};

/// What the digests say of two variants' indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IndexIdentity {
    /// Every build of both made the same pages.
    Identical,
    /// Each side makes the same pages every time, and not those of the other.
    Different,
    /// The rebuilds of a side differ from each other.
    Varying,
    /// A side has no digest, or one alone that may differ by chance.
    Unknown,
}

impl IndexIdentity {
    /// As the key `identical` has it.
    pub fn is_identical(self) -> Option<bool> {
        match self {
            IndexIdentity::Identical => Some(true),
            IndexIdentity::Different => Some(false),
            IndexIdentity::Varying | IndexIdentity::Unknown => None,
        }
    }
}

impl Index {
    /// Whether two of its builds were seen to make different pages.
    pub fn varies(&self) -> bool {
        let digests = &self.rebuilt_digests;
        // Every timed build has its size recorded, and only the first few their digest.
        let timed_pages = self.rebuilt_pages.get(1..).unwrap_or_default();
        digests.iter().any(|digest| *digest != digests[0])
            || timed_pages.iter().any(|pages| *pages != timed_pages[0])
    }

    /// For two indexes that servers built.
    pub fn identity_with(&self, other: &Index) -> IndexIdentity {
        if self.varies() || other.varies() {
            IndexIdentity::Varying
        } else if self.digest.is_some() && self.digest == other.digest {
            IndexIdentity::Identical
        } else if self.rebuilt_digests.len() > 1 && other.rebuilt_digests.len() > 1 {
            IndexIdentity::Different
        } else {
            IndexIdentity::Unknown
        }
    }
}

impl Variant {
    pub fn identity_with(&self, other: &Variant) -> IndexIdentity {
        let (Some(own), Some(others)) = (&self.index, &other.index) else {
            return IndexIdentity::Unknown;
        };
        let have_digests = own.digest.is_some() && others.digest.is_some();
        match own.identity_with(others) {
            IndexIdentity::Unknown if have_digests && self.repeats_exactly() => {
                IndexIdentity::Different
            }
            identity => identity,
        }
    }

    /// Whether one build of each side tells how their indexes differ.
    pub fn compares_exactly_with(&self, other: &Variant) -> bool {
        self.repeats_exactly() || self.identity_with(other).is_identical().is_some()
    }

    /// Judged as one of this many `comparisons`.
    pub fn size_against(&self, baseline: &Variant, comparisons: usize) -> RebuildDifference {
        let (Some(before), Some(after)) = (&baseline.index, &self.index) else {
            return RebuildDifference::Unknown;
        };
        if before.pages == 0 {
            RebuildDifference::Unknown
        } else if self.compares_exactly_with(baseline) {
            RebuildDifference::Ratio(after.pages as f64 / before.pages as f64)
        } else {
            compare_rebuilds(&before.rebuilt_pages, &after.rebuilt_pages, comparisons)
        }
    }

    /// Judged as one of this many `comparisons`.
    pub fn recall_against(&self, baseline: &Variant, comparisons: usize) -> RebuildDifference {
        let (Some(before), Some(after)) = (&baseline.queries, &self.queries) else {
            return RebuildDifference::Unknown;
        };
        let [before, after] = [before, after].map(|queries| per_thousand(&queries.rebuilt_recall));
        compare_rebuilds(&before, &after, comparisons)
    }
}
