//! The times that reports show, which agree with the change beside them.
//!
//! A change comes from totals over the same rounds, so the machine's drift cancels in it. Two
//! medians may come from different rounds, and so can differ the other way. A report therefore
//! shows the baseline's median, and for another variant that median times its ratio.

use super::{Clock, Quantity, Run, Variant};

impl Run {
    /// For a time. A variant that was not compared has its own median.
    pub fn shown_seconds(&self, variant: &Variant, quantity: Quantity) -> Option<f64> {
        let own = quantity.median_seconds(variant)?;
        let comparison = self.comparisons.of(quantity, &variant.name);
        match comparison.zip(quantity.median_seconds(self.baseline())) {
            Some((comparison, baseline)) => Some(baseline * comparison.ratio),
            None => Some(own),
        }
    }

    /// In seconds, in bytes or as a share. `None` for what has no one figure.
    pub fn shown_value(&self, variant: &Variant, quantity: Quantity) -> Option<f64> {
        match quantity {
            Quantity::Recall => variant.queries.as_ref()?.recall,
            Quantity::IndexSize => Some(variant.index.as_ref()?.bytes as f64),
            Quantity::PeakMemory => Some(variant.peak_memory_bytes? as f64),
            _ => self.shown_seconds(variant, quantity),
        }
    }

    /// Another figure of the variant's timed builds, such as a phase, on the same scale.
    pub fn shown_part(&self, variant: &Variant, seconds: f64) -> f64 {
        match self
            .shown_seconds(variant, Quantity::BuildTime)
            .zip(variant.seconds)
        {
            Some((shown, own)) if own > 0.0 => seconds * shown / own,
            _ => seconds,
        }
    }

    /// The CPU seconds of one build that a variant's profile stands for.
    pub fn profiled_seconds(&self, variant: &Variant) -> Option<f64> {
        match self.time_comparison(&variant.name) {
            Some(comparison) if comparison.clock == Some(Clock::Cpu) => {
                self.shown_seconds(variant, Quantity::BuildTime)
            }
            _ => Some(self.shown_part(variant, variant.cpu_seconds.or(variant.seconds)?)),
        }
    }
}
