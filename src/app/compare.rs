//! `spgbench compare`: two profiles, function by function.

use std::iter::once;

use serde::Serialize;

use super::compared_runs::ComparedRuns;
use super::memory_limit;
use super::reply::Reply;
use super::results_folder::{Destination, shown_path};
use super::shown::Shown;
use crate::error::{Result, bad_input};
use crate::profile::compare::{Change, aligned, changes};
use crate::profile::read::EventChoice;
use crate::profile::{Coverage, Profile};
use crate::report::functions::Separation;
use crate::report::sections::Section;
use crate::report::{self, COMPARISON_FILES, answer, coverage, functions, plain};
use crate::text::Charset;

pub struct CompareRequest {
    pub before: String,
    /// `None` if `before` holds both profiles.
    pub after: Option<String>,
    pub event: Option<String>,
    pub charset: Charset,
    /// How many functions each table lists.
    pub top: usize,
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
    /// What may make the comparison wrong.
    warnings: Vec<String>,
}

pub fn run(request: &CompareRequest) -> Result<Reply> {
    let destination = &request.destination;
    let mut notes = Vec::new();
    let mut profiles = both_profiles(request, &mut notes)?;
    let runs = ComparedRuns::named_by(once(&request.before).chain(&request.after))?;
    let separation = runs.separation();
    if separation == Separation::Machines {
        // The seconds of two machines are not one unit.
        for profile in &mut profiles {
            profile.seconds = None;
        }
    }
    let [before, after] = &profiles;
    let mut sections = functions::comparison(before, after, separation, request.top);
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
        report::write_comparison(&profiles[0], &profiles[1], &sections, &output)?;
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
            warnings,
        });
    }
    Ok(Reply::success(plain::terminal(&sections) + &pointer))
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
        return Err(bad_input!(
            "{} holds one profile; name a second to compare it with",
            request.before
        ));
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

/// A run stands for its baseline, and then for the variant that it is about.
fn profiles_in(argument: &str, event: EventChoice, charset: Charset) -> Result<Vec<Profile>> {
    let opened = match Shown::open(argument, event, charset)? {
        Shown::Profiles(profiles) => return Ok(profiles),
        Shown::Run(opened) => opened,
    };
    let mut profiles = vec![opened.profile(&opened.run.baseline().name)?.clone()];
    if let Some(subject) = answer::subject(&opened.run).filter(|subject| subject.profile.is_some())
    {
        profiles.push(opened.profile(&subject.name)?.clone());
    }
    Ok(profiles)
}
