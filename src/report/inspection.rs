//! What is said about an index file.

use serde::Serialize;

use super::blocks::{Block, Table};
use crate::engine::page::PAGE_SIZE;
use crate::record::Shape;
use crate::units::{self, count, three_digits};

#[derive(Serialize)]
pub struct Inspection {
    pub pages: u64,
    pub segments: usize,
    pub depth: u32,
    #[serde(flatten)]
    pub shape: Shape,
    pub digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opclass: Option<&'static str>,
    pub problems: Vec<String>,
}

pub fn describe(file: &str, inspection: &Inspection) -> Vec<Block> {
    let Inspection {
        pages,
        depth,
        shape,
        problems,
        ..
    } = inspection;
    let health = if problems.is_empty() {
        "no problem found".into()
    } else {
        units::plural(problems.len(), "problem")
    };
    let lead = format!(
        "{file}: {} in {}, {} deep; {health}.",
        units::plural(shape.leaf_tuples, "row"),
        units::plural(*pages, "page"),
        units::plural(*depth, "level")
    );
    let figures = [
        ("size", units::bytes(pages * PAGE_SIZE as u64)),
        ("mean depth of a row", three_digits(shape.mean_depth)),
        ("inner tuples", count(shape.inner_tuples)),
        ("fan-out", three_digits(shape.fan_out)),
        (
            "leaf pages",
            format!(
                "{}, {:.0}% full",
                count(shape.leaf_pages),
                shape.leaf_fill_percent
            ),
        ),
        (
            "inner pages",
            format!(
                "{}, {:.0}% full",
                count(shape.inner_pages),
                shape.inner_fill_percent
            ),
        ),
        ("free pages", count(shape.free_pages)),
        ("allTheSame tuples", count(shape.all_the_same_tuples)),
        ("dead tuples", count(shape.dead_tuples)),
        ("redirect tuples", count(shape.redirect_tuples)),
        ("placeholders", count(shape.placeholder_tuples)),
        (
            "nulls",
            format!(
                "{}, {} deep",
                count(shape.nulls.leaf_tuples),
                shape.nulls.depth
            ),
        ),
    ];
    let most = shape
        .rows_by_depth
        .iter()
        .map(|band| band.rows)
        .max()
        .unwrap_or(1)
        .max(1);
    let bands = shape.rows_by_depth.iter().map(|band| {
        let depth = if band.from == band.to {
            band.from.to_string()
        } else {
            format!("{} to {}", band.from, band.to)
        };
        vec![
            depth,
            count(band.rows),
            "#".repeat((30 * band.rows).div_ceil(most) as usize),
        ]
    });
    let tables = [
        Table::new(
            "Shape",
            ["figure", "value"],
            figures.map(|(name, value)| vec![name.into(), value]),
        ),
        Table::new("Rows by depth", ["depth", "rows", "share"], bands),
    ];
    let unchecked = inspection.opclass.is_none().then(|| {
        Block::Note(
            "--opclass NAME also checks that every value lies where a search looks for it".into(),
        )
    });
    let problems = problems.iter().cloned().map(Block::Warning);
    [Block::Lead(lead)]
        .into_iter()
        .chain(problems)
        .chain(tables.into_iter().filter_map(Table::into_block))
        .chain(unchecked)
        .collect()
}
