//! Writes what the legs measured into the record.

use std::path::PathBuf;

use super::job::Built;
use super::plan::Plan;
use super::rounds::{TimedLeg, Timing};
use super::variants::EngineVariant;
use super::{files, queries};
use crate::engine::counter::Counts;
use crate::engine::layout::COPIES;
use crate::engine::page::Page;
use crate::error::Result;
use crate::measure::{Options, compare, describe_spgist, index_of_size};
use crate::os::clock::Elapsed;
use crate::record::{Index, Leg, Metric, Phase, Run, Variant, hex_digest};
use crate::stats::median;
use crate::workload::{Dataset, Experiment};

pub fn record_times(run: &mut Run, variants: &[EngineVariant], timing: &Timing, plan: &Plan) {
    let seconds = |time: Elapsed| {
        if plan.metric == Metric::Wall {
            time.wall
        } else {
            time.cpu
        }
    };
    let rounds = || timing.legs.chunks(plan.legs.len());
    for (at, variant) in variants.iter().enumerate() {
        let per_round = |clock: &dyn Fn(&Built) -> f64| {
            rounds()
                .map(|legs| legs.iter().map(|leg| clock(&leg.built[at])).sum())
                .collect::<Vec<f64>>()
        };
        let first_round = &timing.legs[..plan.legs.len()];
        let last = &first_round[first_round.len() - 1].built[at];
        let mut counts = Counts::default();
        first_round
            .iter()
            .for_each(|leg| counts.absorb(&leg.built[at].counts));
        let phase = |(nth, phase): (usize, &Phase)| Phase {
            name: phase.name.clone(),
            seconds: median(per_round(&|built| built.phases[nth].seconds)),
        };
        let samples = per_round(&|built| seconds(built.time));
        // Every leg starts from the same pages, so a variant that strayed in any leg shows it here.
        let strayed = timing
            .legs
            .iter()
            .find(|leg| leg.built[at].digest != leg.built[0].digest)
            .map(|leg| &leg.built[at]);
        run.variants.push(Variant {
            name: variant.name.clone(),
            role: variant.role,
            toggles: variant
                .toggles
                .names()
                .into_iter()
                .map(String::from)
                .collect(),
            seconds: Some(median(samples.iter().copied())),
            wall_seconds: (plan.metric == Metric::Wall).then(|| median(samples.iter().copied())),
            cpu_seconds: Some(median(per_round(&|built| built.time.cpu))),
            samples,
            counters: crate::bench::stored::counters(&counts),
            phases: last.phases.iter().enumerate().map(phase).collect(),
            concurrent_over_plain: (!last.phases.is_empty())
                .then(|| median(per_round(&|built| built.time.cpu / built.phases[0].seconds))),
            index: (last.pages > 0).then(|| Index {
                depth: last.depth,
                digest: Some(hex_digest(strayed.unwrap_or(last).digest)),
                ..index_of_size(last.pages)
            }),
            ..Variant::default()
        });
    }
    let leg = |leg: &TimedLeg| Leg {
        round: leg.round,
        layout: leg.layout,
        rows: leg.rows,
        seconds: leg
            .built
            .iter()
            .map(|built| Some(seconds(built.time)))
            .collect(),
    };
    run.legs = timing.legs.iter().map(leg).collect();
    // Legs on one compiled copy share its luck, so only copies are independent of each other.
    let mut blocks = vec![vec![0.0; variants.len()]; COPIES];
    for leg in &run.legs {
        blocks[leg.layout]
            .iter_mut()
            .zip(&leg.seconds)
            .for_each(|(sum, seconds)| *sum += seconds.unwrap_or(0.0));
    }
    blocks.retain(|block| block[0] > 0.0);
    compare::add_times(run, plan.metric, &blocks);
}

/// Adds each SP-GiST index's shape and query cost. Variants with one digest share the work.
pub fn record_indexes(
    run: &mut Run,
    table: &Dataset,
    index_files: &[Option<PathBuf>],
    options: Options,
) -> Result<()> {
    for (at, file) in index_files.iter().enumerate() {
        let pages: Option<Vec<Page>> = file.as_deref().map(files::read_pages).transpose()?;
        let (earlier, rest) = run.variants.split_at_mut(at);
        let variant = &mut rest[0];
        if let Some(twin) = earlier
            .iter()
            .find(|twin| twin.digest() == variant.digest())
        {
            (variant.index, variant.queries) = (twin.index.clone(), twin.queries.clone());
        } else if let (Some(pages), Experiment::Spgist(definition)) = (&pages, &table.experiment) {
            let digest = variant.digest().map(String::from);
            variant.index = Some(Index {
                digest,
                ..describe_spgist(pages, Some(definition.class))
            });
            variant.queries = Some(queries::run(pages, definition.class, &table.rows));
        }
        if let Some(pages) = pages.filter(|_| options.keep_index) {
            options.save_index(&variant.name, pages)?;
        }
    }
    Ok(())
}
