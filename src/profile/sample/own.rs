//! Samples the calling thread with pprof.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::time::Duration;

use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use pprof::{ProfilerGuard, ProfilerGuardBuilder};
use rustc_hash::FxHashMap;

use super::address_space::{AddressSpace, Binaries};
use super::rate::HZ;
use crate::error::{Context, Result};
use crate::os::process::Process;
use crate::profile::Stacks;

/// pprof merges the samples whose frames get equal answers from this function. libgcc's answer for
/// a function's first instruction is the function before it, so samples would change owner. With
/// the address itself as the answer, only equal stacks merge.
#[unsafe(no_mangle)]
extern "C" fn _Unwind_FindEnclosingFunction(address: *mut c_void) -> *mut c_void {
    address
}

unsafe extern "C" {
    /// Fills in the text, data and function start for the code at an address.
    fn _Unwind_Find_FDE(address: *const c_void, bases: *mut [usize; 3]) -> *const c_void;
}

/// The C library's routines that the engine calls. Their real names need debug symbols.
fn libc_routine(address: u64) -> Option<&'static str> {
    let start_of = |address: *const c_void| {
        let mut bases = [0; 3];
        // SAFETY: libgcc only looks the address up, and writes three words.
        (!unsafe { _Unwind_Find_FDE(address, &mut bases) }.is_null()).then_some(bases[2])
    };
    let start = start_of(address as *const c_void)?;
    let routines = [
        ("memset", libc::memset as *const c_void),
        ("memmove", libc::memmove as _),
        ("memcmp", libc::memcmp as _),
    ];
    routines
        .into_iter()
        .find(|(_, routine)| start_of(*routine) == Some(start))
        .map(|(name, _)| name)
}

pub struct Sampler {
    // Declared first, so that signals stop before pprof's handler goes.
    _timer: Timer,
    guard: ProfilerGuard<'static>,
    space: AddressSpace,
}

impl Sampler {
    pub fn new() -> Result<Sampler> {
        let space = AddressSpace::of(Process::own(), &mut Binaries::default());
        // pprof's own timer cannot beat the kernel's tick, so it is set as low as it goes and ours sends the signals.
        let guard = ProfilerGuardBuilder::default()
            .frequency(1)
            .blocklist(&["libgcc"])
            .build()
            .or_fail("cannot start the profiler")?;
        let target = SigevNotify::SigevThreadId {
            signal: Signal::SIGPROF,
            thread_id: nix::unistd::gettid().as_raw(),
            si_value: 0,
        };
        let mut timer = Timer::new(ClockId::CLOCK_MONOTONIC, SigEvent::new(target))
            .or_fail("cannot make the profiler's timer")?;
        let interval = Expiration::Interval(Duration::from_nanos(1_000_000_000 / HZ).into());
        timer
            .set(interval, TimerSetTimeFlags::empty())
            .or_fail("cannot start the profiler's timer")?;
        Ok(Sampler {
            _timer: timer,
            guard,
            space,
        })
    }

    /// The samples so far that were taken inside the function called `root`.
    pub fn stacks_under(&self, root: &str) -> Result<Stacks> {
        let report = self
            .guard
            .report()
            .build_unresolved()
            .or_fail("cannot read the profile")?;
        let mut names: FxHashMap<u64, String> = FxHashMap::default();
        let mut name_at = |address| {
            names
                .entry(address)
                .or_insert_with(|| {
                    libc_routine(address)
                        .map_or_else(|| self.space.name_at(address), str::to_string)
                })
                .clone()
        };
        let mut stacks = Stacks::default();
        for (sample, count) in &report.data {
            let addresses = sample.frames.iter().map(|frame| frame.ip() as u64);
            // Above the handler lie the signal's return code and then the interrupted instruction.
            let mut addresses = addresses
                .skip_while(|address| name_at(*address) != "perf_signal_handler")
                .skip(2)
                .collect::<Vec<_>>();
            // A return address can be past its function's end; the call before it is not.
            addresses
                .iter_mut()
                .skip(1)
                .for_each(|address| *address = address.saturating_sub(1));
            let frames: Vec<String> = addresses
                .into_iter()
                .rev()
                .map(&mut name_at)
                .skip_while(|name| name != root)
                .collect();
            if !frames.is_empty() {
                stacks.add_named(frames, *count as f64);
            }
        }
        Ok(stacks)
    }
}
