//! The two schedules for servers, and the choice between them.

use rand::seq::{IndexedRandom, SliceRandom};

use super::Side;
use crate::error::{Result, bad_input};
use crate::measure::{Options, callgrind, unseeded_random};
use crate::os::process::Process;
use crate::postgres::build::{Observation, Prepared};
use crate::record::Schedule;

const BUDGET_SECONDS: f64 = 25.0;
const DEFAULT_ROUNDS: std::ops::RangeInclusive<usize> = 5..=20;
/// Restarting, connecting and dropping the index.
const OVERHEAD_SECONDS: f64 = 0.15;
/// Past this ratio one build runs alone for so long that sharing a core skews the result.
const MOST_UNEQUAL_PAIRED: f64 = 2.0;
const LEAST_BUSY_SHARE: f64 = 0.85;

pub(super) fn choose_schedule(
    sides: &[Side],
    wanted: Option<Schedule>,
) -> Result<(Schedule, String)> {
    let firsts = || sides.iter().map(|side| &side.alone[0]);
    let cannot_pair = sides.iter().any(|side| side.alone[0].usage.is_none());
    if wanted == Some(Schedule::Paired) && cannot_pair {
        return Err(bad_input!(
            "--schedule paired compares CPU time, which needs servers on this machine; use in-turn"
        ));
    }
    let walls = || firsts().map(|build| build.wall);
    let waits = |build: &Observation| {
        build
            .usage
            .is_some_and(|usage| usage.cpu + usage.queued < LEAST_BUSY_SHARE * build.wall)
    };
    let against_pairing = [
        (sides.len() == 1, "there is only one variant"),
        (
            sides.iter().any(|side| !side.site.is_temporary()),
            "a running server's backends are not ours to move to one core",
        ),
        (
            firsts().any(|build| build.workers_started > 0),
            "the build uses parallel workers",
        ),
        (
            firsts().any(waits),
            "the build waits for I/O or locks, which CPU time would miss",
        ),
        (
            walls().fold(0.0, f64::max) > MOST_UNEQUAL_PAIRED * walls().fold(f64::MAX, f64::min),
            "the builds are very unequal in length",
        ),
    ];
    Ok(match (wanted, against_pairing.iter().find(|(holds, _)| *holds)) {
        (Some(schedule), _) => (schedule, "chosen with --schedule".into()),
        (None, Some((_, reason))) => (Schedule::InTurn, reason.to_string()),
        (None, None) => (
            Schedule::Paired,
            "the builds are single-process, CPU-bound and of like length, so sharing one core cancels drift".into(),
        ),
    })
}

/// Adds to each side's `timed`, a whole round at a time.
pub(super) fn time(sides: &mut [Side], schedule: Schedule, options: Options) -> Result<()> {
    let building: f64 = sides.iter().map(|side| side.alone[0].wall).sum();
    let round_seconds = building + OVERHEAD_SECONDS * sides.len() as f64;
    let affordable = ((BUDGET_SECONDS / round_seconds) as usize)
        .clamp(*DEFAULT_ROUNDS.start(), *DEFAULT_ROUNDS.end());
    let rounds = options.runs.map_or(affordable, |runs| runs as usize);
    let extras = f64::from(options.profile) * building.max(2.0 * sides.len() as f64)
        + f64::from(options.count_instructions) * 2.0 * building * callgrind::SLOWDOWN;
    let total = rounds as f64 * round_seconds + extras;
    // The first builds are already spent, so a long run is announced and not refused.
    Options {
        yes: true,
        ..options
    }
    .check_duration(total, "; Ctrl-C keeps the rounds that have finished")?;
    options.progress.expect(total);

    let mut random = unseeded_random();
    for _ in 0..rounds {
        let mut order: Vec<&mut Side> = sides.iter_mut().collect();
        order.shuffle(&mut random);
        order
            .iter_mut()
            .try_for_each(|side| side.site.refresh().map_err(Side::blame(&side.record.name)))?;
        let observations = match schedule {
            Schedule::Paired => paired(
                &mut order,
                Process::own()
                    .allowed_cores()
                    .choose(&mut random)
                    .copied()
                    .unwrap_or(0),
                options,
            )?,
            _ => order
                .iter_mut()
                .map(|side| side.build_alone(None, options))
                .collect::<Result<_>>()?,
        };
        order
            .into_iter()
            .zip(observations)
            .for_each(|(side, observation)| side.timed.push(observation));
        options.progress.advance(round_seconds);
    }
    Ok(())
}

fn paired(sides: &mut [&mut Side], core: usize, options: Options) -> Result<Vec<Observation>> {
    let prepare = |side: &mut &mut Side| {
        Prepared::new(&mut side.site)
            .and_then(|prepared| prepared.pin(core).map(|()| prepared))
            .map_err(Side::blame(&side.record.name))
    };
    let prepared: Vec<Prepared> = sides.iter_mut().map(prepare).collect::<Result<_>>()?;
    let results: Vec<_> = std::thread::scope(|scope| {
        let start = |(prepared, name): (Prepared, String)| {
            scope.spawn(move || {
                prepared
                    .run(None, &Side::on_event(&name, options))
                    .map_err(Side::blame(&name))
            })
        };
        let threads: Vec<_> = prepared
            .into_iter()
            .zip(sides.iter().map(|side| side.record.name.clone()))
            .map(start)
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a build's thread does not panic"))
            .collect()
    });
    let finish = |(side, result): (&mut &mut Side, Result<_>)| {
        let (observation, session) = result?;
        side.site.release(session);
        Ok(observation)
    };
    sides.iter_mut().zip(results).map(finish).collect()
}
