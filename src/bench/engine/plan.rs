//! Fixes the amount of work before anything is timed, and refuses what cannot finish.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::build::{Task, index_bytes};
use super::warmup::WorkCurve;
use crate::bench::random::unseeded_random;
use crate::config::{EngineVariant, RunConfig};
use crate::engine::layout::COPIES;
use crate::engine::toggle::Toggle;
use crate::error::Result;
use crate::limits;
use crate::measure::{
    AfterTiming, COUNTING_SLOWDOWN, FIRST_LOOK, Grouping, Plan, RunContext, TimeLimit,
    open_ended_seconds,
};
use crate::os::machine::{available_memory, cores, require_memory};
use crate::profile::sample::ENGINE_HZ;
use crate::record::{Clock, Schedule};
use crate::spec::Collect;
use crate::stats::Looks;
use crate::workload::{Dataset, Experiment};

/// Long enough to dwarf the clock, and short enough that the machine's speed holds while every
/// variant has its turn.
const SLICE_SECONDS: f64 = 1e-3;
const SHORTEST_LEG_SECONDS: f64 = 3e-3;
const FEWEST_LEGS: usize = 2 * COPIES;
const MOST_DEFAULT_LEGS: usize = 10 * COPIES;
/// A scan's heap is made anew in every process. This much of it already overflows a core's caches.
const MOST_SCANNED_ROWS: usize = 1_000_000;
const LOCK_STEP_BUDGET_SECONDS: f64 = 16.0;
const SORTS_BUDGET_SECONDS: f64 = 45.0;
/// Each is one block, and an interval from fewer is wide however little they differ.
const FEWEST_SORTED_ROUNDS: usize = 6;
/// What a profile takes, and so what is sampled of a longer build.
pub const PROFILE_SECONDS: f64 = 1.3;
/// The places in a long build at which its profile is sampled.
const PROFILED_LEGS: usize = 12;
const PROCESS_START_SECONDS: f64 = 0.005;
const SAMPLER_BYTES: u64 = 220 << 20;
const QUADRATIC: &str =
    ", because rows in this order make the work quadratic (--order shuffled does not)";

pub struct LegPlan {
    /// What the driver knows of it.
    pub outline: Plan,
    /// The order in which the legs go through the compiled copies.
    pub layouts: Vec<usize>,
    /// The rows of each leg of a round.
    pub legs: Vec<Range<usize>>,
    /// The whole table, in the largest parts that a process holds at a time.
    pub pieces: Vec<Range<usize>>,
    /// The slices of each leg.
    pub slices: usize,
    /// How many run at a time.
    pub processes: usize,
    pub build_seconds: f64,
}

/// How the variants take turns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turns {
    Slices,
    /// A sort pauses where it can, and its leg is a whole build.
    Pauses,
    /// `bulk` uses all cores.
    WholeMachine,
}

impl Turns {
    fn choose(experiment: &Experiment, variants: &[&EngineVariant]) -> Turns {
        if variants
            .iter()
            .any(|variant| variant.toggles.has(Toggle::Bulk))
        {
            Turns::WholeMachine
        } else if matches!(experiment, Experiment::BtreeConcurrently { .. }) {
            Turns::Pauses
        } else {
            Turns::Slices
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Turns::Slices => "variants that take turns every millisecond share the machine's drift",
            Turns::Pauses => "variants that take turns within each sort share the machine's drift",
            Turns::WholeMachine => {
                "bulk uses all cores, so whole builds are compared by the wall clock"
            }
        }
    }

    fn schedule(self) -> Schedule {
        match self {
            Turns::Slices | Turns::Pauses => Schedule::LockStep,
            Turns::WholeMachine => Schedule::InTurn,
        }
    }

    fn clock(self) -> Clock {
        match self {
            Turns::Slices | Turns::Pauses => Clock::Cpu,
            Turns::WholeMachine => Clock::Wall,
        }
    }

    /// How many turns each variant gets in one leg, at the least.
    fn slices(self, leg_seconds: f64) -> usize {
        match self {
            Turns::Slices => ((leg_seconds / SLICE_SECONDS).ceil() as usize).max(2),
            // A single slice would be a whole build. Turns go on for as long as one is paused.
            Turns::Pauses => 2,
            Turns::WholeMachine => 1,
        }
    }

    fn default_rounds(self, round_seconds: f64, fewest_legs: usize) -> usize {
        let within = |seconds: f64| (seconds / round_seconds) as usize;
        match self {
            Turns::Slices => within(LOCK_STEP_BUDGET_SECONDS)
                .min(MOST_DEFAULT_LEGS / fewest_legs)
                .clamp(1, FEWEST_LEGS),
            Turns::Pauses => within(SORTS_BUDGET_SECONDS).clamp(FEWEST_SORTED_ROUNDS, COPIES),
            Turns::WholeMachine => within(LOCK_STEP_BUDGET_SECONDS).clamp(3, COPIES),
        }
    }
}

impl LegPlan {
    /// `dataset` may be a sample that stands for `total` rows.
    pub fn new(
        config: &RunConfig,
        variants: &[&EngineVariant],
        dataset: &Dataset,
        total: usize,
        context: &RunContext,
    ) -> Result<LegPlan> {
        let experiment = &dataset.experiment;
        let turns = Turns::choose(experiment, variants);
        let curve = WorkCurve::new(
            &Task::of(dataset),
            &dataset.rows,
            total,
            variants[0].toggles,
        )?;
        let build_seconds = curve.seconds.max(1e-6);
        let building_seconds = build_seconds * builds_like_the_baseline(variants) as f64;
        let pieces = pieces(experiment, total);
        let fewest_legs = pieces.len();
        let processes = processes(turns, dataset, total, variants.len(), config.collect)?;
        let share_of_each = variants.len() as f64 / processes as f64;
        let budgeted = config.stopping.budget_seconds.map(|budget| {
            let after = after_timing(
                config.collect,
                PROFILE_SECONDS,
                build_seconds,
                share_of_each,
            );
            after.timing_within(budget)
        });
        let open_ended =
            open_ended_seconds(config.stopping.goal).filter(|_| config.rounds.is_none());
        let rounds = match config.rounds {
            Some(rounds) => rounds as usize,
            // Each round then goes through all layouts, since it may be the last.
            None if open_ended.is_some() => 1,
            None => {
                // Starting the legs, and their snapshots, take about as long again.
                let fitting = budgeted.map_or(f64::INFINITY, |seconds| {
                    seconds * processes as f64 / (2.0 * building_seconds)
                });
                let default = turns.default_rounds(building_seconds, fewest_legs);
                default.min(fitting as usize).max(1)
            }
        };

        let mut leg_count = fewest_legs;
        if turns == Turns::Slices && config.collect.intervals {
            let most_legs = (build_seconds / SHORTEST_LEG_SECONDS) as usize;
            leg_count = FEWEST_LEGS.div_ceil(rounds).min(most_legs).max(fewest_legs);
        }
        let legs = match experiment {
            // Every row of a scan costs the same, and no leg may be larger than a piece.
            Experiment::CountScan => equal_parts(total, leg_count),
            _ => equal_legs(&curve, total, leg_count),
        };
        let mut round_seconds = building_seconds + PROCESS_START_SECONDS * legs.len() as f64;
        if legs.len() > 1 && matches!(experiment, Experiment::Spgist(_)) {
            // The snapshots take one more build.
            round_seconds += build_seconds;
        }
        let profile_seconds = if legs.len() > 1 {
            PROFILE_SECONDS
        } else {
            PROFILE_SECONDS.max(build_seconds)
        };
        let round_seconds = round_seconds / processes as f64;
        let mut outline = Plan {
            schedule: turns.schedule(),
            reason: turns.reason().into(),
            clock: turns.clock(),
            looks: Looks::only_after(rounds),
            time_limit: None,
            grouping: Grouping::EngineCopies(COPIES),
            round_seconds,
            after_timing: after_timing(
                config.collect,
                profile_seconds,
                build_seconds,
                share_of_each,
            ),
        };
        if let Some(default) = open_ended {
            let seconds = budgeted.unwrap_or(default);
            let first = FIRST_LOOK.div_ceil(legs.len());
            let last = ((seconds / round_seconds) as usize).clamp(first, limits::RUNS as usize);
            outline.looks = Looks { first, last };
            outline.time_limit = Some(TimeLimit {
                seconds,
                fewest_rounds: 1,
            });
        }
        let remark = if curve.is_quadratic { QUADRATIC } else { "" };
        context.refuse_if_too_long(&outline, remark)?;
        let mut layouts: Vec<usize> = (0..COPIES).collect();
        layouts.shuffle(&mut unseeded_random());
        Ok(LegPlan {
            outline,
            layouts,
            slices: turns.slices(build_seconds / legs.len() as f64),
            legs,
            pieces,
            processes,
            build_seconds,
        })
    }

    /// A sampler takes more memory than the piece of a scan that it watches, and the whole table is
    /// held beside them.
    pub fn profiles_at_once(&self) -> usize {
        if self.pieces.len() > 1 {
            1
        } else {
            self.processes
        }
    }

    /// Into how many slices each of a profile's `ranges` is cut.
    pub fn profile_slices(&self, ranges: usize) -> usize {
        let seconds = self.build_seconds.min(PROFILE_SECONDS) / ranges as f64;
        (seconds / SLICE_SECONDS).ceil() as usize
    }

    /// Legs hold equal work, so the starts of evenly spaced ones stand for a build that is too long
    /// to sample whole. Empty for a short build.
    pub fn profiled_legs(&self) -> Vec<usize> {
        let legs = self.legs.len();
        if self.build_seconds <= PROFILE_SECONDS || legs == 1 {
            return Vec::new();
        }
        let count = PROFILED_LEGS.min(legs);
        (0..count)
            .map(|nth| (2 * nth + 1) * legs / (2 * count))
            .collect()
    }
}

/// Beside inserts, `bulk` takes no time worth counting.
fn builds_like_the_baseline(variants: &[&EngineVariant]) -> usize {
    let is_bulk = |variant: &EngineVariant| variant.toggles.has(Toggle::Bulk);
    variants
        .iter()
        .filter(|variant| is_bulk(variant) == is_bulk(variants[0]))
        .count()
}

/// `times` is how many variants one process sees to.
fn after_timing(
    collect: Collect,
    profile_seconds: f64,
    build_seconds: f64,
    times: f64,
) -> AfterTiming {
    let mut after = AfterTiming::default();
    // The calls are counted in one more pass.
    let counting = build_seconds.min(profile_seconds);
    match collect.samples {
        _ if !collect.profiles => {}
        Some(samples) => {
            let sampling = profile_seconds.max(samples as f64 / ENGINE_HZ as f64);
            after.asked = times * (sampling + counting);
        }
        None => after.profiles = times * (profile_seconds + counting),
    }
    if collect.instructions {
        after.asked += times * build_seconds * COUNTING_SLOWDOWN;
    }
    after
}

/// Only a scan can be cut without a snapshot. The cuts do not depend on the warm-up's times, so that
/// instruction counts repeat.
fn pieces(experiment: &Experiment, total: usize) -> Vec<Range<usize>> {
    let count = match experiment {
        Experiment::CountScan => total.div_ceil(MOST_SCANNED_ROWS).max(1),
        _ => 1,
    };
    equal_parts(total, count)
}

fn equal_parts(total: usize, count: usize) -> Vec<Range<usize>> {
    let part = |nth: usize| nth * total / count..(nth + 1) * total / count;
    (0..count).map(part).collect()
}

/// Equal in forecast time, not in rows.
fn equal_legs(curve: &WorkCurve, total: usize, count: usize) -> Vec<Range<usize>> {
    let mut cuts: Vec<usize> = (0..count)
        .map(|leg| curve.row_at(leg as f64 / count as f64))
        .collect();
    cuts.push(total);
    cuts.dedup();
    cuts.array_windows().map(|[from, to]| *from..*to).collect()
}

/// Two processes at a time if cores and memory allow. More would compete for cache and memory.
fn processes(
    turns: Turns,
    dataset: &Dataset,
    total: usize,
    variants: usize,
    collect: Collect,
) -> Result<usize> {
    let rows = &dataset.rows;
    let for_all_rows = |bytes: usize| (bytes as f64 * total as f64 / rows.len() as f64) as u64;
    let table = for_all_rows(rows.value_bytes() + 14 * rows.len());
    let index = for_all_rows(index_bytes(rows));
    let builds_at_once = if turns == Turns::WholeMachine {
        1
    } else {
        variants as u64
    };
    let (parent, mut child) = match dataset.experiment {
        Experiment::CountScan => (table, 60 * total.min(MOST_SCANNED_ROWS) as u64),
        Experiment::BtreeConcurrently { .. } => {
            (table, table + (40 + 80 * builds_at_once) * total as u64)
        }
        _ => (table + index, table + index * (builds_at_once + 1)),
    };
    if collect.profiles {
        child = child.max(SAMPLER_BYTES);
    }
    require_memory(
        parent + child,
        "this run",
        "lower --rows, or name fewer variants with --opt",
    )?;
    let two_fit = cores() > 1 && parent + 2 * child < available_memory();
    Ok(if two_fit && turns != Turns::WholeMachine {
        2
    } else {
        1
    })
}
