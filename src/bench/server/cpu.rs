//! The CPU time and memory of all processes that work for one build.

use std::collections::BTreeMap;

use super::memory::MemoryMeter;
use crate::measure::PeakMemory;
use crate::os::process::{Process, Scheduling};
use crate::os::steal::StealClock;

/// The processes of a server that this machine can see.
#[derive(Debug, Clone)]
pub struct ServerProcesses {
    pub backend: Process,
    /// Only for a cluster of ours, where nothing else is going on.
    pub postmaster: Option<Process>,
    /// The postmaster's other children. They take over work from the backend: the I/O workers of
    /// version 18 read the table, and the WAL writer writes the log.
    pub helpers: Vec<Process>,
}

impl ServerProcesses {
    /// Whether the backend could be moved. A helper that has ended needs no core.
    pub fn pin(&self, core: usize) -> bool {
        for helper in &self.helpers {
            let _ = helper.pin(core);
        }
        self.backend.pin(core).is_ok()
    }
}

pub struct Meter {
    processes: ServerProcesses,
    backend_before: Scheduling,
    helpers_before: BTreeMap<Process, Scheduling>,
    ended_children_before: Option<f64>,
    steal_before: StealClock,
    /// The last that was seen of each parallel worker.
    polled_cpu: BTreeMap<Process, f64>,
    memory: MemoryMeter,
}

pub struct Metered {
    pub cpu: f64,
    /// The part of `cpu` that parallel workers used.
    pub workers_cpu: f64,
    pub queued: f64,
    pub stolen: f64,
    pub memory: Option<PeakMemory>,
}

impl Meter {
    pub fn start(processes: ServerProcesses) -> Option<Meter> {
        let with_time = |helper: &Process| Some((*helper, helper.scheduling()?));
        Some(Meter {
            helpers_before: processes.helpers.iter().filter_map(with_time).collect(),
            ended_children_before: processes.postmaster.and_then(Process::children_cpu),
            steal_before: StealClock::now(),
            backend_before: processes.backend.scheduling()?,
            memory: MemoryMeter::start(processes.backend),
            processes,
            polled_cpu: BTreeMap::new(),
        })
    }

    pub fn poll(&mut self, workers: &[Process]) {
        for worker in workers {
            if let Some(time) = worker.scheduling() {
                self.polled_cpu.insert(*worker, time.running);
            }
        }
        self.memory.poll(workers);
    }

    /// `None` if the backend is gone.
    pub fn read(&self, had_workers: bool) -> Option<Metered> {
        let backend = self.processes.backend;
        let now = backend.scheduling()?;
        let own_cpu = now.running - self.backend_before.running;
        let workers_cpu = if had_workers { self.workers_cpu() } else { 0.0 };

        Some(Metered {
            cpu: own_cpu + self.helpers_cpu() + workers_cpu,
            workers_cpu,
            queued: now.queued - self.backend_before.queued,
            stolen: self.steal_before.stolen_since(),
            memory: self.memory.read(had_workers),
        })
    }

    fn helpers_cpu(&self) -> f64 {
        let used = |(helper, before): (&Process, &Scheduling)| {
            Some(helper.scheduling()?.running - before.running)
        };
        self.helpers_before.iter().filter_map(used).sum()
    }

    /// Polling misses the end of a worker's life. A postmaster of ours has the whole of it.
    fn workers_cpu(&self) -> f64 {
        let polled: f64 = self.polled_cpu.values().sum();
        let ended_children = self.processes.postmaster.and_then(Process::children_cpu);
        match (self.ended_children_before, ended_children) {
            (Some(before), Some(now)) => polled.max(now - before),
            _ => polled,
        }
    }
}
