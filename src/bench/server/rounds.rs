//! One round on servers: the builds, one after another or all at once on one core, and then the
//! queries and the writes.

use std::time::{Duration, Instant};

use rand::seq::{IndexedRandom, SliceRandom};

use super::build::FinishedBuild;
use super::contender::Contender;
use crate::bench::random::unseeded_random;
use crate::error::{Error, Result};
use crate::measure::{Blocking, Halt, Host, Plan, Round, TimedLeg, Timing};
use crate::os::process::Process;
use crate::postgres::connect::Session;
use crate::record::Schedule;
use crate::workload::writes::WriteSet;

const MOST_QUERY_PASSES: usize = 15;
/// No further pass over the queries begins after this long.
const QUERY_TIME: Duration = Duration::from_millis(200);

/// A contender with its position among the run's variants.
struct Entrant<'a> {
    at: usize,
    contender: &'a mut Contender,
    timing: Timing,
}

impl Entrant<'_> {
    fn blame(&self) -> impl Fn(Error) -> Halt + use<> {
        let at = self.at;
        move |error| Halt::Variant { at, error }
    }
}

/// `live` are the positions of those that take part.
pub fn time_round(
    contenders: &mut [Option<Contender>],
    live: &[usize],
    plan: &Plan,
    number: usize,
    writes: Option<&WriteSet>,
    host: &Host,
) -> Result<Round, Halt> {
    let block = plan.blocking.block_of(number);
    let layout = Some(block).filter(|_| plan.blocking != Blocking::Rounds);
    let mut timings = vec![None; contenders.len()];
    let mut entrants = Vec::new();
    for (at, contender) in contenders.iter_mut().enumerate() {
        if let Some(contender) = contender.as_mut().filter(|_| live.contains(&at)) {
            entrants.push(Entrant {
                at,
                contender,
                timing: Timing::default(),
            });
        }
    }
    entrants.shuffle(&mut unseeded_random());
    for entrant in &mut entrants {
        entrant
            .contender
            .restart(layout, host)
            .map_err(entrant.blame())?;
    }
    let builds = match plan.schedule {
        Schedule::Paired => paired(&mut entrants, host)?,
        _ => in_turn(&mut entrants, host)?,
    };
    for (entrant, built) in entrants.iter_mut().zip(builds) {
        let timing = entrant.contender.after_timed_build(built, layout);
        entrant.timing = timing.map_err(entrant.blame())?;
    }
    time_queries(&mut entrants)?;
    for mut entrant in entrants {
        if let Some(writes) = writes {
            host.ui
                .doing(&format!("{}: writing", entrant.contender.name));
            let timed = entrant.contender.time_writes(writes, &mut entrant.timing);
            timed.map_err(entrant.blame())?;
        }
        timings[entrant.at] = Some(entrant.timing);
    }
    Ok(Round {
        legs: vec![TimedLeg {
            block,
            rows: None,
            timings,
        }],
    })
}

fn time_queries(entrants: &mut [Entrant]) -> Result<(), Halt> {
    let mut queriers = Vec::new();
    for entrant in entrants.iter_mut() {
        if !entrant.contender.queries.is_empty() {
            let session = entrant.contender.workspace.session();
            queriers.push((session.map_err(entrant.blame())?, entrant));
        }
    }
    let timed = take_turns_at_queries(&mut queriers);
    for (session, entrant) in queriers {
        entrant.contender.workspace.release(session);
    }
    timed
}

/// A pass takes milliseconds, so the machine's drift hits all alike. The first warms the caches.
fn take_turns_at_queries(queriers: &mut [(Session, &mut Entrant)]) -> Result<(), Halt> {
    let started = Instant::now();
    for pass in 0..=MOST_QUERY_PASSES {
        queriers.shuffle(&mut unseeded_random());
        for (session, entrant) in queriers.iter_mut() {
            let seconds = entrant.contender.time_query_pass(session);
            let seconds = seconds.map_err(entrant.blame())?;
            if pass > 0 {
                entrant.timing.query_passes.extend(seconds);
            }
        }
        if pass > 0 && started.elapsed() > QUERY_TIME {
            break;
        }
    }
    Ok(())
}

fn in_turn(entrants: &mut [Entrant], host: &Host) -> Result<Vec<FinishedBuild>, Halt> {
    let mut results = Vec::new();
    for entrant in entrants.iter_mut() {
        let result = entrant
            .contender
            .ready(host)
            .and_then(|ready| ready.run(host.ui));
        let has_failed = result.is_err();
        results.push(result);
        if has_failed {
            break;
        }
    }
    all_or_first_failure(entrants, results)
}

fn paired(entrants: &mut [Entrant], host: &Host) -> Result<Vec<FinishedBuild>, Halt> {
    let cores = Process::own().allowed_cores();
    let core = cores.choose(&mut unseeded_random()).copied().unwrap_or(0);
    let mut ready_builds = Vec::new();
    for entrant in entrants.iter_mut() {
        let ready = entrant.contender.ready(host).map_err(entrant.blame())?;
        ready.pin(core).map_err(entrant.blame())?;
        ready_builds.push(ready);
    }
    let results = std::thread::scope(|scope| {
        let threads: Vec<_> = ready_builds
            .into_iter()
            .map(|ready| scope.spawn(|| ready.run(host.ui)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a build does not panic"))
            .collect()
    });
    all_or_first_failure(entrants, results)
}

/// After a failure the others go on, so each gets its connection back.
fn all_or_first_failure(
    entrants: &mut [Entrant],
    results: Vec<Result<FinishedBuild>>,
) -> Result<Vec<FinishedBuild>, Halt> {
    let mut builds = Vec::new();
    let mut failure = None;
    for (entrant, result) in entrants.iter_mut().zip(results) {
        match result {
            Ok(built) => builds.push((entrant, built)),
            Err(error) => failure = failure.or(Some(entrant.blame()(error))),
        }
    }
    let Some(halt) = failure else {
        return Ok(builds.into_iter().map(|(_, built)| built).collect());
    };
    for (entrant, built) in builds {
        entrant.contender.workspace.release(built.builder);
    }
    Err(halt)
}
