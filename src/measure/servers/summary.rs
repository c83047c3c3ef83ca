//! One variant's builds, boiled down to its entry in the record.

use super::Side;
use crate::postgres::build::Observation;
use crate::record::{Metric, Phase, Variant, Workers};
use crate::stats::median;

pub(super) fn summarise(side: &Side, metric: Metric) -> Variant {
    let cpu = |build: &Observation| build.usage.map(|usage| usage.cpu);
    let samples: Vec<f64> = side
        .timed
        .iter()
        .map(|build| {
            cpu(build)
                .filter(|_| metric == Metric::Cpu)
                .unwrap_or(build.wall)
        })
        .collect();
    let seconds = median(samples.iter().copied());
    // Builds that share a core and a log say little about wall time, phases and WAL; the untimed one does.
    let alone = if metric == Metric::Cpu {
        &side.alone
    } else {
        &side.timed
    };
    let typical = |figure: &dyn Fn(&Observation) -> Option<f64>, builds: &[Observation]| {
        builds
            .iter()
            .map(figure)
            .collect::<Option<Vec<f64>>>()
            .map(median)
    };

    let mut phases: Vec<Phase> = Vec::new();
    // The build that showed most phases gives their order.
    let fullest = alone.iter().max_by_key(|build| build.phases.len());
    for name in fullest
        .into_iter()
        .chain(alone)
        .flat_map(|build| &build.phases)
        .map(|phase| &phase.name)
    {
        let share = |build: &Observation| {
            build
                .phases
                .iter()
                .find(|phase| phase.name == *name)
                .map_or(0.0, |phase| phase.seconds / build.wall)
        };
        if phases.iter().all(|phase| phase.name != *name) {
            phases.push(Phase {
                name: name.clone(),
                seconds: seconds * alone.iter().map(share).sum::<f64>() / alone.len() as f64,
            });
        }
    }
    let validation: f64 = phases
        .iter()
        .filter(|phase| phase.name.starts_with("index validation"))
        .map(|phase| phase.seconds)
        .sum();
    let most = |figure: fn(&Observation) -> u32| {
        side.alone
            .iter()
            .chain(&side.timed)
            .map(figure)
            .max()
            .unwrap_or(0)
    };
    let workers = Workers {
        requested: most(|build| build.logged.workers_requested),
        started: most(|build| build.workers_started),
    };
    Variant {
        seconds: Some(seconds),
        samples,
        wall_seconds: typical(&|build| Some(build.wall), alone),
        cpu_seconds: typical(&cpu, &side.timed),
        concurrent_over_plain: (validation > 0.0 && validation < seconds)
            .then(|| seconds / (seconds - validation)),
        phases,
        peak_memory_bytes: typical(&|build| Some(build.usage?.peak_memory as f64), &side.timed)
            .map(|bytes| bytes as u64),
        wal_bytes: typical(&|build| Some(build.wal_bytes as f64), alone).map(|bytes| bytes as u64),
        temp_bytes: typical(&|build| Some(build.logged.temp_bytes as f64), alone)
            .map(|bytes| bytes as u64),
        workers: (workers.requested + workers.started > 0).then_some(workers),
        notices: [&side.site.notices[..], &side.alone[0].logged.for_user].concat(),
        ..side.record.clone()
    }
}
