//! One sampled process: its ring, its code, and how often each stack was seen in it.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use framehop::{CacheNative, MayAllocateDuringUnwind, Unwinder, UnwinderNative};
use perf_event::data::{Mmap2, Record, Sample};
use rustc_hash::FxHashMap;

use super::address_space::{AddressSpace, Mapped, Mapping};
use super::binary::{BinaryCache, SectionBytes};
use super::registers::Registers;
use super::rings::{Ring, RingPlan};
use super::roots::{KERNEL, ProcessRole, rooted};
use crate::os::process::Process;
use crate::profile::Recording;
use crate::profile::lines::Frame;
use crate::profile::names::clean;

const DEEPEST: usize = 256;

/// The names in some of a process's stacks, by the stack's number.
pub type NamedStacks = FxHashMap<usize, Vec<String>>;
pub type UnwindCache = CacheNative<MayAllocateDuringUnwind>;

#[derive(PartialEq, Eq, Hash)]
struct RawStack {
    /// Leaf first.
    addresses: Vec<u64>,
    in_kernel: bool,
}

struct Tally {
    /// Stacks are numbered as they first appear.
    number: usize,
    samples: u64,
}

/// One sample.
pub struct Seen {
    /// On the monotonic clock.
    pub at: Duration,
    /// The stack's number within its process.
    pub stack: usize,
}

pub struct Followed {
    pub process: Process,
    pub role: ProcessRole,
    plan: RingPlan,
    /// `None` once it is closed.
    ring: Option<Ring>,
    /// Its CPU time while the ring was open. Known once that is closed.
    pub seconds: f64,
    binaries: BinaryCache,
    space: AddressSpace,
    unwinder: UnwinderNative<SectionBytes, MayAllocateDuringUnwind>,
    stacks: FxHashMap<RawStack, Tally>,
    lost: u64,
}

impl Followed {
    pub fn start(
        process: Process,
        role: ProcessRole,
        plan: RingPlan,
        binaries: &BinaryCache,
    ) -> io::Result<Followed> {
        // The ring comes first, so that no library is loaded unseen in between.
        let ring = plan.open(process, role)?;
        let mut followed = Followed {
            process,
            role,
            plan,
            ring: Some(ring),
            seconds: 0.0,
            binaries: binaries.clone(),
            space: AddressSpace::default(),
            unwinder: UnwinderNative::new(),
            stacks: FxHashMap::default(),
            lost: 0,
        };
        // Most helpers sleep through a build, and all outlive it, so theirs can wait for a sample.
        if role != ProcessRole::Helper {
            followed.read_address_space();
        }
        Ok(followed)
    }

    fn read_address_space(&mut self) {
        self.space = AddressSpace::of(self.process, &self.binaries);
        for mapping in &self.space.mappings {
            self.unwinder.add_module(mapping.module());
        }
    }

    pub fn is_open(&self) -> bool {
        self.ring.is_some()
    }

    pub fn drain(&mut self, cache: &mut UnwindCache, mut keep: impl FnMut(Seen)) {
        let Some(mut ring) = self.ring.take() else {
            return;
        };
        while let Some(record) = ring.next_record() {
            match record.parse_record() {
                Ok(Record::Sample(sample)) => {
                    if let Some(seen) = self.add_sample(&sample, cache) {
                        keep(seen);
                    }
                }
                Ok(Record::Mmap2(map)) => self.add_mapping(&map),
                Ok(Record::Lost(lost)) => self.lost += lost.lost,
                _ => {}
            }
        }
        self.ring = Some(ring);
    }

    /// Frees the ring's memory. Its event still knows the CPU time of a process that has ended.
    pub fn close(&mut self) {
        if let Some(mut ring) = self.ring.take() {
            self.seconds = Duration::from_nanos(ring.read().unwrap_or(0)).as_secs_f64();
        }
    }

    /// Follows a library that is loaded during the build.
    fn add_mapping(&mut self, map: &Mmap2) {
        let mapped = Mapped {
            range: map.addr..map.addr + map.len,
            file_offset: map.pgoff,
            path: Path::new(OsStr::from_bytes(&map.filename)),
        };
        let mapping = Mapping::new(self.process, &mapped, &self.binaries);
        self.unwinder.add_module(mapping.module());
        self.space.mappings.push(mapping);
    }

    /// `None` for a process that is ending, which has no registers or stack of its own any more.
    fn add_sample(&mut self, sample: &Sample, cache: &mut UnwindCache) -> Option<Seen> {
        let registers = Registers::of_sample(&sample.regs_user()?.regs)?;
        let copy = sample.stack_user()?;
        if self.role == ProcessRole::Helper && self.stacks.is_empty() {
            self.read_address_space();
        }
        let mut read_word = |address: u64| {
            let offset = address.checked_sub(registers.stack).ok_or(())?;
            let word = copy.get(offset as usize..).and_then(<[u8]>::first_chunk);
            word.map(|word| u64::from_ne_bytes(*word)).ok_or(())
        };
        let mut frames = self.unwinder.iter_frames(
            registers.instruction,
            registers.for_unwinder,
            cache,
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
        let number = self.stacks.len();
        let tally = self.stacks.entry(stack);
        let tally = tally.or_insert(Tally { number, samples: 0 });
        tally.samples += 1;
        Some(Seen {
            at: Duration::from_nanos(sample.time()?),
            stack: tally.number,
        })
    }

    /// Adds its samples once it is closed. Fills in the stacks that are `wanted`.
    pub fn add_to(&self, recording: &mut Recording, wanted: &mut NamedStacks) {
        let mut known: FxHashMap<u64, Frame> = FxHashMap::default();
        for (stack, tally) in &self.stacks {
            let frame = |address: &u64| {
                let frame = known.entry(*address);
                frame
                    .or_insert_with(|| self.space.frame_at(*address))
                    .clone()
            };
            let mut frames: Vec<Frame> = stack.addresses.iter().rev().map(frame).collect();
            if stack.in_kernel {
                frames.push(Frame::named(KERNEL));
            }
            let frames = rooted(self.role, frames);
            recording.add(&frames, tally.samples as f64);
            if let Some(names) = wanted.get_mut(&tally.number) {
                names.extend(frames.iter().map(|frame| clean(&frame.name)));
            }
        }
        let replaced = known
            .keys()
            .filter_map(|at| self.space.replaced_file_at(*at));
        recording.replaced.extend(replaced.cloned());
        if !self.plan.with_kernel {
            // Left out, the kernel's time would be spread over all other functions.
            let taken: u64 = self.stacks.values().map(|tally| tally.samples).sum();
            let missing = self.seconds * self.plan.hz as f64 - (taken + self.lost) as f64;
            // The lost samples thin the others out, so these must be thinned alike.
            let kept_share = (taken + 1) as f64 / (taken + self.lost + 1) as f64;
            let samples = (missing * kept_share).round().max(0.0);
            recording
                .stacks
                .add_named([self.role.root(), KERNEL], samples);
            recording.infers_kernel = true;
        }
        recording.lost += self.lost;
        recording.seconds += self.seconds;
    }
}
