//! Samples a server's processes through perf events, and unwinds copies of their stacks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use framehop::{CacheNative, MayAllocateDuringUnwind, Unwinder, UnwinderNative};
use perf_event::data::{Mmap2, Record, Sample};
use rustc_hash::FxHashMap;

use super::address_space::{AddressSpace, BinaryCache, Mapping};
use super::binary::SectionBytes;
use super::rate::{GENTLE_HZ, HZ};
use super::registers::Registers;
use super::rings::{Ring, Sampled, explain_refusal};
use crate::os::process::Process;
use crate::profile::stacks::Stacks;

/// The leaf of a sample that was taken in the kernel.
pub const KERNEL: &str = "[kernel]";
/// Follows the root of a stack whose outer frames were not copied.
pub const TRUNCATED: &str = "[truncated]";
/// The roots of the stacks.
pub const STATEMENT: &str = "statement";
pub const WORKER: &str = "parallel worker";
const DEEPEST: usize = 256;
/// Stacks start below the innermost of these, so that two versions' stacks line up.
const DISPATCHERS: [&str; 3] = [
    "standard_ProcessUtility",
    "exec_simple_query",
    "ParallelWorkerMain",
];
/// The same for a stack that is outside any statement.
const PROCESS_STARTS: [&str; 4] = [
    "PostgresMain",
    "AuxiliaryProcessMain",
    "postmaster_child_launch",
    "PostmasterMain",
];

/// One process: its code, and how often each stack was seen in it.
struct Observed {
    space: AddressSpace,
    unwinder: UnwinderNative<SectionBytes, MayAllocateDuringUnwind>,
    stacks: FxHashMap<RawStack, u64>,
}

#[derive(PartialEq, Eq, Hash)]
struct RawStack {
    /// Leaf first.
    addresses: Vec<u64>,
    in_kernel: bool,
}

impl Observed {
    fn new(space: AddressSpace) -> Observed {
        let mut unwinder = UnwinderNative::new();
        for mapping in &space.mappings {
            unwinder.add_module(mapping.module());
        }
        Observed {
            space,
            unwinder,
            stacks: FxHashMap::default(),
        }
    }

    fn add_stacks(&self, root: &str, stacks: &mut Stacks) {
        let mut names: FxHashMap<u64, String> = FxHashMap::default();
        for (stack, count) in &self.stacks {
            let mut frames = Vec::new();
            for address in stack.addresses.iter().rev() {
                let name = names.entry(*address);
                frames.push(name.or_insert_with(|| self.space.name_at(*address)).clone());
            }
            if stack.in_kernel {
                frames.push(KERNEL.to_string());
            }
            stacks.add_named(rooted(root, &frames), *count as f64);
        }
    }
}

pub struct Sampler {
    rings: Vec<Ring>,
    backend: Process,
    helpers: Vec<Process>,
    /// What a worker starts with.
    inherited: AddressSpace,
    processes: FxHashMap<Process, Observed>,
    binaries: BinaryCache,
    cache: CacheNative<MayAllocateDuringUnwind>,
    pub sees_kernel: bool,
    pub lost: u64,
}

impl Sampler {
    /// Starts sampling the backend, and whatever its postmaster forks from now on if `workers`.
    /// `helpers` are processes that run already and work for the backend, such as I/O workers.
    pub fn attach(backend: Process, workers: bool, helpers: &[Process]) -> Result<Sampler, String> {
        Sampler::start(Sampled {
            backend,
            postmaster: if workers { backend.parent() } else { None },
            helpers,
            hz: HZ,
        })
    }

    /// One process of someone else's build, at `GENTLE_HZ`.
    pub fn attach_gently(backend: Process) -> Result<Sampler, String> {
        Sampler::start(Sampled {
            backend,
            postmaster: None,
            helpers: &[],
            hz: GENTLE_HZ,
        })
    }

    fn start(sampled: Sampled) -> Result<Sampler, String> {
        let Sampled {
            backend,
            postmaster,
            helpers,
            ..
        } = sampled;
        let mut binaries = BinaryCache::default();
        let inherited = postmaster.map(|postmaster| AddressSpace::of(postmaster, &mut binaries));
        let mut processes = FxHashMap::default();
        for process in helpers.iter().chain([&backend]) {
            let space = AddressSpace::of(*process, &mut binaries);
            processes.insert(*process, Observed::new(space));
        }
        // Only a privileged user may sample the kernel.
        let with_kernel = sampled.open_rings(true);
        let sees_kernel = with_kernel.is_ok();
        let rings = with_kernel
            .or_else(|_| sampled.open_rings(false))
            .map_err(|error| explain_refusal(&error))?;
        Ok(Sampler {
            rings,
            backend,
            helpers: helpers.to_vec(),
            inherited: inherited.unwrap_or_default(),
            processes,
            binaries,
            cache: CacheNative::new(),
            sees_kernel,
            lost: 0,
        })
    }

    /// Empties the rings. Call it every few milliseconds.
    pub fn drain(&mut self) {
        let mut rings = std::mem::take(&mut self.rings);
        for ring in &mut rings {
            while let Some(record) = ring.next_record() {
                match record.parse_record() {
                    Ok(Record::Sample(sample)) => self.add_sample(&sample),
                    Ok(Record::Mmap2(map)) => self.add_mapping(&map),
                    Ok(Record::Lost(lost)) => self.lost += lost.lost,
                    _ => {}
                }
            }
        }
        self.rings = rings;
    }

    /// Follows a library that is loaded during the build.
    fn add_mapping(&mut self, map: &Mmap2) {
        let path = Path::new(OsStr::from_bytes(&map.filename));
        let range = map.addr..map.addr + map.len;
        let mapping = Mapping::new(range, map.pgoff, path, &mut self.binaries);
        let process = self
            .processes
            .entry(Process(map.pid as i32))
            .or_insert_with(|| Observed::new(self.inherited.clone()));
        process.unwinder.add_module(mapping.module());
        process.space.mappings.push(mapping);
    }

    fn add_sample(&mut self, sample: &Sample) {
        let registers = sample
            .regs_user()
            .and_then(|user| Registers::of_sample(&user.regs));
        // A process that is ending has no registers or stack of its own any more.
        let (Some(registers), Some(copy), Some(pid)) =
            (registers, sample.stack_user(), sample.pid())
        else {
            return;
        };
        let process = self
            .processes
            .entry(Process(pid as i32))
            .or_insert_with(|| Observed::new(self.inherited.clone()));
        let mut read_word = |address: u64| {
            let offset = address.checked_sub(registers.stack).ok_or(())?;
            let word = copy.get(offset as usize..).and_then(<[u8]>::first_chunk);
            word.map(|word| u64::from_ne_bytes(*word)).ok_or(())
        };
        let mut frames = process.unwinder.iter_frames(
            registers.instruction,
            registers.for_unwinder,
            &mut self.cache,
            &mut read_word,
        );
        let mut addresses = Vec::new();
        while addresses.len() < DEEPEST
            && let Ok(Some(frame)) = frames.next()
        {
            addresses.push(frame.address_for_lookup());
        }
        let stack = RawStack {
            addresses,
            // The kernel has the upper half of the address space.
            in_kernel: sample.ip().is_some_and(|ip| ip > i64::MAX as u64),
        };
        *process.stacks.entry(stack).or_default() += 1;
    }

    /// Adds the samples of the backend, the helpers, and the processes that `is_worker` accepts.
    pub fn finish(mut self, is_worker: impl Fn(Process) -> bool, stacks: &mut Stacks) {
        self.drain();
        for (process, observed) in &self.processes {
            if *process == self.backend {
                observed.add_stacks(STATEMENT, stacks);
            } else if self.helpers.contains(process) {
                observed.add_stacks("helper process", stacks);
            } else if is_worker(*process) {
                observed.add_stacks(WORKER, stacks);
            }
        }
    }
}

/// `frames`, root first, with `root` in place of those that only lead to the work.
fn rooted<'a>(root: &'a str, frames: &'a [String]) -> Vec<&'a str> {
    // A compiler's clone of a function has a suffix after a dot.
    let is = |frame: &str, name: &str| frame.split('.').next() == Some(name);
    let innermost = |names: &[&str]| {
        let is_named = |frame: &String| names.iter().any(|name| is(frame, name));
        frames.iter().rposition(is_named)
    };
    let mut stack = vec![root];
    let Some((leaf, callers)) = frames.split_last() else {
        return vec![root, TRUNCATED];
    };
    let callers = match innermost(&DISPATCHERS).or_else(|| innermost(&PROCESS_STARTS)) {
        Some(start) => callers.get(start + 1..).unwrap_or_default(),
        None => {
            stack.push(TRUNCATED);
            callers
        }
    };
    for caller in callers {
        // Whether this one is a frame of its own depends on the compiler.
        if !is(caller, "ProcessUtilitySlow") {
            stack.push(caller);
        }
    }
    stack.push(leaf);
    stack
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rerooted(folded: &str) -> String {
        let frames: Vec<String> = folded.split(';').map(String::from).collect();
        rooted("root", &frames).join(";")
    }

    #[test]
    fn a_stack_starts_below_its_dispatcher() {
        let stack = "PostgresMain;standard_ProcessUtility;ProcessUtilitySlow.isra.0;DefineIndex";
        assert_eq!(rerooted(stack), "root;DefineIndex");
    }

    #[test]
    fn a_dispatcher_that_is_the_leaf_stays() {
        let stack = "PostgresMain;exec_simple_query";
        assert_eq!(rerooted(stack), "root;exec_simple_query");
    }

    #[test]
    fn a_helpers_stack_starts_at_its_main_function() {
        let stack = "PostmasterMain;postmaster_child_launch;IoWorkerMain;preadv";
        assert_eq!(rerooted(stack), "root;IoWorkerMain;preadv");
    }

    #[test]
    fn a_stack_without_its_outer_frames_is_marked() {
        assert_eq!(rerooted("a;b"), "root;[truncated];a;b");
    }
}
