//! Reads other tools' profiles: `perf script`, folded stacks, and tables however they were pasted.
//!
//! Each reader is fed lines. Until one recognises a line for sure, the tolerant ones see them all.

mod folded;
mod paste;
mod script;
mod table;

use super::{Profile, Stacks};
use crate::error::{Result, bad_input};
use crate::limits;
use crate::text::{Lines, decode_line};

/// Every profile in the file, in order; at least one.
pub fn profiles(mut lines: Lines) -> Result<Vec<Profile>> {
    let title = lines.name().to_string();
    let mut script: Option<script::Reader> = None;
    let (mut tables, mut folded) = (table::Reader::default(), folded::Reader::default());
    while let Some(line) = lines.next_line()? {
        let fed = if let Some(script) = &mut script {
            script.feed(line)
        } else if line.starts_with(b"PERFILE2") {
            Err(
                "this is perf's binary recording; pass the output of `perf script -i FILE`"
                    .to_string(),
            )
        } else {
            let text = decode_line(line);
            let cleaned = paste::clean(&text);
            if tables.is_empty() && script::starts_sample(&cleaned) {
                script.insert(script::Reader::default()).feed(line)
            } else {
                tables.feed(&cleaned);
                folded.feed(&cleaned)
            }
        };
        fed.map_err(|cause| bad_input!("{title}, line {}: {cause}", lines.number))?;
    }
    let tables = tables.finish();
    let mut found = match script {
        Some(script) => script.finish().into_iter().collect(),
        None if folded.outweighs(tables.iter().map(|table| table.functions.len()).sum()) => {
            folded.finish()
        }
        None => tables,
    };
    found.retain(|profile| profile.leaves().next().is_some());
    if found.is_empty() {
        return Err(bad_input!(
            "{title} holds no profile; expected folded stacks, or the output of perf script, perf report, perf diff, opreport or gprof"
        ));
    }
    let several = found.len() > 1;
    for (profile, number) in found.iter_mut().zip(1..) {
        profile.title = if several {
            format!("{title} #{number}")
        } else {
            title.clone()
        };
    }
    Ok(found)
}

/// A file that we wrote ourselves, which needs no guessing.
pub fn folded_stacks(mut lines: Lines) -> Result<Stacks> {
    let (name, mut stacks) = (lines.name().to_string(), Stacks::default());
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

/// Whether the periods of one of perf's events are nanoseconds.
fn is_clock(event: &[u8]) -> bool {
    event.starts_with(b"cpu-clock") || event.starts_with(b"task-clock")
}

fn check_size(depth: usize, distinct: usize) -> Result<(), String> {
    if depth > limits::STACK_DEPTH {
        Err(format!(
            "a stack is deeper than the limit of {} frames",
            limits::STACK_DEPTH
        ))
    } else if distinct > limits::DISTINCT_STACKS {
        Err(format!(
            "there are more than the limit of {} distinct stacks",
            limits::DISTINCT_STACKS
        ))
    } else {
        Ok(())
    }
}
