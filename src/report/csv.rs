//! A run as CSV.

use super::sections::cell;
use crate::error::{Context, Result};
use crate::profile::Profile;
use crate::record::{Quantity, Run};
use crate::text::printable;

/// A spreadsheet would run text that starts like a formula.
fn text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        return format!("'{}", printable(text));
    }
    printable(text).into_owned()
}

fn number(number: Option<impl ToString>) -> String {
    cell(number, |number| number.to_string())
}

fn write<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<String> {
    const FAILURE: &str = "cannot write CSV";
    // All text is quoted, so that a `;` in a name cannot start a cell where that is the separator.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(Vec::new());
    writer.write_record(header).or_fail(FAILURE)?;
    for row in rows {
        writer.write_record(row).or_fail(FAILURE)?;
    }
    String::from_utf8(writer.into_inner().or_fail(FAILURE)?).or_fail(FAILURE)
}

pub fn variants(run: &Run) -> Result<String> {
    let rows = run.variants.iter().map(|variant| {
        let comparison = run.time_comparison(&variant.name);
        let interval = comparison.and_then(|comparison| comparison.interval);
        let verdict = match variant.error {
            Some(_) => "failed".into(),
            None => cell(comparison, |comparison| comparison.verdict.name().into()),
        };
        let queries = variant.queries.as_ref();
        let queries = queries.filter(|queries| queries.using_index() > 0);
        [
            text(&variant.name),
            number(run.shown_seconds(variant, Quantity::BuildTime)),
            number(comparison.map(|comparison| comparison.ratio)),
            number(interval.map(|interval| interval.low)),
            number(interval.map(|interval| interval.high)),
            verdict,
            number(variant.instructions),
            number(variant.index.as_ref().map(|index| index.pages)),
            number(queries.map(|queries| queries.pages_read)),
            number(queries.and(run.shown_seconds(variant, Quantity::QueryTime))),
            number(queries.and_then(|queries| queries.recall)),
            number(run.shown_seconds(variant, Quantity::WriteTime)),
        ]
    });
    write(
        [
            "variant",
            "seconds",
            "ratio",
            "low",
            "high",
            "verdict",
            "instructions",
            "pages",
            "pages_read",
            "query_seconds",
            "recall",
            "write_seconds",
        ],
        rows,
    )
}

pub fn functions(profiles: &[Profile]) -> Result<String> {
    let rows = profiles.iter().flat_map(|profile| {
        profile.functions.iter().map(|function| {
            [
                text(&profile.title),
                text(&function.symbol),
                function.self_percent.to_string(),
                number(function.total_percent),
                number(profile.milliseconds(function.self_percent)),
            ]
        })
    });
    write(
        [
            "profile",
            "symbol",
            "self_percent",
            "total_percent",
            "self_ms",
        ],
        rows,
    )
}
