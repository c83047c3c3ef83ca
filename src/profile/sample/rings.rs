//! The perf event that samples one process, with the ring buffer that it fills. Rings are locked
//! in memory, of which a user may have very little.

use std::io::{self, ErrorKind};

use perf_event::events::Software;
use perf_event::{Builder, Clock, SampleFlag};

use super::registers::Registers;
use super::roots::ProcessRole;
use crate::os::process::Process;

pub type Ring = perf_event::Sampler;

/// perf's default of 8 kB loses the root of most GiST stacks.
const STACK_COPY: usize = 32 << 10;
/// Helper processes have shallow stacks and mostly sleep, and a server may have dozens of them.
const HELPER_STACK_COPY: usize = 8 << 10;
const HELPER_RING: usize = 128 << 10;
const ALL_RINGS: usize = 8 << 20;
const SMALLEST_RING: usize = 16 << 10;
/// Each ring takes this much besides its size.
const HEADER: usize = 4 << 10;
/// If there is room, a ring holds the samples of this part of a second.
const RING_SECONDS: f64 = 0.125;

/// How the processes of one build are sampled.
#[derive(Debug, Clone, Copy)]
pub struct RingPlan {
    pub hz: u64,
    pub with_kernel: bool,
    /// For how many helpers there is room. They may take a quarter of it.
    pub helpers: usize,
    builder_bytes: usize,
    helper_bytes: usize,
}

impl RingPlan {
    /// `builders` counts the leader and the workers that may come.
    pub fn new(hz: u64, builders: usize, helpers: usize) -> RingPlan {
        RingPlan::within(lockable_bytes(), hz, builders, helpers)
    }

    fn within(room: usize, hz: u64, builders: usize, helpers: usize) -> RingPlan {
        // A ring's size must be a power of two.
        let fitting = |share: usize, wanted: usize| {
            1 << (share.saturating_sub(HEADER).clamp(SMALLEST_RING, wanted)).ilog2()
        };
        let helpers = helpers.min(room / 4 / (SMALLEST_RING + HEADER));
        let helper_bytes: usize = fitting(room / 4 / helpers.max(1), HELPER_RING);
        let left = room.saturating_sub(helpers * (helper_bytes + HEADER));
        let wanted = (hz as f64 * RING_SECONDS) as usize * STACK_COPY;
        RingPlan {
            hz,
            with_kernel: true,
            helpers,
            builder_bytes: fitting(left / builders, wanted.next_power_of_two()),
            helper_bytes,
        }
    }

    /// Another program of this user may have taken some of the room, so the ring can be smaller.
    pub fn open(&self, process: Process, role: ProcessRole) -> io::Result<Ring> {
        let mut bytes = match role {
            ProcessRole::Helper => self.helper_bytes,
            _ => self.builder_bytes,
        };
        loop {
            // A small ring must still hold several samples.
            let stack_copy = match role {
                ProcessRole::Helper => HELPER_STACK_COPY.min(bytes / 4),
                _ => STACK_COPY.min(bytes / 8),
            };
            match self.event(process, stack_copy).build()?.sampled(bytes) {
                Err(_) if bytes > SMALLEST_RING => bytes /= 2,
                Err(cause) => return Err(io::Error::new(ErrorKind::OutOfMemory, cause)),
                ring => return ring,
            }
        }
    }

    fn event(&self, process: Process, stack_copy: usize) -> Builder<'static> {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder
            .observe_pid(process.0)
            .exclude_kernel(!self.with_kernel)
            .sample_period(1_000_000_000 / self.hz)
            .clockid(Clock::MONOTONIC)
            .mmap(true)
            .mmap2(true)
            .sample(
                SampleFlag::IP | SampleFlag::TIME | SampleFlag::REGS_USER | SampleFlag::STACK_USER,
            )
            .sample_regs_user(Registers::MASK)
            .sample_stack_user(stack_copy as u32)
            .enabled(true);
        builder
    }
}

/// Found by trying: it depends on a limit, a setting, privileges and the user's other programs.
fn lockable_bytes() -> usize {
    let fits = |bytes: usize| {
        let idle = Builder::new(Software::DUMMY).build();
        idle.and_then(|event| event.sampled(bytes)).is_ok()
    };
    let mut bytes = ALL_RINGS;
    while bytes > SMALLEST_RING && !fits(bytes) {
        bytes /= 2;
    }
    bytes
}

pub fn explain_refusal(error: &io::Error) -> String {
    if error.kind() == ErrorKind::OutOfMemory {
        return format!(
            "no memory can be locked for its samples ({error}); raise `ulimit -l` or \
             kernel.perf_event_mlock_kb"
        );
    }
    let setting = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => {
            "it must be 2 or less, the server must run as this user, \
             and a container must allow perf_event_open"
        }
        _ => "this kernel or container may lack perf events",
    };
    format!(
        "the kernel refuses sampling ({error}); kernel.perf_event_paranoid is {}: {advice}",
        setting.unwrap_or_default().trim()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rings_of_all_processes_fit_into_the_room() {
        for (room, builders) in [(64 << 10, 3), (512 << 10, 9), (1 << 20, 3), (ALL_RINGS, 1)] {
            let plan = RingPlan::within(room, 499, builders, 8);
            let of_helpers = plan.helpers * (plan.helper_bytes + HEADER);
            let needed = builders * (plan.builder_bytes + HEADER) + of_helpers;
            assert!(needed <= room, "{plan:?} in {room}");
        }
    }
}
