//! Samples a backend and its parallel workers through perf events, unwinding copies of their stacks.

use std::io::{self, ErrorKind};

use framehop::{CacheNative, MayAllocateDuringUnwind, UnwindRegsNative, Unwinder, UnwinderNative};
use perf_event::data::{Record, Sample};
use perf_event::events::Software;
use perf_event::{Builder, SampleFlag};
use rustc_hash::FxHashMap;

use super::HZ;
use super::address_space::{AddressSpace, Binaries, Mapping};
use super::binary::SectionBytes;
use crate::os::process::Process;
use crate::profile::Stacks;

/// perf's default of 8 kB loses the root of most GiST stacks.
const STACK_COPY: u32 = 32 << 10;
/// What an unprivileged user may usually lock in memory.
const ALL_RINGS: usize = 8 << 20;
const SMALLEST_RING: usize = 256 << 10;
const DEEPEST: usize = 256;
const KERNEL: &str = "[kernel]";
pub const TRUNCATED: &str = "[truncated]";
/// Stacks start below the innermost of these, so that two versions' stacks line up.
const DISPATCHERS: [&str; 3] = [
    "standard_ProcessUtility",
    "exec_simple_query",
    "ParallelWorkerMain",
];

#[cfg(target_arch = "x86_64")]
mod registers {
    /// bp, sp and ip.
    pub const MASK: u64 = 1 << 6 | 1 << 7 | 1 << 8;

    /// The instruction pointer, the stack pointer, and what the unwinder starts from.
    pub fn read(values: &[u64]) -> Option<(u64, u64, super::UnwindRegsNative)> {
        let [bp, sp, ip] = *values else { return None };
        Some((ip, sp, super::UnwindRegsNative::new(ip, sp, bp)))
    }
}

#[cfg(target_arch = "aarch64")]
mod registers {
    /// fp, lr, sp and pc.
    pub const MASK: u64 = 0b1111 << 29;

    pub fn read(values: &[u64]) -> Option<(u64, u64, super::UnwindRegsNative)> {
        let [fp, lr, sp, pc] = *values else {
            return None;
        };
        Some((pc, sp, super::UnwindRegsNative::new(lr, sp, fp)))
    }
}

/// One process: its code, and the stacks seen in it, leaf first.
struct Observed {
    space: AddressSpace,
    unwinder: UnwinderNative<SectionBytes, MayAllocateDuringUnwind>,
    stacks: FxHashMap<RawStack, u64>,
}

#[derive(PartialEq, Eq, Hash)]
struct RawStack {
    addresses: Vec<u64>,
    in_kernel: bool,
}

impl Observed {
    fn new(space: AddressSpace) -> Observed {
        let mut unwinder = UnwinderNative::new();
        space
            .0
            .iter()
            .for_each(|mapping| unwinder.add_module(mapping.module()));
        Observed {
            space,
            unwinder,
            stacks: FxHashMap::default(),
        }
    }
}

pub struct Sampler {
    rings: Vec<perf_event::Sampler>,
    backend: Process,
    /// What a worker starts with.
    inherited: AddressSpace,
    processes: FxHashMap<Process, Observed>,
    binaries: Binaries,
    cache: CacheNative<MayAllocateDuringUnwind>,
    pub sees_kernel: bool,
    pub lost: u64,
}

fn open_ring(
    process: Process,
    core: Option<usize>,
    kernel: bool,
    mut size: usize,
) -> io::Result<perf_event::Sampler> {
    let mut builder = Builder::new(Software::CPU_CLOCK);
    builder
        .observe_pid(process.0)
        .exclude_kernel(!kernel)
        .sample_period(1_000_000_000 / HZ)
        .mmap(true)
        .mmap2(true);
    builder
        .sample(SampleFlag::IP | SampleFlag::TID | SampleFlag::REGS_USER | SampleFlag::STACK_USER);
    builder
        .sample_regs_user(registers::MASK)
        .sample_stack_user(STACK_COPY)
        .enabled(true);
    // The kernel maps an inherited event only for one core at a time.
    if let Some(core) = core {
        builder.one_cpu(core).inherit(true);
    }
    loop {
        match builder.build()?.sampled(size) {
            // Locked memory is limited.
            Err(_) if size > SMALLEST_RING => size /= 2,
            ring => return ring,
        }
    }
}

fn explain(error: &io::Error) -> String {
    let setting =
        std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => {
            "it must be 2 or less, the server must run as this user, and a container must allow perf_event_open"
        }
        _ => "this kernel or container may lack perf events",
    };
    format!(
        "the kernel refuses sampling ({error}); kernel.perf_event_paranoid is {}: {advice}",
        setting.trim()
    )
}

impl Sampler {
    /// Starts sampling the backend, and whatever its postmaster forks from now on if `workers`.
    pub fn attach(backend: Process, workers: bool) -> Result<Sampler, String> {
        let mut binaries = Binaries::default();
        let postmaster = backend.parent().filter(|_| workers);
        let inherited = postmaster
            .map(|postmaster| AddressSpace::of(postmaster, &mut binaries))
            .unwrap_or_default();
        let processes = FxHashMap::from_iter([(
            backend,
            Observed::new(AddressSpace::of(backend, &mut binaries)),
        )]);
        let cores = postmaster.map(Process::allowed_cores).unwrap_or_default();
        let size =
            (ALL_RINGS / (cores.len() + 1).next_power_of_two()).clamp(SMALLEST_RING, ALL_RINGS / 2);
        let open_all = |kernel| {
            let for_workers = postmaster.iter().flat_map(|postmaster| {
                cores
                    .iter()
                    .map(|core| open_ring(*postmaster, Some(*core), kernel, size))
            });
            [open_ring(backend, None, kernel, size)]
                .into_iter()
                .chain(for_workers)
                .collect::<io::Result<Vec<_>>>()
                .map(|rings| (rings, kernel))
        };
        let (rings, sees_kernel) = open_all(true)
            .or_else(|_| open_all(false))
            .map_err(|error| explain(&error))?;
        Ok(Sampler {
            rings,
            backend,
            inherited,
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
                    Ok(Record::Sample(sample)) => drop(self.record(&sample)),
                    Ok(Record::Lost(lost)) => self.lost += lost.lost,
                    Ok(Record::Mmap2(map)) => {
                        let path = String::from_utf8_lossy(&map.filename);
                        let mapping = Mapping::new(
                            map.addr..map.addr + map.len,
                            map.pgoff,
                            &path,
                            &mut self.binaries,
                        );
                        let process = self
                            .processes
                            .entry(Process(map.pid as i32))
                            .or_insert_with(|| Observed::new(self.inherited.clone()));
                        process.unwinder.add_module(mapping.module());
                        process.space.0.push(mapping);
                    }
                    _ => {}
                }
            }
        }
        self.rings = rings;
    }

    fn record(&mut self, sample: &Sample) -> Option<()> {
        let (ip, sp, registers) = registers::read(&sample.regs_user()?.regs)?;
        let process = self
            .processes
            .entry(Process(sample.pid()? as i32))
            .or_insert_with(|| Observed::new(self.inherited.clone()));
        let copy = sample.stack_user()?;
        let mut read_word = |address: u64| {
            let word = address
                .checked_sub(sp)
                .and_then(|offset| copy.get(offset as usize..)?.first_chunk());
            word.map(|word| u64::from_ne_bytes(*word)).ok_or(())
        };
        let mut frames =
            process
                .unwinder
                .iter_frames(ip, registers, &mut self.cache, &mut read_word);
        let addresses = std::iter::from_fn(|| frames.next().ok()?)
            .map(|frame| frame.address_for_lookup())
            .take(DEEPEST)
            .collect();
        *process
            .stacks
            .entry(RawStack {
                addresses,
                in_kernel: sample.ip()? > i64::MAX as u64,
            })
            .or_default() += 1;
        Some(())
    }

    /// Adds the samples of the backend, and of the other processes that `is_worker` accepts.
    pub fn finish(mut self, is_worker: impl Fn(Process) -> bool, stacks: &mut Stacks) {
        self.drain();
        for (process, observed) in self
            .processes
            .iter()
            .filter(|(process, _)| **process == self.backend || is_worker(**process))
        {
            let mut names: FxHashMap<u64, String> = FxHashMap::default();
            for (stack, count) in &observed.stacks {
                let mut name_at = |address: &u64| {
                    names
                        .entry(*address)
                        .or_insert_with(|| observed.space.name_at(*address))
                        .clone()
                };
                let mut frames: Vec<String> =
                    stack.addresses.iter().rev().map(&mut name_at).collect();
                frames.extend(stack.in_kernel.then(|| KERNEL.to_string()));
                let root = if *process == self.backend {
                    "statement"
                } else {
                    "parallel worker"
                };
                stacks.add_named(rooted(root, &frames), *count as f64);
            }
        }
    }
}

fn rooted<'a>(root: &'a str, frames: &'a [String]) -> Vec<&'a str> {
    let is = |frame: &String, name: &str| frame.split('.').next() == Some(name);
    let dispatcher = frames
        .iter()
        .rposition(|frame| DISPATCHERS.iter().any(|name| is(frame, name)));
    let start = dispatcher.or_else(|| {
        frames
            .iter()
            .rposition(|frame| is(frame, "PostgresMain") || is(frame, "PostmasterMain"))
    });
    let below = match start {
        // The dispatcher itself stays only where it is the leaf.
        Some(start) => &frames[(start + 1).min(frames.len() - 1)..],
        None => frames,
    };
    // Whether this one is a frame of its own depends on the compiler.
    let below = below
        .iter()
        .enumerate()
        .filter(|(at, frame)| !is(frame, "ProcessUtilitySlow") || at + 1 == below.len());
    [root]
        .into_iter()
        .chain(start.is_none().then_some(TRUNCATED))
        .chain(below.map(|(_, frame)| frame.as_str()))
        .collect()
}
