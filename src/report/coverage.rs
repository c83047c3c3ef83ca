//! What is said of the event that a profile shows, and of all that its file holds besides.

use super::sections::{Section, cell};
use crate::profile::names::{UNKNOWN, is_unknown_code};
use crate::profile::read::count_the_same;
use crate::profile::{Coverage, Profile};
use crate::units::{count, plural};

/// What was left out of the file.
pub fn omissions(coverage: &Coverage) -> Vec<String> {
    let skipped = coverage.skipped;
    let mut notes = Vec::new();
    if !coverage.other_events.is_empty() {
        let samples = Some(skipped.samples).filter(|samples| *samples > 0);
        notes.push(format!(
            "only {} is shown, and not {}{}; choose with --event",
            coverage.event.as_deref().unwrap_or("the first event"),
            coverage.other_events.join(", "),
            cell(samples, |samples| format!(
                " ({})",
                plural(samples, "sample")
            ))
        ));
    }
    if skipped.lost_samples > 0 {
        let lost = plural(skipped.lost_samples, "sample");
        notes.push(format!("the profiler lost {lost}, which no share includes"));
    }
    match (skipped.lines, skipped.first_line) {
        (_, None) => {}
        (1, Some(line)) => notes.push(format!("skipped line {line}, which is no row or stack")),
        (lines, Some(line)) => notes.push(format!(
            "skipped {} lines that are no rows or stacks; the first is line {line}",
            count(lines)
        )),
    }
    if let Some(keys) = &coverage.sorted_by {
        notes.push(format!(
            "the rows are by {keys}, not by function; add `sym` to perf's --sort for functions"
        ));
    }
    notes
}

fn event_note(event: &str) -> Section {
    Section::Note(format!("the event is {event}"))
}

pub fn of_profile(profile: &Profile) -> Vec<Section> {
    let coverage = &profile.coverage;
    let mut sections = Vec::new();
    if coverage.other_events.is_empty() {
        sections.extend(coverage.event.as_deref().map(event_note));
    }
    sections.extend(omissions(coverage).into_iter().map(Section::Note));
    sections.extend(missing_frames(profile).map(Section::Note));
    sections
}

/// Why a profile's samples have no names, or no callers.
pub fn missing_frames(profile: &Profile) -> Option<String> {
    let stacks = profile
        .stacks
        .as_ref()
        .filter(|_| profile.samples.is_some())?;
    let names = || profile.functions.iter().map(|it| it.symbol.as_str());
    let why = if names().all(|name| name == UNKNOWN) {
        "the samples have no frames; `perf script` prints them unless -F leaves out ip and sym, \
         or perf could not unwind the stacks"
    } else if names().all(is_unknown_code) {
        "no frame has a name; install the program's debug symbols, and run `perf script` on the \
         machine that recorded it"
    } else if stacks.iter().all(|(frames, _)| frames.len() == 1) && profile.coverage.event.is_some()
    {
        "the samples have no callers; record with `perf record -g`"
    } else {
        return None;
    };
    Some(why.into())
}

pub fn shared_event<'a>(before: &'a Profile, after: &Profile) -> Option<&'a str> {
    let event = before.coverage.event.as_deref();
    event.filter(|_| before.coverage.event == after.coverage.event)
}

pub fn of_pair(before: &Profile, after: &Profile) -> Vec<Section> {
    let mut sections = Vec::from_iter(events(before, after));
    let [of_before, of_after] = [before, after].map(|side| {
        let mut notes = omissions(&side.coverage);
        notes.extend(missing_frames(side));
        notes
    });
    if of_before == of_after {
        sections.extend(of_before.into_iter().map(Section::Note));
        return sections;
    }
    for (side, notes) in [(before, of_before), (after, of_after)] {
        let about_side = |note| Section::Note(format!("{}: {note}", side.title));
        sections.extend(notes.into_iter().map(about_side));
    }
    sections
}

fn events(before: &Profile, after: &Profile) -> Option<Section> {
    if let Some(event) = shared_event(before, after) {
        return Some(event_note(event));
    }
    let of_side = |side: &Profile| {
        let event = side.coverage.event.as_ref()?;
        Some(format!("{event} in {}", side.title))
    };
    let named: Vec<String> = [before, after].into_iter().filter_map(of_side).collect();
    let named = named.join(", and ");
    match [before, after].map(|side| side.coverage.event.as_deref()) {
        [None, None] => None,
        [Some(was), Some(is)] if !count_the_same(was, is) => Some(Section::Warning(format!(
            "the event is {named}, so their shares are of different things"
        ))),
        _ => Some(event_note(&named)),
    }
}
