//! Rows in order can turn an SP-GiST tree into a chain.

use crate::measure::outcome::VariantOutcome;
use crate::record::{Diagnosis, Index, Variant};
use crate::units;

/// Shuffling must gain this much to be worth advising.
const WORTHWHILE_GAIN: f64 = 2.0;
/// A tree that is this many times deeper than it needs to be is suspect.
const SUSPECT_DEPTH: f64 = 4.0;

/// The levels that halving down to single pages takes.
fn depth_needed(leaf_pages: u64) -> f64 {
    (leaf_pages as f64).log2().ceil().max(0.0) + 1.0
}

/// Whether it is worth building the rows shuffled, to see if their order is the cause.
pub fn is_too_deep(index: &Index) -> bool {
    let shape = index.shape.as_ref();
    shape.is_some_and(|shape| shape.mean_depth > SUSPECT_DEPTH * depth_needed(shape.leaf_pages))
}

pub fn diagnose(variant: &Variant, outcome: &VariantOutcome) -> Option<Diagnosis> {
    let shuffled = outcome.shuffled.as_ref()?;
    let index = variant.index.as_ref()?;
    let gain = variant.wall_seconds.or(variant.seconds)? / shuffled.seconds;
    if gain < WORTHWHILE_GAIN {
        return None;
    }
    let finding = format!(
        "The tree of {} is {} levels deep where a balanced one needs about {}: rows in this \
         order make it a chain, so the work grows with the square of the rows. Shuffled, the \
         same rows built in {}, about {gain:.0} times faster.",
        variant.name,
        units::count(index.depth?.into()),
        depth_needed(index.shape.as_ref()?.leaf_pages),
        units::seconds(shuffled.seconds),
    );
    let table = &shuffled.table;
    Some(Diagnosis {
        finding,
        advice: "Load the table in random order, and index that.".into(),
        sql: Some(format!(
            "CREATE TABLE shuffled AS SELECT * FROM {table} ORDER BY random();"
        )),
    })
}
