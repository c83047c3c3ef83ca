//! Each function's lines, packed for `lines.js`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::{LoadedRun, Variant};
use crate::report::lines::{Listing, Side, listings, symbols_with_lines};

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
    /// With the percentages of self time and of calls.
    Hot(u32, f32, f32),
}

pub fn pack(opened: &LoadedRun) -> PackedLines<'_> {
    let titles = opened.profiles.iter().map(|profile| &profile.title);
    let variants: Vec<&Variant> = titles.flat_map(|name| opened.run.variant(name)).collect();
    let mut packed = PackedLines::new();
    for symbol in symbols_with_lines(&variants) {
        let listings = listings(opened, &variants, symbol).into_iter();
        packed.insert(symbol, listings.map(pack_listing).collect());
    }
    packed
}

fn pack_listing(listing: Listing) -> PackedListing {
    let pack_side = |side: Side| match side.self_percent + side.calls_percent {
        0.0 => PackedSide::Cold(side.line),
        _ => PackedSide::Hot(
            side.line,
            side.self_percent as f32,
            side.calls_percent as f32,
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
