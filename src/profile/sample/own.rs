//! Samples the calling thread with pprof.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::time::Duration;

use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use pprof::{ProfilerGuard, ProfilerGuardBuilder};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::address_space::{AddressSpace, Mapping};
use super::binary::BinaryCache;
use super::rate::ENGINE_HZ;
use crate::error::{Context, Result, failure};
use crate::os::process::Process;

/// pprof merges the samples whose frames get equal answers from this function. libgcc's answer for
/// a function's first instruction is the function before it, so samples would change owner. With
/// the address itself as the answer, only equal stacks merge. A test below fails if pprof or the
/// linker stops using this definition.
#[unsafe(no_mangle)]
extern "C" fn _Unwind_FindEnclosingFunction(address: *mut c_void) -> *mut c_void {
    address
}

unsafe extern "C" {
    /// Fills in the text, data and function start for the code at an address.
    fn _Unwind_Find_FDE(address: *const c_void, bases: *mut [usize; 3]) -> *const c_void;
}

/// By the unwind tables, which need no symbols.
fn function_start(address: u64) -> Option<u64> {
    let mut bases = [0; 3];
    // SAFETY: libgcc only looks the address up, and writes three words.
    let entry = unsafe { _Unwind_Find_FDE(address as *const c_void, &mut bases) };
    if entry.is_null() {
        return None;
    }
    Some(bases[2] as u64)
}

/// The C library's routines that the engine calls. Their real names need debug symbols.
fn libc_routine(address: u64) -> Option<&'static str> {
    let start = function_start(address)?;
    let routines = [
        ("memset", libc::memset as *const c_void),
        ("memmove", libc::memmove as _),
        ("memcmp", libc::memcmp as _),
    ];
    routines
        .into_iter()
        .find(|(_, routine)| function_start(*routine as u64) == Some(start))
        .map(|(name, _)| name)
}

/// The kernel knows the handler's address, whatever pprof calls the function.
fn profiling_signal_handler() -> Result<u64> {
    // SAFETY: all zeros is a valid sigaction.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: given no new action, sigaction only writes the present one.
    let status = unsafe { libc::sigaction(libc::SIGPROF, std::ptr::null(), &mut action) };
    nix::errno::Errno::result(status).or_fail("cannot find the profiler's signal handler")?;
    Ok(action.sa_sigaction as u64)
}

#[derive(Serialize, Deserialize)]
pub struct SampledStack {
    /// Root first.
    pub frames: Vec<OwnFrame>,
    pub samples: f64,
    /// Where the function that called the root starts, in the process that was sampled.
    pub entered_from: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OwnFrame {
    pub name: String,
    /// For spgbench's own code. `OwnLines` finds its line, in any process.
    pub linked_address: Option<u64>,
}

pub struct OwnSampler {
    // Declared first, so that signals stop before pprof's handler goes.
    timer: Option<Timer>,
    guard: ProfilerGuard<'static>,
    space: AddressSpace,
    /// Where the code of pprof's signal handler starts.
    handler: u64,
}

impl OwnSampler {
    pub fn new() -> Result<OwnSampler> {
        let space = AddressSpace::of(Process::own(), &BinaryCache::default());
        // pprof's own timer cannot beat the kernel's tick. So it is set as slow as it goes, and
        // ours sends the signals.
        let guard = ProfilerGuardBuilder::default()
            .frequency(1)
            .blocklist(&["libgcc"])
            .build()
            .or_fail("cannot start the profiler")?;
        // pprof has just had one backtrace named, which loaded 100 MB that nothing here needs.
        backtrace::clear_symbol_cache();
        let target = SigevNotify::SigevThreadId {
            signal: Signal::SIGPROF,
            thread_id: nix::unistd::gettid().as_raw(),
            si_value: 0,
        };
        let mut timer = Timer::new(ClockId::CLOCK_MONOTONIC, SigEvent::new(target))
            .or_fail("cannot make the profiler's timer")?;
        let interval = Expiration::Interval(Duration::from_nanos(1_000_000_000 / ENGINE_HZ).into());
        timer
            .set(interval, TimerSetTimeFlags::empty())
            .or_fail("cannot start the profiler's timer")?;
        Ok(OwnSampler {
            timer: Some(timer),
            guard,
            space,
            handler: profiling_signal_handler()?,
        })
    }

    /// Takes no further samples, but still names addresses.
    pub fn stop(&mut self) {
        self.timer = None;
    }

    /// The code of spgbench itself.
    fn program(&self) -> Option<&Mapping> {
        self.space.mapping_at(self.handler)
    }

    /// False for a stripped program, in which no function can be found.
    pub fn knows_names(&self) -> bool {
        let name = self.program().and_then(|own| own.function_at(self.handler));
        name.is_some()
    }

    /// The samples so far that were taken inside the function called `root`.
    pub fn stacks_under(&self, root: &str) -> Result<Vec<SampledStack>> {
        let report = self
            .guard
            .report()
            .build_unresolved()
            .or_fail("cannot read the profile")?;
        let mut names: FxHashMap<u64, String> = FxHashMap::default();
        let mut known: FxHashMap<u64, OwnFrame> = FxHashMap::default();
        let mut stacks = Vec::new();
        let mut found_handler = false;
        for (sample, count) in &report.data {
            let addresses: Vec<u64> = sample.frames.iter().map(|at| at.ip() as u64).collect();
            let Some(interrupted) = self.interrupted_stack(&addresses) else {
                continue;
            };
            found_handler = true;
            let is_root = |address: &u64| {
                let name = names.entry(*address);
                name.or_insert_with(|| self.space.name_at(*address)) == root
            };
            let Some(root_at) = interrupted.iter().rposition(is_root) else {
                continue;
            };
            let frame = |address: &u64| {
                let frame = known.entry(*address);
                frame.or_insert_with(|| self.frame_at(*address)).clone()
            };
            stacks.push(SampledStack {
                frames: interrupted[..=root_at].iter().rev().map(frame).collect(),
                samples: *count as f64,
                entered_from: interrupted
                    .get(root_at + 1)
                    .and_then(|at| function_start(*at)),
            });
        }
        if !found_handler && !report.data.is_empty() {
            return Err(failure!(
                "the profiler cannot unwind through its signal handler; use --no-profile"
            ));
        }
        Ok(stacks)
    }

    /// A sample's addresses, leaf first, without those of the profiler itself.
    fn interrupted_stack(&self, addresses: &[u64]) -> Option<Vec<u64>> {
        // A return address can be past its function's end; the call before it is not.
        let call_before = |address: &u64| address.saturating_sub(1);
        let is_in_handler = |address| function_start(call_before(address)) == Some(self.handler);
        let handler = addresses.iter().position(is_in_handler)?;
        let [_signal_return, interrupted, callers @ ..] = &addresses[handler + 1..] else {
            return None;
        };
        let mut stack = vec![*interrupted];
        stack.extend(callers.iter().map(call_before));
        Some(stack)
    }

    pub fn frame_at(&self, address: u64) -> OwnFrame {
        let program = self.program().filter(|own| own.holds(address));
        OwnFrame {
            name: libc_routine(address).map_or_else(|| self.space.name_at(address), String::from),
            linked_address: program.map(|own| own.linked_address(address)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// A process can have only one profiler at a time.
    static PROFILER: Mutex<()> = Mutex::new(());

    #[inline(never)]
    fn take_one_sample() {
        nix::sys::signal::raise(Signal::SIGPROF).unwrap();
    }

    #[test]
    fn a_sample_holds_the_interrupted_stack_and_nothing_of_the_profiler() {
        let _alone = PROFILER.lock();
        let sampler = OwnSampler::new().unwrap();
        take_one_sample();
        let stacks = sampler.stacks_under("take_one_sample").unwrap();
        let frames = stacks.iter().flat_map(|stack| &stack.frames);
        let stacks: String = frames.map(|frame| format!("{};", frame.name)).collect();
        assert!(
            stacks.contains("raise") && !stacks.contains("pprof"),
            "pprof's samples no longer hold its handler, the signal's return code and the \
             interrupted instruction in that order: {stacks:?}"
        );
    }

    #[test]
    fn pprof_tells_samples_apart_by_their_addresses() {
        let _alone = PROFILER.lock();
        let sampler = OwnSampler::new().unwrap();
        take_one_sample();
        let report = sampler.guard.report().build_unresolved().unwrap();
        let sample = report.data.keys().next().expect("a sample was taken");
        assert!(
            sample
                .frames
                .iter()
                .all(|at| at.symbol_address() == at.ip()),
            "pprof no longer calls our _Unwind_FindEnclosingFunction, so it may merge the \
             samples of neighbouring functions"
        );
    }
}
