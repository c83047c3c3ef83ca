//! What the record says of exact work: each variant's counts and leads, and each comparison's causes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::measure::outcome::{Outcome, VariantOutcome};
use crate::profile::Profile;
use crate::profile::causes;
use crate::profile::leads::leads;
use crate::profile::names::libc_routine;
use crate::profile::work::{FunctionWork, Work};
use crate::record::{Comparison, Quantity, Run, WorkSummary};

/// A function with less of the instructions, its callees' included, is in the file of work alone.
const SMALLEST_SHARE_RECORDED: f64 = 1e-4;
/// More of the sampled time than this in functions that were not counted is worth a note.
const NOTEWORTHY_PERCENT: f64 = 15.0;

pub fn summary(name: &str, work: &Work) -> WorkSummary {
    let smallest = SMALLEST_SHARE_RECORDED * work.instructions().unwrap_or(0) as f64;
    let is_recorded = |it: &&FunctionWork| it.total_instructions.unwrap_or(0) as f64 >= smallest;
    WorkSummary {
        file: format!("{name}.work.json"),
        rows: work.rows,
        instructions: work.instructions(),
        functions: work.functions.iter().filter(is_recorded).cloned().collect(),
    }
}

/// Adds leads and causes, which need the run's times.
pub fn explain(run: &mut Run, outcome: &Outcome) {
    let mut profiles: BTreeMap<String, Profile> = BTreeMap::new();
    for (variant, measured) in run.variants.iter().zip(&outcome.variants) {
        let work = measured.work().cloned().map(Arc::new);
        // The samples of a first build that stand in for a profile may cover only a part of it.
        let stacks = measured.recording.as_ref().map(|it| it.stacks.clone());
        let sampled = stacks.and_then(|stacks| run.profile_of(variant, stacks, work.clone()));
        let profile = sampled.or_else(|| Some(Profile::of_work(&variant.name, work?)));
        profiles.extend(profile.map(|profile| (variant.name.clone(), profile)));
    }
    for variant in run.variants.iter_mut().filter(|it| it.work.is_some()) {
        variant.leads = Some(leads(&profiles[&variant.name], run.workload.rows));
    }
    let add_causes = |comparison: &mut Comparison| {
        let [before, after] = [&comparison.against, &comparison.variant].map(|it| profiles.get(it));
        let explanation = before.zip(after).and_then(|(a, b)| causes::explain(a, b));
        let is_difference = comparison.verdict.is_difference();
        comparison.explanation = explanation.map(|it| it.given_the_clock(is_difference));
    };
    let against_baseline = run.comparisons.all_mut(Quantity::BuildTime);
    against_baseline.chain(&mut run.steps).for_each(add_causes);
}

pub fn note(name: &str, variant: &VariantOutcome) -> Option<String> {
    let recording = variant.recording.as_ref()?;
    if let Some(why) = &recording.work_refusal {
        return Some(format!("calls and instructions were not counted: {why}"));
    }
    let work = variant.work().filter(|it| it.instructions().is_some())?;
    let profile = Profile::of_stacks(name, recording.stacks.clone());
    let missed = Vec::from_iter(profile.leaves().filter(|function| {
        let is_code = !function.symbol.starts_with('[');
        is_code && work.function(libc_routine(&function.symbol)).is_none()
    }));
    let percent: f64 = missed.iter().map(|function| function.self_percent).sum();
    (percent > NOTEWORTHY_PERCENT).then(|| {
        format!(
            "{percent:.0}% of {name}'s time is in functions that its counted build did not run, such \
             as {}; that build has no workers, and --count-instructions gives it all rows",
            missed[0].symbol
        )
    })
}
