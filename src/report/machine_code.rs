//! What `--asm` says: samples and counts beside a function's instructions.

use serde::Serialize;

use super::sections::{Section, Table};
use super::side_by_side::{Counts, Times, around_largest, short_place};
use crate::error::{Result, bad_input, unknown_name};
use crate::profile::Profile;
use crate::profile::machine_code::{FunctionCode, MachineCode};
use crate::profile::names::libc_routine;
use crate::record::DetailedProfile;

const CONTEXT_ROWS: usize = 3;

#[derive(Serialize)]
pub struct Assembly<'a> {
    symbol: &'a str,
    /// One for each variant that has the function, and for each clone of it there.
    listings: Vec<Listing<'a>>,
}

#[derive(Serialize)]
struct Listing<'a> {
    variant: &'a str,
    instructions: Vec<Row<'a>>,
    #[serde(skip)]
    profile: &'a Profile,
}

#[derive(Default, Serialize)]
struct Row<'a> {
    offset: u32,
    text: String,
    self_percent: f64,
    calls_percent: f64,
    /// How often the counted build ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

fn rows<'a>(
    function: &'a FunctionCode,
    code: &MachineCode,
    profile: &Profile,
) -> Result<Vec<Row<'a>>> {
    let percent = |samples: f64| 100.0 * samples / profile.samples.unwrap_or(1) as f64;
    let is_counted = function.costs.values().any(|cost| cost.count > 0);
    let instructions = code.instructions_of(function)?;
    let mut rows = Vec::from_iter(instructions.into_iter().map(|instruction| Row {
        offset: instruction.offset,
        text: instruction.text,
        count: is_counted.then_some(0),
        ..Row::default()
    }));
    // A count has the offset of its call, and a sample a later one, so the count names the callee.
    for (offset, cost) in &function.costs {
        let after = rows.partition_point(|row| row.offset <= *offset);
        let Some(row) = rows[..after].last_mut() else {
            continue;
        };
        row.self_percent += percent(cost.samples);
        row.calls_percent += percent(cost.call_samples);
        row.count = row.count.map(|count| count + cost.count);
        if let Some(at) = &cost.line {
            (row.file, row.line) = (Some(at.file.as_str()), Some(at.line));
        }
        if let Some(callee) = cost.callee.as_ref().filter(|_| !row.text.ends_with('>')) {
            // A direct call's address is that of a layout which is gone.
            let call = row.text.split(" 0x").next().unwrap_or_default();
            row.text = format!("{call} <{callee}>");
        }
    }
    Ok(rows)
}

pub fn assembly<'a>(sides: &[DetailedProfile<'a>], symbol: &'a str) -> Result<Assembly<'a>> {
    let (mut listings, mut known) = (Vec::new(), Vec::new());
    for DetailedProfile { profile, code, .. } in sides {
        let Some(code) = code else {
            return Err(bad_input!(
                "{} has no machine code; a run that spgbench profiles keeps it",
                profile.title
            ));
        };
        let code = code.as_ref().map_err(Clone::clone)?;
        for function in &code.functions {
            known.push(function.symbol.as_str());
            if function.symbol == libc_routine(symbol) {
                listings.push(Listing {
                    variant: &profile.title,
                    instructions: rows(function, code, profile)?,
                    profile,
                });
            }
        }
    }
    if listings.is_empty() {
        return Err(unknown_name(
            "function whose machine code this run keeps",
            symbol,
            known,
        ));
    }
    Ok(Assembly { symbol, listings })
}

impl Assembly<'_> {
    /// Each listing shows its `most` hottest instructions, with those around them.
    pub fn describe(&self, most: usize) -> Vec<Section> {
        let lead = format!(
            "The machine code of {}, around its hottest instructions.",
            self.symbol
        );
        let mut sections = vec![Section::Lead(lead)];
        let tables = self.listings.iter().map(|listing| listing.table(most));
        sections.extend(tables.filter_map(Table::into_section));
        let skid = "A sample often lands just after the instruction that waited.";
        sections.push(Section::Text(skid.into()));
        sections
    }
}

impl Listing<'_> {
    fn table(&self, most: usize) -> Table {
        let profile = self.profile;
        let (counts, times) = (Counts::of([profile]), Times::of([profile]));
        let all = profile.work.as_ref().and_then(|work| work.instructions());
        let weight = |row: &Row| {
            let counted = 100.0 * row.count.unwrap_or(0) as f64 / all.unwrap_or(1) as f64;
            counted.max(row.self_percent + row.calls_percent)
        };
        let weights = Vec::from_iter(self.instructions.iter().map(weight));
        let shown = around_largest(&weights, most, CONTEXT_ROWS);
        let cells = |at: &usize| {
            let row = &self.instructions[*at];
            vec![
                format!("{:#x}", row.offset),
                times.cell([(profile, row.self_percent)]),
                times.cell([(profile, row.calls_percent)]),
                counts.cell(row.count.map(|count| (profile, count))),
                row.text.clone(),
                short_place(row.file, row.line),
            ]
        };
        let header = [
            "offset".into(),
            times.heading("self "),
            times.heading("called "),
            counts.heading("runs"),
            "instruction".into(),
            "line".into(),
        ];
        let (variant, count) = (self.variant, self.instructions.len());
        let title = format!("In {variant}: {} of {count} instructions", shown.len());
        Table::new(title, header, shown.iter().map(cells))
    }
}
