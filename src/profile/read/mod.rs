//! Reads other tools' profiles: `perf script`, `pmcstat -G`, folded stacks, and tables however they
//! were pasted.
//!
//! Each reader is fed lines. Until one recognises a line for sure, the tolerant ones see them all.
//! Readers make `parts`, of which those of one event become the profiles.

mod bounds;
mod event;
mod folded;
mod label;
mod parts;
mod paste;
mod patterns;
mod perf_header;
mod pmcstat;
mod readers;
mod row_name;
mod script;
mod script_line;
mod table;
mod table_rows;

use rustc_hash::FxHashSet;

pub use event::{EventChoice, count_the_same};

use super::model::Profile;
use super::stacks::Stacks;
use crate::error::{Result, bad_input};
use crate::text::Lines;
use bounds::Room;
use readers::AllReaders;

/// Every profile in the file, in order; at least one.
pub fn profiles(lines: Lines) -> Result<Vec<Profile>> {
    profiles_of_event(lines, EventChoice::First)
}

pub fn profiles_of_event(mut lines: Lines, event: EventChoice) -> Result<Vec<Profile>> {
    let name = lines.name().to_string();
    let mut readers = AllReaders::default();
    let mut room = Room::default();
    while let Some(line) = lines.next_line()? {
        let fed = room
            .check(line.as_bytes())
            .and_then(|()| readers.feed(line));
        fed.map_err(|cause| bad_input!("{name}, line {}: {cause}", lines.number))?;
    }
    let (mut parts, skipped) = readers.finish();
    let has_samples = |profile: &Profile| profile.leaves().next().is_some();
    parts.retain(|part| has_samples(&part.profile) || part.after.is_some());
    let mut found = Vec::new();
    if !parts.is_empty() {
        found = parts::profiles_of(parts, event).map_err(|error| error.at(&name))?;
    }
    found.retain(has_samples);
    if found.is_empty() {
        return Err(bad_input!(
            "{name} holds no profile; expected folded stacks, or the output of \
             perf script, perf report, perf diff, pmcstat -G, opreport or gprof"
        ));
    }
    give_titles(&mut found, &name);
    for profile in &mut found {
        profile.coverage.skipped.add(skipped);
        check_shares(profile, &name)?;
    }
    Ok(found)
}

/// Several profiles keep their labels, if those tell them all apart.
fn give_titles(profiles: &mut [Profile], file: &str) {
    let labels: FxHashSet<&str> = profiles.iter().map(|found| found.title.as_str()).collect();
    let labels_differ = labels.len() == profiles.len() && !labels.contains("");
    if let [only] = profiles {
        only.title = file.to_string();
    } else if !labels_differ {
        for (profile, number) in profiles.iter_mut().zip(1..) {
            profile.title = format!("{file} #{number}");
        }
    }
}

/// Shares that include callees, or rows of two profiles, must not pass for self time.
fn check_shares(profile: &Profile, file: &str) -> Result<()> {
    // Rounding can add to the sum of thousands of rows.
    let most = 102.0 + 0.005 * profile.leaves().count() as f64;
    let sum: f64 = profile.leaves().map(|function| function.self_percent).sum();
    if sum > most {
        let place = match &profile.title {
            title if title.starts_with(file) => title.clone(),
            label => format!("{file}, under {label:?}"),
        };
        return Err(bad_input!(
            "{place}: the functions' own shares add up to {sum:.0}%; keep the table's header and \
             indentation, or use `perf report --no-children`"
        ));
    }
    Ok(())
}

/// A file that we wrote ourselves, whose format is known.
pub fn folded_stacks(mut lines: Lines) -> Result<Stacks> {
    let name = lines.name().to_string();
    let mut stacks = Stacks::default();
    let mut room = Room::default();
    while let Some(line) = lines.next_line()? {
        let added =
            room.check(line.as_bytes())
                .and_then(|()| match folded::split_weight(line.trim()) {
                    Some((stack, weight)) => folded::add(&mut stacks, stack, weight),
                    None if line.trim().is_empty() => Ok(()),
                    None => Err("this is not a folded stack".into()),
                });
        added.map_err(|cause| bad_input!("{name}, line {}: {cause}", lines.number))?;
    }
    if stacks.distinct() == 0 {
        Err(bad_input!("{name} holds no stacks"))
    } else {
        Ok(stacks)
    }
}
