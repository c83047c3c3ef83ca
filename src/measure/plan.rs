//! Plans the timing of whole builds from one warm-up build of each variant.

use super::budget::AfterTiming;
use super::outcome::{Grouping, LayoutSupply, Plan, TimeLimit, Timing, WarmupBuild};
use crate::error::{Result, bad_input};
use crate::limits;
use crate::profile::sample::{ENOUGH_SAMPLES, PROFILED_BUILDS, server_hz_for};
use crate::record::{Clock, Quantity, Schedule};
use crate::spec::{Goal, Spec};
use crate::stats::Looks;

/// How much longer a build takes under Valgrind.
pub const COUNTING_SLOWDOWN: f64 = 40.0;
/// Fewer groups than this can agree by chance.
pub const FIRST_LOOK: usize = 6;
/// With nothing to compare, and on a running server.
pub const MOST_DEFAULT_ROUNDS: usize = 20;

/// How long the timing may go on without a budget, for a goal that may take any number of rounds.
pub fn open_ended_seconds(goal: Goal) -> Option<f64> {
    match goal {
        Goal::Precision(_) => Some(600.0),
        Goal::OnlyLimits => Some(ACROSS_LAYOUTS.seconds),
        _ => None,
    }
}

/// How far the timing goes if nothing else is asked for, and the answer stays unclear.
#[derive(Clone, Copy)]
struct DefaultLength {
    seconds: f64,
    fewest_rounds: usize,
    most_rounds: usize,
}

const WITHOUT_COMPARISON: DefaultLength = DefaultLength {
    seconds: 25.0,
    fewest_rounds: 5,
    most_rounds: MOST_DEFAULT_ROUNDS,
};
const IN_ONE_LAYOUT: DefaultLength = DefaultLength {
    seconds: 40.0,
    fewest_rounds: 5,
    most_rounds: 40,
};
/// A patch's effect varies by several points between layouts, so it takes dozens to find 2%.
const ACROSS_LAYOUTS: DefaultLength = DefaultLength {
    seconds: 300.0,
    fewest_rounds: 12,
    most_rounds: DEFAULT_LOOKS.last,
};
/// Across layouts, for a short build.
pub const DEFAULT_LOOKS: Looks = Looks {
    first: FIRST_LOOK,
    last: 100,
};
/// The fewest that give an interval.
const FEWEST_BUDGETED_ROUNDS: usize = 2;
/// Rounds can be this much quicker than their forecast.
const FORECAST_SLACK: f64 = 1.5;

/// Restarting, connecting and dropping the index.
const OVERHEAD_SECONDS: f64 = 0.1;
/// Copying the database, and dropping the copy.
const WRITES_OVERHEAD_SECONDS: f64 = 0.1;
const RELINK_SECONDS: f64 = 0.1;
/// Linking with debug information, and reading that, beside another variant's build.
const PROFILED_LAYOUT_SECONDS: f64 = 0.3;
/// Counting the exact work on a cut of the table, beside another variant's.
const WORK_SECONDS: f64 = 3.0;
/// Past this ratio one build runs alone for so long that sharing a core skews the result. It
/// must be more than the factor of two by which a busy machine's speed swings between two warm-ups.
const MOST_UNEQUAL_PAIRED: f64 = 3.0;
const MOST_WAITING_SHARE: f64 = 0.15;

/// `spent` is the time that loading and the warm-ups have taken.
pub fn plan_whole_builds(spec: &Spec, warmups: &[&WarmupBuild], spent: f64) -> Result<Plan> {
    let (schedule, reason) = choose_schedule(spec.schedule, warmups)?;
    let in_a_round = |warmup: &&WarmupBuild| seconds_in_a_round(spec, warmup);
    let round_seconds = warmups.iter().map(in_a_round).sum();
    let after_timing = after_timing(spec, warmups);
    let supply = common_supply(warmups);
    let (mut looks, time_limit) = match spec.rounds.or(spec.layouts) {
        Some(rounds) => (Looks::only_after(rounds as usize), None),
        None => {
            let left = spec.stopping.budget_seconds.map(|budget| budget - spent);
            let budgeted = left.map(|left| after_timing.timing_within(left));
            open_length(spec, warmups, round_seconds, budgeted)
        }
    };
    let asked = spec.layouts.or(spec.rounds).map(|asked| asked as usize);
    let layouts = match supply {
        LayoutSupply::One => 1,
        LayoutSupply::Pooled(count) => asked.map_or(count, |asked| asked.min(count)),
        LayoutSupply::Unlimited => asked.unwrap_or(looks.last),
    };
    if asked.is_some() || matches!(supply, LayoutSupply::Pooled(_)) {
        // Each layout gets as many rounds as the others.
        looks = Looks::only_after(looks.last.next_multiple_of(layouts));
    }
    Ok(Plan {
        schedule,
        reason: reason.into(),
        clock: if schedule == Schedule::Paired {
            Clock::Cpu
        } else {
            Clock::Wall
        },
        looks,
        time_limit,
        grouping: if layouts > 1 {
            Grouping::Layouts(layouts)
        } else {
            Grouping::Rounds
        },
        round_seconds,
        after_timing,
    })
}

/// The limits of a timing whose rounds are not given. `budgeted` is its part of the user's budget.
fn open_length(
    spec: &Spec,
    warmups: &[&WarmupBuild],
    round_seconds: f64,
    budgeted: Option<f64>,
) -> (Looks, Option<TimeLimit>) {
    let until = |last: usize| Looks {
        first: FIRST_LOOK.min(last),
        last,
    };
    if let Some(most) = spec.stopping.most_rounds {
        return (until(most as usize), None);
    }
    let supply = common_supply(warmups);
    // A pool's layouts are so few that all are needed.
    let may_end_early = warmups.len() > 1 && !matches!(supply, LayoutSupply::Pooled(_));
    let mut length = match supply {
        _ if !may_end_early => WITHOUT_COMPARISON,
        LayoutSupply::Unlimited => ACROSS_LAYOUTS,
        _ => IN_ONE_LAYOUT,
    };
    if may_end_early && let Some(seconds) = budgeted.or(open_ended_seconds(spec.stopping.goal)) {
        length.most_rounds = limits::RUNS as usize;
        length.seconds = seconds;
    }
    if let Some(seconds) = budgeted {
        length.seconds = seconds;
        length.fewest_rounds = FEWEST_BUDGETED_ROUNDS;
    }
    // On a running server, the user was told that there would be no more than these.
    if warmups.iter().any(|warmup| !warmup.is_own_server) {
        length.most_rounds = MOST_DEFAULT_ROUNDS;
    }
    let rounds_in = |seconds: f64| {
        ((seconds / round_seconds) as usize).clamp(length.fewest_rounds, length.most_rounds)
    };
    let limit = TimeLimit {
        seconds: length.seconds,
        fewest_rounds: length.fewest_rounds,
    };
    if may_end_early {
        (
            until(rounds_in(FORECAST_SLACK * length.seconds)),
            Some(limit),
        )
    } else {
        let looks = Looks::only_after(rounds_in(length.seconds));
        (looks, budgeted.and(Some(limit)))
    }
}

/// The layouts that a run can go through. A variant that has only one repeats it.
fn common_supply(warmups: &[&WarmupBuild]) -> LayoutSupply {
    let supplies = || warmups.iter().map(|warmup| warmup.layouts);
    let pools = supplies().filter_map(|supply| match supply {
        LayoutSupply::Pooled(count) => Some(count),
        _ => None,
    });
    match pools.min() {
        Some(smallest) => LayoutSupply::Pooled(smallest),
        None if supplies().any(|it| it == LayoutSupply::Unlimited) => LayoutSupply::Unlimited,
        None => LayoutSupply::One,
    }
}

fn seconds_in_a_round(spec: &Spec, warmup: &WarmupBuild) -> f64 {
    let relinking = if warmup.layouts == LayoutSupply::Unlimited {
        RELINK_SECONDS
    } else {
        0.0
    };
    let timing = &warmup.timing;
    // One pass warms the caches, and at least one more is timed. The default searches are left out
    // of rounds in which they would take long.
    let mut queries = 0.0;
    if spec.awaited.contains(&Quantity::QueryTime) {
        queries = 2.0 * timing.query_passes.iter().sum::<f64>();
    }
    let writes = timing.writes.iter().chain(&timing.writes_without_index);
    let writes: f64 = writes
        .map(|cost| cost.seconds + WRITES_OVERHEAD_SECONDS)
        .sum();
    timing.wall + queries + writes + OVERHEAD_SECONDS + relinking
}

fn after_timing(spec: &Spec, warmups: &[&WarmupBuild]) -> AfterTiming {
    let collect = spec.collect;
    let mut after = AfterTiming::default();
    for warmup in warmups {
        if collect.instructions {
            if !spec.counts_first() {
                after.asked += 2.0 * COUNTING_SLOWDOWN * warmup.timing.wall;
            }
        } else if collect.profiles && !collect.skips_counts && warmup.is_own_server {
            after.counts += WORK_SECONDS;
        }
        match collect.samples {
            _ if !collect.profiles => {}
            Some(samples) => after.asked += profile_seconds(warmup, samples),
            None => after.profiles += profile_seconds(warmup, ENOUGH_SAMPLES),
        }
    }
    after
}

fn profile_seconds(warmup: &WarmupBuild, samples: u64) -> f64 {
    let cpu = warmup.timing.seconds(Clock::Cpu);
    let for_samples = (samples as f64 / server_hz_for(samples, cpu) as f64).max(warmup.timing.wall);
    let builds = PROFILED_BUILDS as f64;
    match warmup.layouts {
        LayoutSupply::One => for_samples + builds * OVERHEAD_SECONDS,
        _ => for_samples.max(builds * warmup.timing.wall) + builds * PROFILED_LAYOUT_SECONDS,
    }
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

/// Whether a warm-up is worth repeating: it is short, and what it waited for may have been one
/// stall of the machine, which would cost the whole run its pairing.
pub fn may_have_stalled(timing: &Timing) -> bool {
    const LONGEST_REPEATED_SECONDS: f64 = 2.0;
    let is_short = timing.cpu.is_some_and(|cpu| cpu < LONGEST_REPEATED_SECONDS);
    is_short && !has_workers(timing) && waits(timing)
}

/// A machine that loses time to its host is where pairing matters most.
fn waits(timing: &Timing) -> bool {
    let stolen = timing.server.as_ref().map_or(0.0, |usage| usage.stolen);
    let waiting = timing.waiting().map(|waiting| waiting - stolen);
    waiting.is_none_or(|waiting| waiting > MOST_WAITING_SHARE * timing.wall)
}
