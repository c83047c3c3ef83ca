//! The perf events that sample a server's processes, each with the ring buffer that it fills.

use std::io::{self, ErrorKind};

use perf_event::events::Software;
use perf_event::{Builder, SampleFlag};

use super::rate::HZ;
use super::registers::Registers;
use crate::os::process::Process;

pub type Ring = perf_event::Sampler;

/// perf's default of 8 kB loses the root of most GiST stacks.
const STACK_COPY: u32 = 32 << 10;
/// What an unprivileged user may usually lock in memory.
const ALL_RINGS: usize = 8 << 20;
const SMALLEST_RING: usize = 256 << 10;
/// Helper processes have shallow stacks and mostly sleep, and a server may have dozens of them.
const HELPER_STACK_COPY: u32 = 8 << 10;
const HELPER_RING: usize = 128 << 10;

/// The processes to sample.
pub struct Sampled<'a> {
    pub backend: Process,
    /// Stands for every process that it forks from now on.
    pub postmaster: Option<Process>,
    pub helpers: &'a [Process],
    pub hz: u64,
}

impl Sampled<'_> {
    pub fn open_rings(&self, with_kernel: bool) -> io::Result<Vec<Ring>> {
        let mut rings = Vec::new();
        // These come first, since the others can shrink to the locked memory that is left.
        for helper in self.helpers {
            match open_ring(
                &self.event(*helper, HELPER_STACK_COPY, with_kernel),
                HELPER_RING,
            ) {
                Ok(ring) => rings.push(ring),
                // A server may end an idle helper at any time.
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                Err(error) => return Err(error),
            }
        }
        let cores = self.postmaster.map(Process::allowed_cores);
        let cores = cores.unwrap_or_default();
        let room = ALL_RINGS * self.hz as usize / HZ as usize;
        let share = room.saturating_sub(rings.len() * HELPER_RING) / (cores.len() + 1);
        // A ring's size must be a power of two.
        let size = 1 << share.clamp(SMALLEST_RING, ALL_RINGS / 2).ilog2();
        let of_backend = self.event(self.backend, STACK_COPY, with_kernel);
        rings.push(open_ring(&of_backend, size)?);
        if let Some(postmaster) = self.postmaster {
            // The kernel maps an inherited event only for one core at a time.
            for core in cores {
                let mut of_children = self.event(postmaster, STACK_COPY, with_kernel);
                rings.push(open_ring(of_children.one_cpu(core).inherit(true), size)?);
            }
        }
        Ok(rings)
    }

    fn event(&self, process: Process, stack_copy: u32, with_kernel: bool) -> Builder<'static> {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder
            .observe_pid(process.0)
            .exclude_kernel(!with_kernel)
            .sample_period(1_000_000_000 / self.hz)
            .mmap(true)
            .mmap2(true)
            .sample(
                SampleFlag::IP | SampleFlag::TID | SampleFlag::REGS_USER | SampleFlag::STACK_USER,
            )
            .sample_regs_user(Registers::MASK)
            .sample_stack_user(stack_copy)
            .enabled(true);
        builder
    }
}

fn open_ring(event: &Builder, mut size: usize) -> io::Result<Ring> {
    loop {
        match event.build()?.sampled(size) {
            // Locked memory is limited.
            Err(_) if size > SMALLEST_RING => size /= 2,
            ring => return ring,
        }
    }
}

pub fn explain_refusal(error: &io::Error) -> String {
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
