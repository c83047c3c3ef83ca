//! Keeps the work on large profiles within the memory that there is.

use crate::error::{Result, bad_input};
use crate::os::machine::memory_left;
use crate::profile::narrow::{NARROW, merge_for_drawing};
use crate::profile::{Profile, Stacks};
use crate::units;

/// A function has a row in several tables, and its name is copied into each.
const BYTES_PER_FUNCTION: u64 = 700;
const COPIES_OF_A_NAME: u64 = 8;
/// A drawing holds its stacks as lines, as frames and as markup.
const COPIES_IN_A_DRAWING: u64 = 5;
/// A text that grows may have room for twice its length.
const COPIES_IN_A_TEXT: u64 = 2;

fn table_bytes(profiles: &[Profile]) -> u64 {
    let functions = profiles.iter().flat_map(|profile| &profile.functions);
    functions
        .map(|function| BYTES_PER_FUNCTION + COPIES_OF_A_NAME * function.symbol.len() as u64)
        .sum()
}

fn stack_bytes(profiles: &[Profile]) -> u64 {
    let stacks = profiles.iter().flat_map(|profile| &profile.stacks);
    stacks.map(Stacks::written_bytes).sum()
}

fn require(bytes: u64, what: &str, way_out: &str) -> Result<()> {
    let left = memory_left();
    if bytes > left {
        return Err(bad_input!(
            "{what} needs about {} of memory and {} is left; allow more memory, or {way_out}",
            units::bytes(bytes),
            units::bytes(left)
        ));
    }
    Ok(())
}

pub fn for_tables(profiles: &[Profile]) -> Result<()> {
    require(
        table_bytes(profiles),
        "listing the functions",
        "record fewer of them",
    )
}

pub fn for_export(profiles: &[Profile]) -> Result<()> {
    let bytes = COPIES_IN_A_TEXT * stack_bytes(profiles);
    require(bytes, "writing every stack", "choose another --format")
}

/// Merges narrow frames if the stacks are many, and then returns a note that says so.
pub fn for_drawing(profiles: &mut [Profile]) -> Result<Option<String>> {
    let merged_under = merge_for_drawing(profiles);
    let bytes = table_bytes(profiles) + COPIES_IN_A_DRAWING * stack_bytes(profiles);
    require(bytes, "drawing the stacks", "ask only for --json")?;
    Ok(merged_under.map(|percent| {
        format!(
            "the stacks are too many to draw, so the graphs show frames under {percent}% \
             as {NARROW}; the tables are exact"
        )
    }))
}
