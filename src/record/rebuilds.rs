//! How a variant's index differs from the baseline's, beyond the spread between rebuilds.

use super::comparison::{Comparison, Interval};
use super::index::{Index, Queries};
use super::quantity::{Quantity, Test};
use super::run::Variant;
use crate::stats::spread::{mean, ratio_interval};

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

    /// An index that fewer queries use would seem cheaper, and different methods leave different
    /// shares of the work to the table.
    fn searches_like(&self, other: &Variant) -> bool {
        let [own, others] =
            [self, other].map(|side| side.queries.as_ref().map(Queries::using_index));
        own == others && self.statement == other.statement
    }
}

impl Comparison {
    /// The one rule for whether an index grew, and for all else that is known build by build. It is
    /// one of this many `comparisons`. `None` if a side lacks the quantity.
    pub fn of_rebuilds(
        quantity: Quantity,
        variant: &Variant,
        against: &Variant,
        comparisons: usize,
    ) -> Option<Comparison> {
        let Test::Rebuilds {
            samples,
            resolution,
        } = quantity.definition().test
        else {
            return None;
        };
        if quantity == Quantity::PagesRead && !variant.searches_like(against) {
            return None;
        }
        let (before, after) = (samples(against)?, samples(variant)?);
        let ratio = Some(mean(&after) / mean(&before)).filter(|ratio| ratio.is_finite())?;
        let has_steady_pages = variant.identity_with(against).is_identical().is_some();
        let is_exact = (variant.repeats_exactly() && against.repeats_exactly())
            || (quantity == Quantity::IndexSize && has_steady_pages);
        let interval = if is_exact {
            Some(ratio..=ratio)
        } else {
            ratio_interval(&before, &after, resolution, comparisons)
        };
        let names = [variant, against].map(|side| side.name.as_str());
        Some(Comparison::new(
            quantity,
            names,
            ratio,
            interval.map(Interval::from),
        ))
    }

    /// Each variant against the first, in every quantity that `of_rebuilds` knows.
    pub fn all_of_rebuilds(variants: &[Variant], comparisons: usize) -> Vec<Comparison> {
        let mut all = Vec::new();
        for quantity in Quantity::ALL {
            let compare =
                |variant| Comparison::of_rebuilds(quantity, variant, &variants[0], comparisons);
            all.extend(variants.iter().skip(1).filter_map(compare));
        }
        all
    }
}
