//! Fixes the amount of work before anything is timed, and refuses what cannot finish.

use std::ops::Range;

use super::build::{Task, index_bytes};
use super::pilot::Forecast;
use super::variants::EngineVariant;
use crate::engine::layout::COPIES;
use crate::engine::rows::Rows;
use crate::engine::toggle::Toggle;
use crate::error::Result;
use crate::measure::{Options, callgrind};
use crate::os::machine::{available_memory, cores, require_memory};
use crate::record::{Metric, Schedule};
use crate::workload::Experiment;

/// Long enough to dwarf the clock, short enough that the machine's speed holds for a turn of all variants.
const SLICE_SECONDS: f64 = 1e-3;
const SHORTEST_LEG_SECONDS: f64 = 3e-3;
const FEWEST_LEGS: usize = 2 * COPIES;
const MOST_DEFAULT_LEGS: usize = 10 * COPIES;
/// A scan's heap is made anew in every leg.
const MOST_SCANNED_ROWS_A_LEG: usize = 1_000_000;
const LOCK_STEP_BUDGET_SECONDS: f64 = 16.0;
const IN_TURN_BUDGET_SECONDS: f64 = 45.0;
/// What a profile takes, and so what is sampled of a longer build.
pub const PROFILE_SECONDS: f64 = 1.3;
const PROCESS_START_SECONDS: f64 = 0.005;
const SAMPLER_BYTES: u64 = 130 << 20;

pub struct Plan {
    pub schedule: Schedule,
    pub reason: &'static str,
    pub metric: Metric,
    pub rounds: usize,
    /// The rows of each leg of a round.
    pub legs: Vec<Range<usize>>,
    pub slices: usize,
    /// Processes at a time.
    pub workers: usize,
    pub build_seconds: f64,
    pub leg_seconds: f64,
    pub profile_seconds: f64,
    /// Summed over workers.
    pub total_seconds: f64,
}

impl Plan {
    /// `rows` may be a sample that stands for `total` rows.
    pub fn new(
        task: &Task,
        rows: &Rows,
        total: usize,
        variants: &[EngineVariant],
        options: Options,
    ) -> Result<Plan> {
        let has_bulk = variants
            .iter()
            .any(|variant| variant.toggles.has(Toggle::Bulk));
        let (schedule, metric, reason) = choose_schedule(task, has_bulk);
        let forecast = Forecast::new(task, rows, total, variants[0].toggles)?;
        let build_seconds = forecast.seconds.max(1e-6);
        let all_bulk = variants[0].toggles.has(Toggle::Bulk);
        let round_seconds = build_seconds
            * variants
                .iter()
                .filter(|variant| all_bulk || !variant.toggles.has(Toggle::Bulk))
                .count() as f64;

        let needed_legs = if matches!(task.experiment, Experiment::CountScan) {
            total.div_ceil(MOST_SCANNED_ROWS_A_LEG)
        } else {
            1
        };
        let rounds = options.runs.map_or_else(
            || default_rounds(schedule, has_bulk, round_seconds, needed_legs),
            |runs| runs as usize,
        );
        let wanted_legs = if options.times_only {
            1
        } else {
            FEWEST_LEGS
                .div_ceil(rounds)
                .min((build_seconds / SHORTEST_LEG_SECONDS) as usize)
        };
        let legs = equal_legs(
            &forecast,
            total,
            if schedule == Schedule::LockStep {
                wanted_legs.max(needed_legs)
            } else {
                1
            },
        );
        let slices = (build_seconds / legs.len() as f64 / SLICE_SECONDS)
            .ceil()
            .max(2.0) as usize;

        let workers = workers(
            task,
            rows,
            total,
            if schedule == Schedule::LockStep {
                variants.len()
            } else {
                1
            },
            options,
        )?;
        let workers = if has_bulk { 1 } else { workers };
        let snapshots = if legs.len() > 1 && matches!(task.experiment, Experiment::Spgist(_)) {
            build_seconds
        } else {
            0.0
        };
        let leg_seconds = (round_seconds + snapshots) / legs.len() as f64 + PROCESS_START_SECONDS;
        let profile_seconds = if legs.len() > 1 {
            PROFILE_SECONDS
        } else {
            PROFILE_SECONDS.max(build_seconds)
        };
        let extras = f64::from(options.profile) * profile_seconds
            + f64::from(options.count_instructions) * build_seconds * callgrind::SLOWDOWN;
        let total_seconds =
            leg_seconds * (rounds * legs.len()) as f64 + extras * variants.len() as f64;
        let why =
            ", because rows in this order make the work quadratic (--order shuffled does not)";
        options.check_duration(
            total_seconds / workers as f64,
            if forecast.is_quadratic { why } else { "" },
        )?;
        Ok(Plan {
            schedule,
            reason,
            metric,
            rounds,
            legs,
            slices: if schedule == Schedule::LockStep {
                slices
            } else {
                1
            },
            workers,
            build_seconds,
            leg_seconds,
            profile_seconds,
            total_seconds,
        })
    }
}

fn choose_schedule(task: &Task, has_bulk: bool) -> (Schedule, Metric, &'static str) {
    match task.experiment {
        _ if has_bulk => (
            Schedule::InTurn,
            Metric::Wall,
            "bulk uses all cores, so whole builds are compared by the wall clock",
        ),
        Experiment::BtreeConcurrently { .. } => (
            Schedule::InTurn,
            Metric::Cpu,
            "a sort cannot be cut into slices",
        ),
        _ => (
            Schedule::LockStep,
            Metric::Cpu,
            "variants that take turns every millisecond share the machine's drift",
        ),
    }
}

fn default_rounds(
    schedule: Schedule,
    has_bulk: bool,
    round_seconds: f64,
    needed_legs: usize,
) -> usize {
    let within = |budget: f64| (budget / round_seconds) as usize;
    match schedule {
        Schedule::LockStep => within(LOCK_STEP_BUDGET_SECONDS)
            .min(MOST_DEFAULT_LEGS / needed_legs)
            .clamp(1, FEWEST_LEGS),
        _ if has_bulk => within(LOCK_STEP_BUDGET_SECONDS).clamp(3, COPIES),
        _ => within(IN_TURN_BUDGET_SECONDS).clamp(4, COPIES),
    }
}

/// Equal in forecast time, not in rows.
fn equal_legs(forecast: &Forecast, total: usize, count: usize) -> Vec<Range<usize>> {
    let mut cuts: Vec<usize> = (0..count)
        .map(|leg| forecast.row_at(leg as f64 / count as f64))
        .chain([total])
        .collect();
    cuts.dedup();
    cuts.array_windows().map(|[from, to]| *from..*to).collect()
}

/// Two processes at a time if cores and memory allow. More would compete for cache and memory.
fn workers(
    task: &Task,
    rows: &Rows,
    total: usize,
    builds_at_once: usize,
    options: Options,
) -> Result<usize> {
    let for_all = |bytes: usize| (bytes as f64 * total as f64 / rows.len() as f64) as u64;
    let (table, index) = (
        for_all(rows.value_bytes() + 14 * rows.len()),
        for_all(index_bytes(rows)),
    );
    let (parent, worker) = match task.experiment {
        Experiment::CountScan => (table, 60 * total.min(2 * MOST_SCANNED_ROWS_A_LEG) as u64),
        Experiment::BtreeConcurrently { .. } => (table, table + 140 * total as u64),
        _ => (table + index, table + index * (builds_at_once as u64 + 1)),
    };
    let worker = worker.max(u64::from(options.profile) * SAMPLER_BYTES);
    require_memory(
        parent + worker,
        "this run",
        "lower --rows, or name fewer variants with --opt",
    )?;
    Ok(if cores() > 1 && parent + 2 * worker < available_memory() {
        2
    } else {
        1
    })
}
