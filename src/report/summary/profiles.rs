//! Which of a run's profiles its report shows.

use crate::profile::Profile;
use crate::profile::compare::aligned;
use crate::record::{Clock, LoadedRun, Quantity, Run};
use crate::report::sections::Section;
use crate::report::{answer, functions};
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

pub fn function_tables(opened: &LoadedRun, most_functions: usize) -> Vec<Section> {
    let mut sections = match shown_profiles(opened)[..] {
        [before, after] => functions::changed(before, &aligned(before, after), most_functions),
        [only] => {
            let mut sections = Vec::from_iter(functions::hottest(only, most_functions));
            sections.extend(partial_profile(&opened.run, only).map(Section::Note));
            sections
        }
        _ => return Vec::new(),
    };
    sections.push(what_profiles_measure(&opened.run));
    sections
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
