//! The times that reports show, which agree with the change beside them.
//!
//! A change comes from totals over the same rounds, so the machine's drift cancels in it. Two
//! medians may come from different rounds, and so can differ the other way. A report therefore
//! shows the baseline's median, and for another variant that median times its ratio.

use super::{Metric, Run, Variant, Work};

impl Variant {
    fn median_seconds(&self, work: Work) -> Option<f64> {
        match work {
            Work::Build => self.seconds,
            Work::Queries => self.queries.as_ref()?.seconds,
            Work::Writes => Some(self.writes.as_ref()?.seconds),
        }
    }
}

impl Run {
    /// A variant that was not compared has its own median.
    pub fn shown_seconds(&self, variant: &Variant, work: Work) -> Option<f64> {
        let own = variant.median_seconds(work)?;
        let comparison = match work {
            Work::Build => self.time_comparison(&variant.name),
            Work::Queries => self.query_comparison(&variant.name),
            Work::Writes => self.write_comparison(&variant.name),
        };
        match comparison.zip(self.baseline().median_seconds(work)) {
            Some((comparison, baseline)) => Some(baseline * comparison.ratio),
            None => Some(own),
        }
    }

    /// Another figure of the variant's timed builds, such as a phase, on the same scale.
    pub fn shown_part(&self, variant: &Variant, seconds: f64) -> f64 {
        match self
            .shown_seconds(variant, Work::Build)
            .zip(variant.seconds)
        {
            Some((shown, own)) if own > 0.0 => seconds * shown / own,
            _ => seconds,
        }
    }

    /// The CPU seconds of one build that a variant's profile stands for.
    pub fn profiled_seconds(&self, variant: &Variant) -> Option<f64> {
        match self.time_comparison(&variant.name) {
            Some(comparison) if comparison.metric == Metric::Cpu => {
                self.shown_seconds(variant, Work::Build)
            }
            _ => Some(self.shown_part(variant, variant.cpu_seconds.or(variant.seconds)?)),
        }
    }
}
