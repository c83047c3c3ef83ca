//! A shape on which a variant seems to lose in one way.

use super::reading::Reading;
use crate::config::shape::TableShape;

/// A simple shape that loses this much is hardly noise, and may explain many mixtures.
const CLEAR_SEVERITY: f64 = 0.12;

#[derive(Debug, Clone)]
pub struct Suspect {
    pub shape: TableShape,
    pub reading: Reading,
}

impl Suspect {
    /// A fault is no matter of chance, and a large loss on the plain table will show on most others.
    pub(super) fn is_urgent(&self) -> bool {
        self.reading.is_fault() || (self.shape.features().is_empty() && self.reading.is_large())
    }

    pub(super) fn is_simple(&self) -> bool {
        self.shape.features().len() <= 1
    }

    pub(super) fn is_clear(&self) -> bool {
        self.reading.severity() >= CLEAR_SEVERITY
    }

    /// Whether the shapes differ only in degree, as sorted and nearly sorted rows do.
    pub(super) fn has_kind_of(&self, other: &Suspect) -> bool {
        let [own, others] = [self, other].map(|suspect| suspect.shape.features().iter());
        own.map(|feature| feature.name())
            .eq(others.map(|feature| feature.name()))
    }

    /// On a mixture, each of the two might need other features.
    pub(super) fn can_share_rounds_with(&self, other: &Suspect) -> bool {
        let are_ratios = !self.reading.is_fault() && !other.reading.is_fault();
        are_ratios
            && self.is_simple()
            && self.shape == other.shape
            && self.reading.variant == other.reading.variant
    }

    fn loses_like(&self, other: &Suspect) -> bool {
        self.reading.variant == other.reading.variant && self.reading.metric == other.reading.metric
    }

    pub(super) fn is_same_as(&self, other: &Suspect) -> bool {
        self.loses_like(other) && self.shape == other.shape
    }

    pub(super) fn contains(&self, other: &Suspect) -> bool {
        let mut others = other.shape.features().iter();
        self.loses_like(other) && others.all(|feature| self.shape.features().contains(feature))
    }
}
