//! The peak memory of the whole build.

use super::sample::{SampleBuild, Trend};
use crate::measure::stats::{MEGABYTE, MEMORY_MARGIN, TableStats};
use crate::record::forecast::{Estimate, Needs};

/// What a backend takes before it builds, where its processes cannot be seen.
const USUAL_BACKEND_BYTES: u64 = 4 * MEGABYTE;
/// Less beyond the setting may be caches that fill once.
const SMALLEST_EXCESS: f64 = 8.0 * MEGABYTE as f64;

pub struct ProjectedMemory {
    pub private_bytes: Estimate,
    /// Set aside in `/dev/shm`.
    pub shared_bytes: u64,
}

impl Trend<'_> {
    pub fn memory(&self, stats: &TableStats, needs: &Needs) -> ProjectedMemory {
        let private = |sample: &SampleBuild| Some(sample.usage.memory?.private_bytes as f64);
        let backend = private(self.empty).unwrap_or(USUAL_BACKEND_BYTES as f64);
        let used = |sample: &SampleBuild| Some((private(sample)? - backend).max(0.0));
        let last_used = used(self.last).unwrap_or(0.0);
        let setting = stats.memory_bytes as f64;
        let shared_bytes = stats.shared_memory_bytes();
        let working = match needs.memory_bytes {
            _ if shared_bytes > 0 => Some(0.0),
            // It fails rather than go without.
            _ if let Some(bytes) = stats.clustering_bytes() => {
                Some((bytes as f64).max(setting.min(needs.memory_bytes.unwrap_or(0) as f64)))
            }
            Some(bytes) => Some(setting.min(bytes as f64 / MEMORY_MARGIN)),
            None if stats.method == "gin" => {
                Some(setting.min((last_used * self.reach).max(needs.index_bytes.value)))
            }
            None => None,
        };
        let allowed = working.map_or(0.0, |_| 1.5 * self.last.memory_setting_bytes as f64);
        let mut excess = (last_used - allowed).max(0.0);
        let grows = self
            .earlier
            .and_then(used)
            .is_some_and(|earlier| last_used > 1.5 * earlier);
        if grows && excess > SMALLEST_EXCESS {
            excess *= self.reach;
        }
        let value = match private(self.last) {
            Some(measured) if self.is_whole() => measured,
            _ => backend + working.unwrap_or(0.0) + excess,
        };
        ProjectedMemory {
            private_bytes: Estimate::within(value, 1.5),
            shared_bytes,
        }
    }
}
