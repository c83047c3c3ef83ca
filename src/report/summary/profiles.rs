//! Which of a run's profiles its report shows.

use crate::profile::Profile;
use crate::record::{Clock, LoadedRun, Quantity, Role, Run, Variant};
use crate::report::sections::Section;
use crate::report::{answer, functions, leads};
use crate::units;

/// The baseline's and the subject's, or one alone, or none.
pub fn shown_profiles(opened: &LoadedRun) -> Vec<&Profile> {
    let run = &opened.run;
    let baseline = opened.baseline_profile();
    let subject = answer::subject(run).and_then(|variant| opened.profile(&variant.name).ok());
    // Without a comparison, one of the two may cover only a part of its build.
    if let (Some(before), Some(after)) = (baseline, subject)
        && run.time_comparison(&after.title).is_some()
    {
        return vec![before, after];
    }
    Vec::from_iter(baseline.or(subject).or(opened.profiles.first()))
}

/// The profile of a run that compares nothing but its control.
pub fn only_profile(opened: &LoadedRun) -> Option<&Profile> {
    let run = &opened.run;
    let is_compared =
        |it: &Variant| it.role != Role::Control && run.time_comparison(&it.name).is_some();
    if run.variants.iter().any(is_compared) {
        return None;
    }
    let counted = opened.profile_or_counts(&run.baseline().name).ok();
    shown_profiles(opened).first().copied().or(counted)
}

pub fn function_tables(opened: &LoadedRun, most_functions: usize) -> Vec<Section> {
    let Some(only) = only_profile(opened) else {
        return Vec::new();
    };
    let mut sections = Vec::from_iter(functions::hottest(only, most_functions));
    sections.extend(partial_profile(&opened.run, only).map(Section::Note));
    if !only.is_counted {
        sections.push(what_profiles_measure(&opened.run));
    }
    sections
}

pub fn where_to_look(opened: &LoadedRun) -> Vec<Section> {
    let only = only_profile(opened).and_then(|it| opened.run.variant(&it.title).ok());
    only.map(leads::describe).unwrap_or_default()
}

/// A profile can grow while the build gets faster, and the reader must know why.
pub fn what_profiles_measure(run: &Run) -> Section {
    let is_engine = run
        .variants
        .iter()
        .any(|variant| !variant.counters.is_empty());
    let workers = if is_engine { "threads" } else { "processes" };
    let mut text = format!("Profiles are CPU time, summed over the {workers} of a build.");
    if run
        .comparisons
        .all(Quantity::BuildTime)
        .any(|found| found.clock == Some(Clock::Wall))
    {
        text += " The verdict is in wall time, which parallel work shortens and waiting \
                 lengthens, so the two can move apart.";
    }
    Section::Text(text)
}

/// What must be said of a profile that covers only a part of its build.
pub fn partial_profile(run: &Run, profile: &Profile) -> Option<String> {
    let variant = run.variant(&profile.title).ok()?;
    if run.profiled_seconds(variant).is_some() || run.watched.is_some() {
        return None;
    }
    Some(format!(
        "no round of {} finished, so its profile stands only for the {} that were sampled",
        variant.name,
        units::seconds(profile.seconds?)
    ))
}
