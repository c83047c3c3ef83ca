//! Reads other tools' profiles: `perf script`, `pmcstat -G`, macOS `sample`, DTrace, Callgrind,
//! pprof, folded stacks, and tables however they were pasted.
//!
//! Each reader is fed lines. Until one recognises a line for sure, the tolerant ones see them all.
//! Readers make `parts`, of which those of one event become the profiles.

mod bounds;
mod callgrind;
mod collapsed;
mod event;
mod folded;
mod label;
mod other_formats;
mod parts;
mod paste;
mod patterns;
mod perf_header;
mod pmcstat;
mod pprof;
mod readers;
mod row_name;
mod script;
mod script_line;
mod table;
mod table_rows;

use std::io::{Cursor, Read};
use std::path::Path;

use rustc_hash::FxHashSet;

pub use event::{EventChoice, count_the_same};

use super::model::Profile;
use super::pprof::PprofFile;
use super::stacks::Stacks;
use super::work::Costs;
use crate::error::{Context, Result, bad_input, failure};
use crate::text::{Charset, Input, Lines};
use bounds::Room;
use callgrind::CallgrindReader;
use parts::Part;
use readers::AllReaders;

/// Every profile in the file, in order; at least one.
pub fn profiles(lines: Lines) -> Result<Vec<Profile>> {
    profiles_of_event(lines, EventChoice::First)
}

/// The same for a user's file, or for standard input.
pub fn open(path: &Path, event: EventChoice, charset: Charset) -> Result<Vec<Profile>> {
    const GZIP: &[u8] = b"\x1F\x8B";
    let Input { mut bytes, name } = Input::open(path)?;
    let mut head = Vec::new();
    let read = bytes
        .by_ref()
        .take(GZIP.len() as u64)
        .read_to_end(&mut head);
    read.or_unreadable(path)?;
    let is_gzip = head == GZIP;
    let bytes = Box::new(Cursor::new(head).chain(bytes));
    if !is_gzip {
        return profiles_of_event(Lines::of_input(Input { bytes, name }, charset)?, event);
    }
    let file = PprofFile::read(bytes).map_err(|cause| bad_input!("{name} {cause}"))?;
    let file =
        file.ok_or_else(|| bad_input!("{name} is compressed, and no file of pprof's; unpack it"))?;
    let parts = pprof::parts(&file).map_err(|cause| bad_input!("{name}: {cause}"))?;
    chosen_profiles(parts, event, &name)?.ok_or_else(|| bad_input!("{name} holds no samples"))
}

fn profiles_of_event(mut lines: Lines, event: EventChoice) -> Result<Vec<Profile>> {
    /// Enough of a file's start to tell what it is.
    const HEAD_BYTES: usize = 16 << 10;
    let name = lines.name().to_string();
    let mut readers = AllReaders::default();
    let mut room = Room::default();
    let mut head = String::new();
    while let Some(line) = lines.next_line()? {
        if head.len() < HEAD_BYTES {
            head += "\n";
            head += &line[..line.floor_char_boundary(HEAD_BYTES)];
        }
        let fed = room
            .check(line.as_bytes())
            .and_then(|()| readers.feed(line));
        fed.map_err(|cause| bad_input!("{name}, line {}: {cause}", lines.number))?;
    }
    let (parts, skipped) = readers
        .finish()
        .map_err(|cause| bad_input!("{name}: {cause}"))?;
    let Some(mut found) = chosen_profiles(parts, event, &name)? else {
        return Err(match other_formats::recognise(&head) {
            Some(what) => bad_input!("{name} is {what}"),
            None => bad_input!(
                "{name} holds no profile; expected folded stacks, or the output of perf script, \
                 perf report, perf diff, Callgrind, pprof, sample, DTrace, pmcstat -G, opreport \
                 or gprof"
            ),
        });
    };
    for profile in &mut found {
        profile.coverage.skipped.add(skipped);
        check_shares(profile, &name)?;
    }
    Ok(found)
}

/// `None` if no part has samples.
fn chosen_profiles(
    mut parts: Vec<Part>,
    event: EventChoice,
    file: &str,
) -> Result<Option<Vec<Profile>>> {
    let has_samples = |profile: &Profile| profile.leaves().next().is_some();
    parts.retain(|part| has_samples(&part.profile) || part.after.is_some());
    if parts.is_empty() {
        return Ok(None);
    }
    let mut found = parts::profiles_of(parts, event).map_err(|error| error.at(file))?;
    found.retain(has_samples);
    give_titles(&mut found, file);
    Ok(Some(found).filter(|found| !found.is_empty()))
}

/// The instructions in a file that Callgrind has written for us.
pub fn counts(text: &str) -> Result<Costs> {
    let mut reader = CallgrindReader::default();
    for line in text.lines() {
        let fed = reader.feed(line);
        fed.map_err(|cause| failure!("cannot read Valgrind's counts: {cause}"))?;
    }
    let first = reader.into_costs().into_iter().next();
    Ok(first.map(|(_, costs)| costs).unwrap_or_default())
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
