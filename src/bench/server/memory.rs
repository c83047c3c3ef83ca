//! The peak memory of all processes that work for one build.

use std::collections::{BTreeMap, BTreeSet};

use crate::measure::PeakMemory;
use crate::os::process::{Process, SharedSegment};

/// The kernel keeps a process's peak, but counts the shared pages that it touched. So that serves
/// for a build without workers, and a parallel one is polled.
pub struct MemoryMeter {
    backend: Process,
    /// Those that every backend has, which are no part of the build.
    segments_before: Option<BTreeSet<SharedSegment>>,
    /// The most that was seen, of each process and of the segments.
    private_bytes: BTreeMap<Process, u64>,
    shared_bytes: u64,
}

impl MemoryMeter {
    pub fn start(backend: Process) -> MemoryMeter {
        MemoryMeter {
            backend,
            segments_before: backend.shared_segments(),
            private_bytes: BTreeMap::new(),
            shared_bytes: 0,
        }
    }

    /// The backend is polled from when its first worker is seen.
    pub fn poll(&mut self, workers: &[Process]) {
        if workers.is_empty() && self.private_bytes.is_empty() {
            return;
        }
        for process in workers.iter().chain([&self.backend]) {
            let most = self.private_bytes.entry(*process).or_default();
            *most = process.private_memory().unwrap_or(0).max(*most);
        }
        if let (Some(before), Some(now)) = (&self.segments_before, self.backend.shared_segments()) {
            let bytes = now.difference(before).map(|segment| segment.bytes).sum();
            self.shared_bytes = self.shared_bytes.max(bytes);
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
        let seen = PeakMemory {
            private_bytes: self.private_bytes.values().sum(),
            shared_bytes: self.shared_bytes,
        };
        Some(seen).filter(|seen| seen.shared_bytes > 0)
    }
}
