//! One round on servers: the builds, one after another or all at once on one core, and then the
//! queries and the writes.

use std::time::{Duration, Instant};

use rand::seq::{IndexedRandom, SliceRandom};

use super::build::FinishedBuild;
use super::code::Symbols;
use super::loaded::LoadedVariant;
use super::querying::time_query_pass;
use super::search_time::SearchTime;
use super::writes::time_writes;
use crate::bench::parallel::each_in_parallel;
use crate::bench::random::unseeded_random;
use crate::error::{Error, Result};
use crate::measure::{Grouping, Plan, Round, RunContext, TimedLeg, Timing, TimingError};
use crate::os::machine::cores;
use crate::os::process::Process;
use crate::postgres::cluster::Cluster;
use crate::postgres::connect::Session;
use crate::record::Schedule;
use crate::workload::writes::WriteSet;

const MOST_QUERY_PASSES: usize = 15;

/// A variant with its position among the run's variants.
struct RoundVariant<'a> {
    at: usize,
    loaded: &'a mut LoadedVariant,
    timing: Timing,
}

impl RoundVariant<'_> {
    fn blame(&self) -> impl Fn(Error) -> TimingError + use<> {
        let at = self.at;
        move |error| TimingError::Variant { at, error }
    }
}

/// `live` are the positions of those that take part.
pub fn time_round(
    loaded_variants: &mut [Option<LoadedVariant>],
    live: &[usize],
    plan: &Plan,
    number: usize,
    writes: Option<&WriteSet>,
    search_time: &mut SearchTime,
    context: &RunContext,
) -> Result<Round, TimingError> {
    let group = plan.grouping.group_of(number);
    let layout = Some(group).filter(|_| plan.grouping != Grouping::Rounds);
    let mut timings = vec![None; loaded_variants.len()];
    let mut participants = Vec::new();
    for (at, loaded) in loaded_variants.iter_mut().enumerate() {
        if let Some(loaded) = loaded.as_mut().filter(|_| live.contains(&at)) {
            participants.push(RoundVariant {
                at,
                loaded,
                timing: Timing::default(),
            });
        }
    }
    participants.shuffle(&mut unseeded_random());
    if let Some(layout) = layout {
        let linked = each_in_parallel(cores(), &mut participants, |participant| {
            let linked = participant
                .loaded
                .use_layout(layout, Symbols::NamesOnly, context.stop);
            linked.map_err(participant.blame())
        });
        linked.into_iter().collect::<Result<(), _>>()?;
    }
    restart_at_once(&mut participants)?;
    let started = Instant::now();
    let builds = match plan.schedule {
        Schedule::Paired => paired(&mut participants, context)?,
        _ => in_turn(&mut participants, context)?,
    };
    let building = started.elapsed();
    for (participant, built) in participants.iter_mut().zip(builds) {
        let timing = participant.loaded.after_timed_build(built, layout);
        participant.timing = timing.map_err(participant.blame())?;
    }
    if let Some(passes) = search_time.for_round(building, have_identical_indexes(&participants)) {
        let started = Instant::now();
        time_queries(&mut participants, passes)?;
        search_time.add(started.elapsed());
    }
    for mut participant in participants {
        if let Some(writes) = writes {
            context
                .ui
                .doing(&format!("{}: writing", participant.loaded.name));
            let timed = time_writes(participant.loaded, writes, &mut participant.timing);
            timed.map_err(participant.blame())?;
        }
        timings[participant.at] = Some(participant.timing);
    }
    Ok(Round {
        legs: vec![TimedLeg {
            group,
            rows: None,
            timings,
        }],
    })
}

/// A postmaster ends with the thread that started it, so this one starts all.
fn restart_at_once(participants: &mut [RoundVariant]) -> Result<(), TimingError> {
    let take = |step: fn(&mut Cluster) -> Result<()>, participant: &mut RoundVariant| {
        let cluster = participant.loaded.database.restartable();
        cluster.map_or(Ok(()), step).map_err(participant.blame())
    };
    let begin = |participant| take(Cluster::begin_restart, participant);
    let begun = Vec::from_iter(participants.iter_mut().map(begin));
    let mut first_failure = Ok(());
    for (participant, begun) in participants.iter_mut().zip(begun) {
        let ready = begun.and_then(|()| take(Cluster::wait_until_ready, participant));
        first_failure = first_failure.and(ready);
    }
    first_failure
}

fn have_identical_indexes(participants: &[RoundVariant]) -> bool {
    participants.array_windows().all(|[one, next]| {
        let indexes = one
            .loaded
            .facts
            .index
            .as_ref()
            .zip(next.loaded.facts.index.as_ref());
        indexes.is_some_and(|(one, next)| one.identity_with(next).is_identical() == Some(true))
    })
}

/// No further pass begins after `passes`.
fn time_queries(participants: &mut [RoundVariant], passes: Duration) -> Result<(), TimingError> {
    let mut queriers = Vec::new();
    for participant in participants.iter_mut() {
        if !participant.loaded.queries.is_empty() {
            let session = participant.loaded.database.session();
            queriers.push((session.map_err(participant.blame())?, participant));
        }
    }
    let timed = take_turns_at_queries(&mut queriers, passes);
    for (session, participant) in queriers {
        participant.loaded.database.release(session);
    }
    timed
}

/// A pass takes milliseconds, so the machine's drift hits all alike. The first warms the caches.
fn take_turns_at_queries(
    queriers: &mut [(Session, &mut RoundVariant)],
    passes: Duration,
) -> Result<(), TimingError> {
    let started = Instant::now();
    for pass in 0..=MOST_QUERY_PASSES {
        queriers.shuffle(&mut unseeded_random());
        for (session, participant) in queriers.iter_mut() {
            let seconds = time_query_pass(participant.loaded, session);
            let seconds = seconds.map_err(participant.blame())?;
            if pass > 0 {
                participant.timing.query_passes.extend(seconds);
            }
        }
        if pass > 0 && started.elapsed() > passes {
            break;
        }
    }
    Ok(())
}

fn in_turn(
    participants: &mut [RoundVariant],
    context: &RunContext,
) -> Result<Vec<FinishedBuild>, TimingError> {
    let mut results = Vec::new();
    for participant in participants.iter_mut() {
        let result = participant
            .loaded
            .ready("building", context)
            .and_then(|ready| ready.run(context.ui));
        let has_failed = result.is_err();
        results.push(result);
        if has_failed {
            break;
        }
    }
    all_or_first_failure(participants, results)
}

fn paired(
    participants: &mut [RoundVariant],
    context: &RunContext,
) -> Result<Vec<FinishedBuild>, TimingError> {
    let cores = Process::own().allowed_cores();
    let core = cores.choose(&mut unseeded_random()).copied().unwrap_or(0);
    let mut ready_builds = Vec::new();
    for participant in participants.iter_mut() {
        let ready = participant
            .loaded
            .ready("building", context)
            .map_err(participant.blame())?;
        ready.pin(core).map_err(participant.blame())?;
        ready_builds.push(ready);
    }
    let results = std::thread::scope(|scope| {
        let threads: Vec<_> = ready_builds
            .into_iter()
            .map(|ready| scope.spawn(|| ready.run(context.ui)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a build does not panic"))
            .collect()
    });
    all_or_first_failure(participants, results)
}

/// After a failure the others go on, so each gets its connection back.
fn all_or_first_failure(
    participants: &mut [RoundVariant],
    results: Vec<Result<FinishedBuild>>,
) -> Result<Vec<FinishedBuild>, TimingError> {
    let mut builds = Vec::new();
    let mut failure = None;
    for (participant, result) in participants.iter_mut().zip(results) {
        match result {
            Ok(built) => builds.push((participant, built)),
            Err(error) => failure = failure.or(Some(participant.blame()(error))),
        }
    }
    let Some(error) = failure else {
        return Ok(builds.into_iter().map(|(_, built)| built).collect());
    };
    for (participant, built) in builds {
        participant.loaded.database.release(built.builder);
    }
    Err(error)
}
