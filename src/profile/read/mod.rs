//! Reads other tools' profiles: `perf script`, folded stacks, and tables however they were pasted.
//!
//! Each reader is fed lines. Until one recognises a line for sure, the tolerant ones see them all.

mod bounds;
mod event;
mod folded;
mod paste;
mod script;
mod table;
mod table_rows;

use super::model::Profile;
use super::stacks::Stacks;
use crate::error::{Result, bad_input};
use crate::text::{Lines, decode_line};
use folded::FoldedReader;
use script::ScriptReader;
use table::TableReader;

#[derive(Default)]
struct AllReaders {
    /// From the first line that can only be `perf script`'s.
    script: Option<ScriptReader>,
    tables: TableReader,
    folded: FoldedReader,
}

impl AllReaders {
    fn feed(&mut self, line: &[u8]) -> Result<(), String> {
        if let Some(script) = &mut self.script {
            return script.feed(line);
        }
        if line.starts_with(b"PERFILE2") {
            return Err(
                "this is perf's binary recording; pass the output of `perf script -i FILE`".into(),
            );
        }
        let text = decode_line(line);
        let cleaned = paste::clean(&text);
        if self.tables.is_empty() && script::starts_sample(&cleaned) {
            return self.script.insert(ScriptReader::default()).feed(line);
        }
        self.tables.feed(&cleaned);
        self.folded.feed(&cleaned)
    }

    fn finish(self) -> Vec<Profile> {
        if let Some(script) = self.script {
            return Vec::from_iter(script.finish());
        }
        let tables = self.tables.finish();
        let table_rows = tables.iter().map(|table| table.functions.len()).sum();
        if self.folded.outweighs(table_rows) {
            return self.folded.finish();
        }
        tables
    }
}

/// Every profile in the file, in order; at least one.
pub fn profiles(mut lines: Lines) -> Result<Vec<Profile>> {
    let title = lines.name().to_string();
    let mut readers = AllReaders::default();
    while let Some(line) = lines.next_line()? {
        let fed = readers.feed(line);
        fed.map_err(|cause| bad_input!("{title}, line {}: {cause}", lines.number))?;
    }
    let mut found = readers.finish();
    found.retain(|profile| profile.leaves().next().is_some());
    if found.is_empty() {
        return Err(bad_input!(
            "{title} holds no profile; expected folded stacks, or the output of \
             perf script, perf report, perf diff, opreport or gprof"
        ));
    }
    let several = found.len() > 1;
    for (profile, number) in found.iter_mut().zip(1..) {
        profile.title = if several {
            format!("{title} #{number}")
        } else {
            title.clone()
        };
        check_shares(profile)?;
    }
    Ok(found)
}

/// Shares that include callees, or rows of two profiles, must not pass for self time.
fn check_shares(profile: &Profile) -> Result<()> {
    // Rounding can add to the sum of thousands of rows.
    let most = 102.0 + 0.005 * profile.functions.len() as f64;
    let sum: f64 = profile.leaves().map(|function| function.self_percent).sum();
    if sum > most {
        return Err(bad_input!(
            "{}: the functions' own shares add up to {sum:.0}%; keep the table's header, or use \
             `perf report --no-children`",
            profile.title
        ));
    }
    Ok(())
}

/// A file that we wrote ourselves, which needs no guessing.
pub fn folded_stacks(mut lines: Lines) -> Result<Stacks> {
    let name = lines.name().to_string();
    let mut stacks = Stacks::default();
    while let Some(line) = lines.next_line()? {
        let line = decode_line(line);
        let added = match folded::split_weight(line.trim()) {
            Some((stack, weight)) => folded::add(&mut stacks, stack, weight),
            None if line.trim().is_empty() => Ok(()),
            None => Err("this is not a folded stack".into()),
        };
        added.map_err(|cause| bad_input!("{name}, line {}: {cause}", lines.number))?;
    }
    if stacks.distinct() == 0 {
        Err(bad_input!("{name} holds no stacks"))
    } else {
        Ok(stacks)
    }
}
