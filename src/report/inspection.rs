//! What is said about an index file.

use serde::Serialize;

use super::sections::{Section, Table};
use crate::record::Shape;
use crate::units::{self, count, three_digits};

#[derive(Serialize)]
pub struct Inspection {
    pub pages: u64,
    #[serde(skip)]
    pub bytes: u64,
    pub segments: usize,
    pub depth: u32,
    #[serde(flatten)]
    pub shape: Shape,
    pub digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opclass: Option<&'static str>,
    /// Which of the class's checks could not be made, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<String>,
    pub problems: Vec<String>,
}

pub fn describe(file: &str, inspection: &Inspection) -> Vec<Section> {
    let mut sections = vec![Section::Lead(lead(file, inspection))];
    sections.extend(inspection.problems.iter().cloned().map(Section::Warning));
    let tables = [shape_table(inspection), depth_table(&inspection.shape)];
    sections.extend(tables.into_iter().filter_map(Table::into_section));
    if let Some(unchecked) = &inspection.unchecked {
        sections.push(Section::Note(unchecked.clone()));
    }
    if inspection.opclass.is_none() {
        let advice = "--opclass NAME also checks that every value lies where a search looks for it";
        sections.push(Section::Note(advice.into()));
    }
    sections
}

fn lead(file: &str, inspection: &Inspection) -> String {
    let health = match inspection.problems.len() {
        0 if inspection.unchecked.is_some() => "no problem found in what could be checked".into(),
        0 => "no problem found".into(),
        problems => units::plural(problems, "problem"),
    };
    format!(
        "{file}: {} in {}, {} deep; {health}.",
        units::plural(inspection.shape.leaf_tuples, "row"),
        units::plural(inspection.pages, "page"),
        units::plural(inspection.depth, "level")
    )
}

fn shape_table(inspection: &Inspection) -> Table {
    let shape = &inspection.shape;
    let filled = |pages: u64, percent: f64| format!("{}, {percent:.0}% full", count(pages));
    let nulls = format!(
        "{}, {} deep",
        count(shape.nulls.leaf_tuples),
        shape.nulls.depth
    );
    let figures = [
        ("size", units::bytes(inspection.bytes)),
        ("mean depth of a row", three_digits(shape.mean_depth)),
        ("inner tuples", count(shape.inner_tuples)),
        ("fan-out", three_digits(shape.fan_out)),
        (
            "leaf pages",
            filled(shape.leaf_pages, shape.leaf_fill_percent),
        ),
        (
            "inner pages",
            filled(shape.inner_pages, shape.inner_fill_percent),
        ),
        ("free pages", count(shape.free_pages)),
        ("allTheSame tuples", count(shape.all_the_same_tuples)),
        ("dead tuples", count(shape.dead_tuples)),
        ("redirect tuples", count(shape.redirect_tuples)),
        ("placeholders", count(shape.placeholder_tuples)),
        ("nulls", nulls),
    ];
    let rows = figures.map(|(name, value)| vec![name.into(), value]);
    Table::new("Shape", ["figure", "value"], rows)
}

fn depth_table(shape: &Shape) -> Table {
    const LONGEST_BAR: u64 = 30;
    let bands = &shape.rows_by_depth;
    let most = bands.iter().map(|band| band.rows).fold(1, u64::max);
    let rows = bands.iter().map(|band| {
        let depth = if band.from == band.to {
            band.from.to_string()
        } else {
            format!("{} to {}", band.from, band.to)
        };
        let bar = "#".repeat((LONGEST_BAR * band.rows).div_ceil(most) as usize);
        vec![depth, count(band.rows), bar]
    });
    Table::new("Rows by depth", ["depth", "rows", "share"], rows)
}
