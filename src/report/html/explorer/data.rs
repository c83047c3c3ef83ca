//! Profiles packed for the page. `profiles.js` unpacks them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::profile::names::{libc_routine, match_key};
use crate::profile::work::{CallGraph, Work};
use crate::profile::{FrameId, Profile, Stacks};
use crate::record::LoadedRun;
use crate::report::{answer, summary};

/// Calls with less of the instructions are left to `--callers`, which keeps the page small.
const SMALLEST_CALL_SHARE: f64 = 1e-5;

/// A place in the list of names.
type Frame = u32;

#[derive(Serialize)]
pub struct ExplorerData<'a> {
    names: Vec<&'a str>,
    /// Groups of names that `compare` may take for one function.
    spellings: Vec<Vec<Frame>>,
    /// The name that counts give to each of the C library's versions of a routine.
    routines: Vec<[&'a str; 2]>,
    profiles: Vec<PackedProfile>,
    /// The graph is first drawn by time, even if there are instructions.
    pub prefers_time: bool,
    /// The two profiles that are shown at first.
    first: usize,
    second: usize,
    verdicts: Vec<PairVerdict<'a>>,
}

/// What a run's timing says about two of its variants.
#[derive(Serialize)]
struct PairVerdict<'a> {
    against: &'a str,
    variant: &'a str,
    sentence: String,
}

#[derive(Serialize)]
struct PackedProfile {
    /// No other profile has it, since the address names a profile by its title.
    title: String,
    seconds: Option<f64>,
    samples: Option<u64>,
    caveat: Option<String>,
    /// A table has none.
    stacks: Option<Vec<StackRow>>,
    functions: Vec<FunctionRow>,
    /// Its shares are of instructions.
    is_counted: bool,
    /// `None` without counts.
    work: Option<PackedWork>,
}

#[derive(Serialize)]
struct PackedWork {
    rows: u64,
    /// These two are `None` where only calls were counted.
    instructions: Option<u64>,
    stacks: Option<Vec<StackRow>>,
    calls: Vec<CallRow>,
}

/// The caller, the callee, the calls and their instructions, and the percentage of the samples.
#[derive(Serialize)]
struct CallRow(Frame, Frame, u64, u64, f32);

/// How many outer frames a stack shares with the one before it, its further frames, and its
/// percentage. Rows are arrays, which keeps the page small.
#[derive(Serialize)]
struct StackRow(usize, Box<[Frame]>, f32);

/// The frame, its own percentage, its total one, and the standard error between layouts.
#[derive(Serialize)]
struct FunctionRow(Frame, f64, Option<f32>, f64);

impl<'a> ExplorerData<'a> {
    pub fn of_run(opened: &'a LoadedRun) -> ExplorerData<'a> {
        let LoadedRun { run, profiles, .. } = opened;
        let mut data = ExplorerData::of_profiles(&Vec::from_iter(profiles));
        for (packed, profile) in data.profiles.iter_mut().zip(profiles) {
            let caveat = summary::partial_profile(run, profile);
            packed.caveat = caveat.map(|caveat| format!("Note: {caveat}."));
        }
        let shown = summary::shown_profiles(opened);
        let place = |shown: Option<&&Profile>| {
            let title = &shown?.title;
            profiles.iter().position(|found| found.title == *title)
        };
        data.first = place(shown.first()).unwrap_or(0);
        data.second = place(shown.last()).unwrap_or(0);
        let timed = run
            .variants
            .iter()
            .filter_map(|v| run.time_comparison(&v.name));
        for comparison in timed.chain(&run.steps) {
            data.verdicts.push(PairVerdict {
                against: &comparison.against,
                variant: &comparison.variant,
                sentence: answer::of_comparison(run, comparison),
            });
        }
        data
    }

    pub fn of_profiles(profiles: &[&'a Profile]) -> ExplorerData<'a> {
        let mut names = Names::default();
        let mut packed: Vec<PackedProfile> = Vec::new();
        for profile in profiles {
            let mut one = names.pack(profile);
            while packed.iter().any(|other| other.title == one.title) {
                one.title += &format!(" ({})", packed.len() + 1);
            }
            packed.push(one);
        }
        ExplorerData {
            spellings: names.spellings(),
            routines: names.routines(),
            names: names.in_order,
            prefers_time: false,
            profiles: packed,
            first: 0,
            second: usize::from(profiles.len() > 1),
            verdicts: Vec::new(),
        }
    }
}

#[derive(Default)]
struct Names<'a> {
    in_order: Vec<&'a str>,
    frames: FxHashMap<&'a str, Frame>,
}

impl<'a> Names<'a> {
    fn frame(&mut self, name: &'a str) -> Frame {
        *self.frames.entry(name).or_insert_with(|| {
            self.in_order.push(name);
            self.in_order.len() as Frame - 1
        })
    }

    fn pack(&mut self, profile: &'a Profile) -> PackedProfile {
        let mut functions = Vec::new();
        for row in &profile.functions {
            let total = row.total_percent.map(|percent| percent as f32);
            functions.push(FunctionRow(
                self.frame(&row.symbol),
                row.self_percent,
                total,
                *profile.layout_errors.get(&row.symbol).unwrap_or(&0.0),
            ));
        }
        PackedProfile {
            title: profile.title.clone(),
            seconds: profile.seconds,
            samples: profile.samples,
            caveat: None,
            stacks: profile.stacks.as_ref().map(|stacks| self.rows(stacks)),
            functions,
            is_counted: profile.is_counted,
            work: profile
                .work
                .as_ref()
                .map(|work| self.pack_work(work, profile)),
        }
    }

    fn pack_work(&mut self, work: &'a Work, profile: &'a Profile) -> PackedWork {
        let smallest = SMALLEST_CALL_SHARE * work.instructions().unwrap_or(0) as f64;
        let mut calls = Vec::new();
        for (caller, node) in CallGraph::of(profile).nodes {
            for (callee, edge) in node.callees {
                if edge.percent > 0.0 || edge.instructions as f64 >= smallest {
                    let [caller, callee] = [caller, callee].map(|name| self.frame(name));
                    calls.push(CallRow(
                        caller,
                        callee,
                        edge.calls,
                        edge.instructions,
                        edge.percent as f32,
                    ));
                }
            }
        }
        PackedWork {
            rows: work.rows,
            instructions: work.instructions(),
            stacks: work.stacks.as_ref().map(|stacks| self.rows(stacks)),
            calls,
        }
    }

    fn routines(&self) -> Vec<[&'a str; 2]> {
        let pairs = self.in_order.iter().map(|name| [*name, libc_routine(name)]);
        pairs.filter(|[name, routine]| name != routine).collect()
    }

    fn rows(&mut self, stacks: &'a Stacks) -> Vec<StackRow> {
        let percent_per_weight = 100.0 / stacks.total();
        let mut rows = Vec::with_capacity(stacks.distinct());
        let mut sorted: Vec<_> = stacks.iter().collect();
        sorted.sort_unstable_by_key(|(frames, _)| *frames);
        let mut previous: &[FrameId] = &[];
        for (frames, weight) in sorted {
            let pairs = frames.iter().zip(previous);
            let shared = pairs.take_while(|(frame, other)| frame == other).count();
            let further = frames[shared..]
                .iter()
                .map(|id| self.frame(stacks.name(*id)));
            let percent = (weight * percent_per_weight) as f32;
            rows.push(StackRow(shared, further.collect(), percent));
            previous = frames;
        }
        rows
    }

    fn spellings(&self) -> Vec<Vec<Frame>> {
        let mut by_key: BTreeMap<String, Vec<Frame>> = BTreeMap::new();
        for (frame, name) in (0..).zip(&self.in_order) {
            by_key.entry(match_key(name)).or_default().push(frame);
        }
        let groups = by_key.into_values();
        groups.filter(|group| group.len() > 1).collect()
    }
}
