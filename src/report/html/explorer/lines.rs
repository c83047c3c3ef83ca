//! Each function's lines, packed for `lines.js`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::{DetailedProfile, LoadedRun};
use crate::report::lines::{LineIndex, Listing, Side};

/// By the function's name.
pub type PackedLines<'a> = BTreeMap<&'a str, Vec<PackedListing<'a>>>;

#[derive(Serialize)]
pub struct PackedListing<'a> {
    inlined: Option<&'a str>,
    file: &'a str,
    rows: Vec<PackedRow<'a>>,
    unmatched: Vec<[usize; 2]>,
}

/// The source, and a side for each of the page's profiles.
#[derive(Serialize)]
struct PackedRow<'a>(Option<&'a str>, Vec<Option<PackedSide>>);

/// Most lines have no samples, and the page stays small if those are a number alone.
#[derive(Serialize)]
#[serde(untagged)]
enum PackedSide {
    Cold(u32),
    /// With the percentages of self time and of calls, the calls made, and all instructions.
    Hot(u32, f32, f32, u64, u64),
}

pub fn of_run(opened: &LoadedRun) -> PackedLines<'_> {
    let detailed = opened
        .profiles
        .iter()
        .flat_map(|it| opened.detailed(&it.title));
    pack(&Vec::from_iter(detailed))
}

pub fn pack<'a>(profiles: &[DetailedProfile<'a>]) -> PackedLines<'a> {
    let index = LineIndex::of(profiles);
    let packed = |symbol| {
        index
            .listings(symbol)
            .into_iter()
            .map(pack_listing)
            .collect()
    };
    index
        .symbols()
        .map(|symbol| (symbol, packed(symbol)))
        .collect()
}

fn pack_listing(listing: Listing) -> PackedListing {
    let pack_side = |side: Side| match (side.percent(), side.calls, side.total_instructions()) {
        (0.0, 0, 0) => PackedSide::Cold(side.line),
        (_, calls, instructions) => PackedSide::Hot(
            side.line,
            side.self_percent as f32,
            side.calls_percent as f32,
            calls,
            instructions,
        ),
    };
    let mut rows = Vec::new();
    for row in listing.lines {
        let sides = row.variants.into_iter().map(|side| side.map(pack_side));
        rows.push(PackedRow(row.source, sides.collect()));
    }
    PackedListing {
        inlined: listing.inlined,
        file: listing.file,
        rows,
        unmatched: listing.unmatched,
    }
}
