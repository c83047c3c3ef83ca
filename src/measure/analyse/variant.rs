//! One variant's builds, boiled down to its entry in the record.

use super::{profiles, timeline, work};
use crate::measure::outcome::{
    Facts, ListedBuild, Outcome, ServerUsage, Timing, VariantOutcome, WriteCost,
};
use crate::record::{Clock, Phase, Queries, ScriptBuild, Source, Variant, Workers, Writes};
use crate::spec::VariantSpec;
use crate::stats::median;
use crate::units;

const SHORTEST_BUILD_FOR_PHASES: f64 = 0.2;

pub fn summarise(spec: &VariantSpec, outcome: &Outcome, at: usize, clock: Clock) -> Variant {
    let measured = &outcome.variants[at];
    let facts = &measured.facts;
    let warmup = measured.warmup.as_ref().map(|warmup| &warmup.timing);
    let timed: Vec<&Timing> = outcome.timings(at).collect();
    // Builds that share a core say little about wall time, phases and WAL; the warm-up does.
    let alone = match warmup {
        Some(warmup) if clock == Clock::Cpu || timed.is_empty() => vec![warmup],
        _ => timed.clone(),
    };
    let samples = per_round(outcome, at, |timing| Some(timing.seconds(clock)));
    let seconds = typical(samples.clone());
    let warmup_notices = warmup
        .iter()
        .flat_map(|warmup| &warmup.server)
        .flat_map(|usage| &usage.notices);
    let memory = timed
        .iter()
        .filter_map(|build| build.server.as_ref()?.memory);
    let peak_memory: Vec<u64> = memory.map(|memory| memory.total_bytes()).collect();
    let timeline = facts.timeline.as_ref();
    let timeline = timeline.and_then(|timeline| timeline::summary(&spec.name, timeline));
    Variant {
        name: spec.name.clone(),
        role: spec.role,
        toggles: spec.toggles.clone(),
        toggle_effects: spec.toggle_effects.clone(),
        statement: spec.statement.clone(),
        error: measured.error.as_ref().map(ToString::to_string),
        seconds,
        samples,
        wall_seconds: match seconds {
            Some(seconds) if clock == Clock::Wall => Some(seconds),
            _ => warmup.map(|warmup| warmup.wall),
        },
        cpu_seconds: typical(per_round(outcome, at, |timing| timing.cpu)),
        builds: builds(facts, &timed, seconds, clock),
        counters: facts.counters.clone(),
        phases: seconds
            .map(|seconds| phases(&alone, seconds))
            .unwrap_or_default(),
        concurrent_over_plain: typical(alone.iter().copied().filter_map(over_plain).collect()),
        instructions: measured.instructions.map(|instructions| instructions.count),
        instructions_spread: measured
            .instructions
            .map(|instructions| instructions.spread)
            .filter(|spread| *spread > 0.0),
        index: facts.index.clone(),
        queries: facts
            .queries
            .as_ref()
            .map(|checked| queries(checked, &timed)),
        writes: writes(&timed),
        profile: profiles::summary(&spec.name, measured),
        work: measured.work().map(|work| work::summary(&spec.name, work)),
        leads: None,
        peak_memory_bytes: typical_count(peak_memory.iter().copied()),
        rebuilt_peak_memory_bytes: peak_memory,
        shared_memory_bytes: typical_bytes(&timed, |usage| Some(usage.memory?.shared_bytes)),
        wal_bytes: typical_bytes(&alone, |usage| usage.wal_bytes),
        temp_bytes: typical_bytes(&alone, |usage| Some(usage.temp_bytes)),
        workers: most_workers(outcome.all_builds(at)),
        waits: timeline.as_ref().map(|it| it.leader.waits.clone()),
        timeline,
        notices: facts
            .notices
            .iter()
            .chain(warmup_notices)
            .cloned()
            .collect(),
        server: facts.server.clone(),
        source: facts.source.clone().map(|source| Source {
            layouts: facts.code.layouts as u32,
            ..source
        }),
    }
}

fn builds(facts: &Facts, timed: &[&Timing], total: Option<f64>, clock: Clock) -> Vec<ScriptBuild> {
    let listed = |it: &ListedBuild| ScriptBuild {
        index: it.index.clone(),
        rows: it.rows,
        seconds: it.seconds,
        is_measured: it.is_measured,
        comparison: None,
    };
    let mut all = Vec::from_iter(facts.builds.iter().map(listed));
    let mut measured = Vec::from_iter(all.iter_mut().filter(|it| it.is_measured));
    if timed
        .first()
        .is_some_and(|it| it.steps.len() == measured.len())
    {
        for (step, build) in measured.iter_mut().enumerate() {
            build.seconds = median(timed.iter().map(|it| it.steps[step].seconds(clock)));
        }
    }
    let sum: f64 = measured.iter().map(|it| it.seconds).sum();
    if let Some(total) = total.filter(|_| sum > 0.0) {
        measured.iter_mut().for_each(|it| it.seconds *= total / sum);
    }
    all
}

fn queries(checked: &Queries, timed: &[&Timing]) -> Queries {
    let of_round = |timing: &&Timing| typical(timing.query_passes.clone());
    let recalls = &checked.rebuilt_recall;
    let total: Option<f64> = recalls.iter().copied().reduce(|a, b| a + b);
    Queries {
        seconds: typical(timed.iter().filter_map(of_round).collect()),
        recall: total.map(|total| total / recalls.len() as f64),
        ..checked.clone()
    }
}

fn writes(timed: &[&Timing]) -> Option<Writes> {
    let with: Vec<WriteCost> = timed.iter().filter_map(|timing| timing.writes).collect();
    let without: Vec<WriteCost> = timed
        .iter()
        .filter_map(|timing| timing.writes_without_index)
        .collect();
    let seconds = |costs: &[WriteCost]| typical(costs.iter().map(|cost| cost.seconds).collect());
    let wal = |costs: &[WriteCost]| typical_count(costs.iter().filter_map(|cost| cost.wal_bytes));
    Some(Writes {
        seconds: seconds(&with)?,
        wal_bytes: wal(&with),
        growth_bytes: typical_count(with.iter().map(|cost| cost.growth_bytes))?,
        bytes_after: with.iter().map(|cost| cost.bytes_after).collect(),
        seconds_without_index: seconds(&without),
        wal_bytes_without_index: wal(&without),
    })
}

fn typical_count(counts: impl Iterator<Item = u64>) -> Option<u64> {
    typical(counts.map(|count| count as f64).collect()).map(|count| count as u64)
}

/// The sum over the legs of each round that the variant finished.
fn per_round(outcome: &Outcome, at: usize, clock: impl Fn(&Timing) -> Option<f64>) -> Vec<f64> {
    let rounds = outcome.rounds.iter();
    rounds
        .filter_map(|round| {
            round
                .legs
                .iter()
                .map(|leg| clock(leg.timings[at].as_ref()?))
                .sum()
        })
        .collect()
}

fn typical(values: Vec<f64>) -> Option<f64> {
    if values.is_empty() {
        None
    } else {
        Some(median(values))
    }
}

fn typical_bytes(builds: &[&Timing], figure: fn(&ServerUsage) -> Option<u64>) -> Option<u64> {
    let known = builds
        .iter()
        .filter_map(|build| figure(build.server.as_ref()?));
    typical_count(known)
}

pub fn note_on_phases(measured: &VariantOutcome) -> Option<String> {
    let warmup = &measured.warmup.as_ref()?.timing;
    if warmup.phases.is_empty() || warmup.wall >= SHORTEST_BUILD_FOR_PHASES {
        return None;
    }
    Some("phases are polled every 10 ms at best, so those of so short a build are rough".into())
}

fn phase_total(build: &Timing) -> f64 {
    build.phases.iter().map(|phase| phase.seconds).sum()
}

/// Divides `seconds` by each phase's mean share of these builds.
fn phases(builds: &[&Timing], seconds: f64) -> Vec<Phase> {
    let mut seen: Vec<&Timing> = builds
        .iter()
        .copied()
        .filter(|build| phase_total(build) > 0.0)
        .collect();
    // The build that showed most phases gives their order.
    seen.sort_by_key(|build| std::cmp::Reverse(build.phases.len()));
    let mut phases: Vec<Phase> = Vec::new();
    for build in &seen {
        for phase in &build.phases {
            let part = seconds * phase.seconds / phase_total(build) / seen.len() as f64;
            match phases.iter_mut().find(|known| known.name == phase.name) {
                Some(known) => known.seconds += part,
                None => phases.push(Phase {
                    name: phase.name.clone(),
                    seconds: part,
                }),
            }
        }
    }
    phases
}

/// A concurrent build divided by the part of it that a plain build does too.
fn over_plain(build: &Timing) -> Option<f64> {
    let plain = phase_total(build) - build.validation_seconds;
    if build.validation_seconds > 0.0 && plain > 0.0 {
        Some(phase_total(build) / plain)
    } else {
        None
    }
}

fn most_workers<'a>(builds: impl Iterator<Item = &'a Timing>) -> Option<Workers> {
    let mut most = Workers::default();
    for usage in builds.flat_map(|build| &build.server) {
        most.requested = most.requested.max(usage.workers.requested);
        most.started = most.started.max(usage.workers.started);
    }
    if most.requested + most.started > 0 {
        Some(most)
    } else {
        None
    }
}

pub fn note_on_shared_memory(variant: &Variant) -> Option<String> {
    const NOTEWORTHY_BYTES: u64 = 16 << 20;
    let shared = variant
        .shared_memory_bytes
        .filter(|bytes| *bytes > NOTEWORTHY_BYTES)?;
    Some(format!(
        "{} of {}'s peak memory is shared memory, which its build set aside in /dev/shm whether it \
         used it or not",
        units::bytes(shared),
        variant.name
    ))
}
