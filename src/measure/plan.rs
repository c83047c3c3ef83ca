//! Plans the timing of whole builds from one warm-up build of each variant.

use super::outcome::{Grouping, LayoutSupply, Plan, Timing, WarmupBuild};
use crate::error::{Result, bad_input};
use crate::profile::sample::{ENOUGH_SAMPLES, SERVER_HZ};
use crate::record::{Clock, Schedule};
use crate::spec::Spec;

/// How much longer a build takes under Valgrind.
pub const COUNTING_SLOWDOWN: f64 = 40.0;
pub const MOST_DEFAULT_ROUNDS: usize = 20;
const FEWEST_DEFAULT_ROUNDS: usize = 5;
const ROUNDS_BUDGET_SECONDS: f64 = 25.0;
/// A patch's effect varies by several points between layouts, so it takes dozens to find 3%.
const MOST_DEFAULT_LAYOUTS: usize = 64;
const FEWEST_DEFAULT_LAYOUTS: usize = 12;
const LAYOUTS_BUDGET_SECONDS: f64 = 300.0;
/// Restarting, connecting and dropping the index.
const OVERHEAD_SECONDS: f64 = 0.15;
/// Copying the database, and dropping the copy.
const WRITES_OVERHEAD_SECONDS: f64 = 0.1;
/// Within a budget of the user's.
const FEWEST_BUDGETED_ROUNDS: usize = 3;
const FEWEST_BUDGETED_LAYOUTS: usize = 6;
const MOST_BUDGETED_ROUNDS: usize = 200;
const RELINK_SECONDS: f64 = 0.5;
/// Counting the exact work on a cut of the table.
const WORK_SECONDS: f64 = 6.0;
/// Past this ratio one build runs alone for so long that sharing a core skews the result. It
/// must be more than the factor of two by which a busy machine's speed swings between two warm-ups.
const MOST_UNEQUAL_PAIRED: f64 = 3.0;
const MOST_WAITING_SHARE: f64 = 0.15;

/// `spent` is the time that loading and the warm-ups have taken.
pub fn plan_whole_builds(spec: &Spec, warmups: &[&WarmupBuild], spent: f64) -> Result<Plan> {
    let (schedule, reason) = choose_schedule(spec.schedule, warmups)?;
    let round_seconds = warmups.iter().copied().map(seconds_in_a_round).sum();
    // On a running server, the user was told that there would be no more than by default.
    let most_rounds = if warmups.iter().all(|warmup| warmup.is_own_server) {
        MOST_BUDGETED_ROUNDS
    } else {
        MOST_DEFAULT_ROUNDS
    };
    let budgeted_rounds = spec.budget_seconds.map(|budget| {
        let left = budget - spent - seconds_after_timing(spec, warmups);
        ((left / round_seconds) as usize).clamp(FEWEST_BUDGETED_ROUNDS, most_rounds)
    });
    let layouts = choose_layouts(spec, warmups, round_seconds, budgeted_rounds);
    let wanted_rounds = match spec.rounds {
        Some(rounds) => rounds as usize,
        None => budgeted_rounds.unwrap_or(default_rounds(round_seconds)),
    };
    // Each layout gets as many rounds as the others.
    let rounds = wanted_rounds.next_multiple_of(layouts);
    Ok(Plan {
        schedule,
        reason: reason.into(),
        clock: if schedule == Schedule::Paired {
            Clock::Cpu
        } else {
            Clock::Wall
        },
        rounds,
        grouping: if layouts > 1 {
            Grouping::Layouts(layouts)
        } else {
            Grouping::Rounds
        },
        round_seconds,
        total_seconds: rounds as f64 * round_seconds + seconds_after_timing(spec, warmups),
    })
}

fn seconds_in_a_round(warmup: &WarmupBuild) -> f64 {
    let relinking = if warmup.layouts == LayoutSupply::Unlimited {
        RELINK_SECONDS
    } else {
        0.0
    };
    let timing = &warmup.timing;
    // One pass warms the caches, and at least one more is timed.
    let queries = 2.0 * timing.query_passes.iter().sum::<f64>();
    let writes = timing.writes.iter().chain(&timing.writes_without_index);
    let writes: f64 = writes
        .map(|cost| cost.seconds + WRITES_OVERHEAD_SECONDS)
        .sum();
    timing.wall + queries + writes + OVERHEAD_SECONDS + relinking
}

fn seconds_after_timing(spec: &Spec, warmups: &[&WarmupBuild]) -> f64 {
    let mut seconds = 0.0;
    for warmup in warmups {
        if spec.collect.profiles {
            let samples = spec.collect.samples.unwrap_or(ENOUGH_SAMPLES);
            seconds += warmup.timing.wall.max(samples as f64 / SERVER_HZ as f64);
            if warmup.is_own_server && !spec.collect.instructions {
                seconds += WORK_SECONDS;
            }
        }
        if spec.collect.instructions {
            seconds += 2.0 * COUNTING_SLOWDOWN * warmup.timing.wall;
        }
    }
    seconds
}

fn default_rounds(round_seconds: f64) -> usize {
    let affordable = (ROUNDS_BUDGET_SECONDS / round_seconds) as usize;
    affordable.clamp(FEWEST_DEFAULT_ROUNDS, MOST_DEFAULT_ROUNDS)
}

fn choose_layouts(
    spec: &Spec,
    warmups: &[&WarmupBuild],
    round_seconds: f64,
    budgeted_rounds: Option<usize>,
) -> usize {
    let supply = |warmup: &&WarmupBuild| match warmup.layouts {
        LayoutSupply::One => None,
        LayoutSupply::Pooled(count) => Some(count),
        LayoutSupply::Unlimited => Some(usize::MAX),
    };
    let Some(available) = warmups.iter().filter_map(supply).min() else {
        return 1;
    };
    let wanted = match spec.layouts.or(spec.rounds) {
        Some(asked) => asked as usize,
        None if available < usize::MAX => available,
        None if let Some(rounds) = budgeted_rounds => rounds.max(FEWEST_BUDGETED_LAYOUTS),
        // With nothing to compare, there is no small effect to find.
        None if warmups.len() == 1 => default_rounds(round_seconds),
        None => {
            let affordable = (LAYOUTS_BUDGET_SECONDS / round_seconds) as usize;
            affordable.clamp(FEWEST_DEFAULT_LAYOUTS, MOST_DEFAULT_LAYOUTS)
        }
    };
    wanted.min(available)
}

fn choose_schedule(
    wanted: Option<Schedule>,
    warmups: &[&WarmupBuild],
) -> Result<(Schedule, &'static str)> {
    let has_cpu_times = warmups.iter().all(|warmup| warmup.timing.cpu.is_some());
    if wanted == Some(Schedule::Paired) && !has_cpu_times {
        return Err(bad_input!(
            "--schedule paired compares CPU time, which needs servers on this machine; use in-turn"
        ));
    }
    if let Some(schedule) = wanted {
        return Ok((schedule, "chosen with --schedule"));
    }
    Ok(match reason_against_pairing(warmups) {
        Some(reason) => (Schedule::InTurn, reason),
        None => (
            Schedule::Paired,
            "the builds are single-process, CPU-bound and of like length, \
             so sharing one core cancels drift",
        ),
    })
}

fn reason_against_pairing(warmups: &[&WarmupBuild]) -> Option<&'static str> {
    let timings = || warmups.iter().map(|warmup| &warmup.timing);
    // On a busy machine, wall time says more about the queue for a core than about the build.
    let lengths = || timings().map(|timing| timing.seconds(Clock::Cpu));
    let longest = lengths().fold(0.0, f64::max);
    let shortest = lengths().fold(f64::MAX, f64::min);
    if warmups.len() == 1 {
        Some("there is only one variant")
    } else if warmups.iter().any(|warmup| !warmup.is_own_server) {
        Some("a running server's backends are not ours to move to one core")
    } else if timings().any(has_workers) {
        Some("the build uses parallel workers")
    } else if timings().any(waits) {
        Some("the build waits for I/O or locks, which CPU time would miss")
    } else if longest > MOST_UNEQUAL_PAIRED * shortest {
        Some("the builds are very unequal in length")
    } else {
        None
    }
}

fn has_workers(timing: &Timing) -> bool {
    timing
        .server
        .as_ref()
        .is_some_and(|usage| usage.workers.started > 0)
}

/// A machine that loses time to its host is where pairing matters most.
fn waits(timing: &Timing) -> bool {
    let stolen = timing.server.as_ref().map_or(0.0, |usage| usage.stolen);
    let waiting = timing.waiting().map(|waiting| waiting - stolen);
    waiting.is_none_or(|waiting| waiting > MOST_WAITING_SHARE * timing.wall)
}
