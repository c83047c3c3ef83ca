//! Time for which a virtual machine's host has run something else on its cores.

use procfs::{CurrentSI, KernelStats};

/// A reading of each core's counter, in seconds.
pub struct StealClock(Vec<f64>);

impl StealClock {
    pub fn now() -> StealClock {
        let cores = KernelStats::current().map(|stats| stats.cpu_time);
        let cores = cores.unwrap_or_default().into_iter();
        let stolen = cores.map(|core| core.steal_duration().unwrap_or_default().as_secs_f64());
        StealClock(stolen.collect())
    }

    /// The most that any one core has lost since this reading.
    pub fn stolen_since(&self) -> f64 {
        let now = StealClock::now().0.into_iter();
        let lost = now.zip(&self.0).map(|(now, then)| now - then);
        lost.fold(0.0, f64::max)
    }
}
