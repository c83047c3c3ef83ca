//! The start of a run's report: the answer, what may make it wrong, and what was measured.

use crate::record::{LoadedRun, Quantity, Run, Schedule};
use crate::report::answer;
use crate::report::best::Choice;
use crate::report::sections::Section;
use crate::text::joined_lines;
use crate::units::plural;

pub fn opening(opened: &LoadedRun) -> Vec<Section> {
    let run = &opened.run;
    let mut sections = vec![Section::Lead(answer::sentence(run))];
    sections.extend(Choice::of_run(run).and_then(|choice| choice.sql()));
    sections.extend(layout_allowance(run).map(Section::Note));
    sections.extend(warnings(opened).into_iter().map(Section::Warning));
    let sentences = [workload(run), rounds_with_reason(run), layouts(run)];
    let sentences: Vec<String> = sentences.into_iter().flatten().collect();
    sections.push(Section::Text(sentences.join(" ")));
    sections
}

/// What may make the run's result wrong.
pub fn run_warnings(run: &Run) -> Vec<String> {
    let mut warnings = Vec::new();
    for variant in &run.variants {
        if let Some(error) = &variant.error {
            warnings.push(format!("{} failed: {}", variant.name, joined_lines(error)));
        }
    }
    // The lead of a watch has said that the build was still going.
    if let Some(why) = run
        .metadata
        .stopped
        .as_ref()
        .filter(|_| run.watched.is_none())
    {
        let ended = "the run ended early, and shows what had finished";
        let mut errors = run.variants.iter().filter_map(|it| it.error.as_deref());
        warnings.push(match errors.any(|error| why.contains(error)) {
            true => ended.into(),
            false => format!("{ended}: {why}"),
        });
    }
    warnings.extend(run.metadata.warnings.iter().map(ToString::to_string));
    warnings
}

pub fn warnings(opened: &LoadedRun) -> Vec<String> {
    let mut warnings = run_warnings(&opened.run);
    for lost in &opened.unreadable {
        let (variant, error) = (&lost.variant, &lost.error);
        warnings.push(format!("the profile of {variant} is left out: {error}"));
    }
    for (variant, counts) in &opened.counts {
        if let Err(error) = counts {
            warnings.push(format!("the counts of {variant} are left out: {error}"));
        }
    }
    warnings
}

/// About the headline's comparison if that has an allowance, and otherwise about the first one.
pub fn layout_allowance(run: &Run) -> Option<String> {
    let headline = answer::subject(run).and_then(|variant| run.time_comparison(&variant.name));
    let comparison = headline
        .into_iter()
        .chain(run.comparisons.all(Quantity::BuildTime))
        .chain(&run.steps)
        .find(|comparison| comparison.layout_allowance.is_some())?;
    let is_compiled = |name: &String| {
        let source = run.variant(name).ok().and_then(|it| it.source.as_ref());
        source.filter(|it| it.commit.is_some())
    };
    let compiled = is_compiled(&comparison.variant).zip(is_compiled(&comparison.against));
    let advice = match compiled {
        None => {
            " To measure it instead, use --git, or give several --server folders under one label."
        }
        Some((source, _)) if source.linker.is_none() => {
            " To measure it instead, install the package lld."
        }
        Some((one, other)) if one.first_seed.and(other.first_seed).is_some() => {
            " To measure it instead, leave out --layouts and --runs."
        }
        // A warning says why the code cannot be linked again.
        Some(_) => "",
    };
    Some(format!(
        "{} and {} run different binaries, in one code layout each. The order in which code is \
         linked moves times too, so the interval includes an allowance of {:.1}% for it.{advice}",
        comparison.variant,
        comparison.against,
        100.0 * comparison.layout_allowance?
    ))
}

pub fn workload(run: &Run) -> Option<String> {
    let workload = &run.workload;
    if run.watched.is_some() && workload.rows == 0 {
        return None;
    }
    let mut text = workload.name.clone();
    // A run that ends early may not have counted its rows.
    if workload.rows > 0 || !workload.digest.is_empty() {
        text += &format!(": {}", plural(workload.rows, "row"));
    }
    if let Some(order) = &workload.order {
        text += &format!(", {order}");
    }
    Some(text + ".")
}

pub fn rounds(run: &Run) -> Option<String> {
    let finished = run.variants.iter().map(|variant| variant.samples.len());
    let rounds = plural(finished.max().filter(|rounds| *rounds > 0)?, "round");
    let schedule = match run.schedule {
        Schedule::LockStep => "in lock step",
        Schedule::InTurn => "in turn",
        Schedule::Paired => "paired on one core",
    };
    Some(format!("{rounds} {schedule}"))
}

fn rounds_with_reason(run: &Run) -> Option<String> {
    let rounds = rounds(run)?;
    Some(match run.schedule_reason.as_str() {
        "" => format!("{rounds}."),
        reason => format!("{rounds}: {reason}."),
    })
}

fn layouts(run: &Run) -> Option<String> {
    let mut counts = Vec::new();
    let mut phrases = Vec::new();
    for variant in &run.variants {
        if let Some(source) = &variant.source
            && source.layouts > 0
            && !variant.samples.is_empty()
        {
            counts.push(source.layouts);
            phrases.push(format!("{} for {}", source.layouts, variant.name));
        }
    }
    let first = *counts.first()?;
    if counts == vec![first; run.variants.len()] {
        let layouts = plural(first, "code layout");
        return Some(format!("Each variant was timed in {layouts}."));
    }
    Some(format!("Code layouts timed: {}.", phrases.join(", ")))
}
