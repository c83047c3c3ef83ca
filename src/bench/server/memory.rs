//! The peak memory of all processes that work for one build.

use std::collections::BTreeSet;

use crate::measure::PeakMemory;
use crate::os::process::{Process, SharedSegment};

/// The kernel keeps a process's peak, but counts the shared pages that it touched. So that serves
/// for a build without workers, and a parallel one is polled.
pub struct MemoryMeter {
    backend: Process,
    /// The segments that every backend has, which are no part of the build.
    segments_before: Option<BTreeSet<SharedSegment>>,
    /// The poll with the most memory. `None` until a worker is seen.
    peak: Option<PeakMemory>,
}

impl MemoryMeter {
    pub fn start(backend: Process) -> MemoryMeter {
        MemoryMeter {
            backend,
            segments_before: backend.shared_segments(),
            peak: None,
        }
    }

    /// The backend is polled from when its first worker is seen.
    pub fn poll(&mut self, workers: &[Process]) {
        if workers.is_empty() && self.peak.is_none() {
            return;
        }
        let (Some(before), Some(segments)) =
            (&self.segments_before, self.backend.shared_segments())
        else {
            return;
        };
        let processes = workers.iter().chain([&self.backend]);
        let now = PeakMemory {
            private_bytes: processes
                .filter_map(|process| process.private_memory())
                .sum(),
            shared_bytes: segments
                .difference(before)
                .map(|segment| segment.bytes)
                .sum(),
        };
        if self
            .peak
            .is_none_or(|peak| now.total_bytes() > peak.total_bytes())
        {
            self.peak = Some(now);
        }
    }

    /// `None` for a parallel build that ended between two polls, or whose segments we may not see.
    pub fn read(&self, had_workers: bool) -> Option<PeakMemory> {
        if !had_workers {
            return Some(PeakMemory {
                private_bytes: self.backend.peak_private_memory()?,
                shared_bytes: 0,
            });
        }
        self.peak
    }
}
