//! A hunt in one screen: a row for each loss, and what else fits.

use super::fit::Part;
use super::on_one_screen;
use crate::record::hunt::{Hunt, Loss};
use crate::report::hunt::{answer_and_warnings, skipped, unconfirmed};
use crate::report::plain;
use crate::report::sections::{Section, Table};
use crate::units::{self, plural};

const GREW: &str = "grew";
const VARIANT: &str = "variant";

pub fn hunt(hunt: &Hunt) -> String {
    let optional = |table: Table| Part::whole(table.into_section()).optional();
    let notes = hunt.metadata.notes.iter().cloned().map(Section::Note);
    let parts = vec![
        Part::whole(answer_and_warnings(hunt)),
        Part::whole(losses(hunt).into_section()),
        Part::whole(left_open(hunt)),
        Part::whole(notes).optional(),
        optional(unconfirmed(&hunt.unconfirmed)),
        optional(skipped(&hunt.skipped)),
    ];
    on_one_screen(parts)
}

fn losses(hunt: &Hunt) -> Table {
    let row = |loss: &Loss| {
        // The type, the rows and the seed are those of every shape.
        let is_shared = |word: &&str| {
            ["type=", "rows=", "seed="]
                .iter()
                .any(|it| word.starts_with(it))
        };
        let features = Vec::from_iter(loss.shape.split(' ').filter(|word| !is_shared(word)));
        let grown = loss.functions.first().map(|function| &function.symbol);
        vec![
            loss.workload.clone(),
            if features.is_empty() {
                "plain".into()
            } else {
                features.join(" ")
            },
            loss.variant.clone(),
            loss.metric.name().into(),
            loss.ratio.map(units::change).unwrap_or_default(),
            grown.cloned().unwrap_or_default(),
        ]
    };
    let header = ["workload", "shape", VARIANT, "loses in", "change", GREW];
    let spare: &[&str] = if hunt.variants.len() > 2 {
        &[GREW]
    } else {
        &[VARIANT, GREW]
    };
    Table::untitled(header, hunt.losses.iter().map(row)).narrowed(plain::screen_width(), spare)
}

/// The first sentence has the suspicions where there is no loss.
fn left_open(hunt: &Hunt) -> Option<Section> {
    let mut open = Vec::new();
    if !hunt.losses.is_empty() && !hunt.unconfirmed.is_empty() {
        open.push(format!(
            "{} could not be ruled out",
            plural(hunt.unconfirmed.len(), "suspicion")
        ));
    }
    if !hunt.skipped.is_empty() {
        open.push(format!(
            "{} could not be compared",
            plural(hunt.skipped.len(), "shape")
        ));
    }
    (!open.is_empty()).then(|| Section::Text(format!("{}.", units::list(open, "and"))))
}
