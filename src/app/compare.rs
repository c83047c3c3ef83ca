//! `spgbench compare`: two profiles, function by function.

use std::iter::once;

use serde::Serialize;

use super::compared_runs::ComparedRuns;
use super::drill_down::{DrillDown, Printing};
use super::memory_limit;
use super::reply::{Ending, Reply};
use super::results_folder::{Destination, shown_path};
use super::show::ShowFormat;
use super::shown::Shown;
use crate::error::{Error, Result, bad_input};
use crate::profile::causes::{Explanation, explain};
use crate::profile::compare::{Change, aligned, changes};
use crate::profile::read::EventChoice;
use crate::profile::{Coverage, Profile};
use crate::record::DetailedProfile;
use crate::report::causes::{self, Explained};
pub use crate::report::difference::Basis;
use crate::report::difference::Difference;
use crate::report::functions::Separation;
use crate::report::sections::Section;
use crate::report::{self, COMPARISON_FILES, coverage, functions, plain};
use crate::text::Charset;

pub struct CompareRequest {
    pub before: String,
    /// `None` if `before` holds both profiles.
    pub after: Option<String>,
    pub event: Option<String>,
    pub charset: Charset,
    /// How many functions each table lists.
    pub top: usize,
    pub drill_down: Option<DrillDown>,
    /// Of the flamegraphs. `None` for the best that both sides have.
    pub basis: Option<Basis>,
    pub destination: Destination,
}

#[derive(Serialize)]
struct ComparisonJson<'a> {
    before: &'a str,
    after: &'a str,
    /// If both sides name the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'a str>,
    before_coverage: &'a Coverage,
    after_coverage: &'a Coverage,
    symbols: Vec<Change>,
    #[serde(flatten)]
    explanation: Option<Explanation>,
    /// What may make the comparison wrong.
    warnings: Vec<String>,
}

pub fn run(request: &CompareRequest) -> Result<Reply> {
    if let Some(drill_down) = &request.drill_down {
        return compare_function(drill_down, request);
    }
    let destination = &request.destination;
    let mut notes = Vec::new();
    let mut profiles = both_profiles(request, &mut notes)?;
    let runs = compared_runs(request)?;
    let separation = runs.separation();
    if separation == Separation::Machines {
        // The seconds of two machines are not one unit.
        for profile in &mut profiles {
            profile.seconds = None;
        }
    }
    let [before, after] = &profiles;
    let basis = basis(request.basis, [before, after])?;
    let explanation = explanation(&runs, before, after);
    let mut sections = describe(
        [before, after],
        explanation.clone(),
        separation,
        request.top,
    );
    let mut warnings = runs.warnings();
    for remark in coverage::of_pair(before, after).into_iter().chain(notes) {
        match remark {
            Section::Warning(warning) => warnings.push(warning),
            _ => sections.push(remark),
        }
    }
    // They belong next to the result that they cast doubt on.
    sections.splice(1..1, warnings.iter().cloned().map(Section::Warning));
    let has_flamegraphs = before.stacks.is_some() && after.stacks.is_some();
    let mut pointer = String::new();
    if destination.folder.is_some() || (has_flamegraphs && !destination.prints_json) {
        sections.extend(memory_limit::for_drawing(&mut profiles)?.map(Section::Note));
        let output = destination.claim("compare", &COMPARISON_FILES.map(String::from))?;
        let difference = Difference::new(profiles.each_ref(), explanation.as_ref(), basis);
        report::write_comparison(&difference, &sections, &output)?;
        let page = output.path().join("compare.html");
        pointer = format!("\nReport: {}\n", shown_path(&page));
        output.commit()?;
    }
    if destination.prints_json {
        let [before, after] = &profiles;
        return Reply::json(&ComparisonJson {
            before: &before.title,
            after: &after.title,
            event: coverage::shared_event(before, after),
            before_coverage: &before.coverage,
            after_coverage: &after.coverage,
            symbols: changes(before, after),
            explanation,
            warnings,
        });
    }
    Ok(Reply::success(plain::terminal(&sections) + &pointer))
}

fn basis(asked: Option<Basis>, profiles: [&Profile; 2]) -> Result<Basis> {
    let best = Basis::best_for(profiles);
    match asked {
        Some(Basis::Instructions) if best == Basis::Time => Err(bad_input!(
            "--by instructions needs both sides counted on the same rows, as Valgrind counts the \
             servers of one run"
        )),
        Some(Basis::Time) if profiles.iter().any(|side| side.is_counted) => Err(bad_input!(
            "--by time needs samples, and a side has only instructions"
        )),
        _ => Ok(asked.unwrap_or(best)),
    }
}

fn explanation(runs: &ComparedRuns, before: &Profile, after: &Profile) -> Option<Explanation> {
    if let Some(run) = runs.only_run() {
        return causes::between(run, before, after);
    }
    let mut explanation = explain(before, after)?;
    if runs.separation() == Separation::None {
        return Some(explanation);
    }
    // Between runs, the machine's drift would pass for a change in time.
    explanation.shifted.clear();
    explanation.is_exact().then_some(explanation)
}

/// Exact work says all. Causes from samples stand above the tables that they come from.
fn describe(
    profiles: [&Profile; 2],
    explanation: Option<Explanation>,
    separation: Separation,
    most: usize,
) -> Vec<Section> {
    let tables = || functions::comparison(profiles[0], profiles[1], separation, most);
    let Some(explanation) = explanation else {
        return tables();
    };
    let explained = Explained {
        profiles,
        explanation,
        timed: None,
    };
    let mut sections = if explained.explanation.is_exact() {
        vec![Section::Lead(causes::lead(&explained))]
    } else {
        tables()
    };
    sections.splice(1..1, causes::describe(&[explained], most, 0));
    sections
}

fn compare_function(drill_down: &DrillDown, request: &CompareRequest) -> Result<Reply> {
    let event = EventChoice::asked(request.event.as_deref());
    let first = Shown::open(&request.before, event, request.charset)?;
    let mut sides = first.profiles()?;
    let second;
    if let Some(argument) = &request.after {
        sides.truncate(1);
        let event = event.beside(sides[0].profile.coverage.event.as_deref());
        second = Shown::open(argument, event, request.charset)?;
        sides.extend(second.profiles()?);
    }
    let [before, after, ..] = sides[..] else {
        return Err(lacks_second(request));
    };
    let after = DetailedProfile {
        profile: &aligned(before.profile, after.profile),
        ..after
    };
    let printing = Printing {
        format: (!request.destination.prints_json).then_some(ShowFormat::Terminal),
        top: request.top,
    };
    Ok(Reply {
        ending: Ending::Noted(compared_runs(request)?.warnings()),
        ..drill_down.reply(&[before, after], printing)?
    })
}

fn compared_runs(request: &CompareRequest) -> Result<ComparedRuns> {
    ComparedRuns::named_by(once(&request.before).chain(&request.after))
}

fn lacks_second(request: &CompareRequest) -> Error {
    bad_input!(
        "{} holds one profile; name a second to compare it with",
        request.before
    )
}

/// The second has the first's names for their functions.
fn both_profiles(request: &CompareRequest, notes: &mut Vec<Section>) -> Result<[Profile; 2]> {
    let event = EventChoice::asked(request.event.as_deref());
    let mut found = profiles_in(&request.before, event, request.charset)?;
    if let Some(argument) = &request.after {
        found.truncate(1);
        // The second reader reuses what the first has freed, and so underrates its own growth.
        memory_limit::for_tables(&found)?;
        let more = profiles_in(
            argument,
            event.beside(found[0].coverage.event.as_deref()),
            request.charset,
        )?;
        found.extend(more);
        if found[0].title == found[1].title {
            found[0].title.clone_from(&request.before);
            found[1].title.clone_from(argument);
        }
    }
    if request.after.is_none() && found.len() > 2 {
        let (file, count) = (&request.before, found.len());
        let note = format!("{file} holds {count} profiles, and these are the first two");
        notes.push(Section::Note(note));
    }
    found.truncate(2);
    memory_limit::for_tables(&found)?;
    let mut found = found.into_iter();
    let (Some(before), Some(after)) = (found.next(), found.next()) else {
        return Err(lacks_second(request));
    };
    if before.coverage.sorted_by != after.coverage.sorted_by {
        let [first, second] = [&before, &after].map(|side| {
            let keys = side.coverage.sorted_by.as_deref().unwrap_or("function");
            format!("{} is by {keys}", side.title)
        });
        return Err(bad_input!(
            "{first} and {second}, so their rows cannot be matched; make both with the same --sort"
        ));
    }
    let after = aligned(&before, &after);
    Ok([before, after])
}

fn profiles_in(argument: &str, event: EventChoice, charset: Charset) -> Result<Vec<Profile>> {
    Shown::open(argument, event, charset)?.into_profiles()
}
