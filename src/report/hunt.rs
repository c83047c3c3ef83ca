//! What is said about a hunt.

use super::answer;
use super::document::warnings;
use super::sections::{Section, Table, cell};
use crate::record::hunt::{GrownFunction, Hunt, Loss, LossKind, SkippedShape, Suspicion};
use crate::record::{Comparison, Quantity};
use crate::text::joined_lines;
use crate::units::{plural, three_digits};

const MOST_LISTED: usize = 5;

pub fn describe(hunt: &Hunt) -> Vec<Section> {
    let mut sections = answer_and_warnings(hunt);
    if !hunt.losses.is_empty() {
        sections.push(Section::Text(
            "Each loss was measured again on fresh rounds, and its figures come from those alone. \
             To repeat one, give its workload to `spgbench build` with the same variants."
                .into(),
        ));
    }
    for loss in &hunt.losses {
        sections.push(Section::Text(match hunt.losses.len() {
            1 => format!("Its workload is {}.", loss.workload),
            _ => format!("{}: {}.", loss.workload, in_words(hunt, loss)),
        }));
        sections.extend(functions(hunt, loss).into_section());
    }
    let metrics: Vec<&str> = hunt.metrics.iter().map(|metric| metric.name()).collect();
    sections.push(Section::Text(format!(
        "The variants were compared on {} for: {}. A change of time or size under 5% is not \
         looked for.",
        plural(hunt.tried, "shape"),
        metrics.join(", ")
    )));
    if hunt.dismissed > 0 {
        let suspicions = plural(hunt.dismissed, "suspicion");
        sections.push(Section::Text(format!(
            "Fresh rounds did not bear out {suspicions}."
        )));
    }
    let tables = [
        covered(hunt),
        unconfirmed(&hunt.unconfirmed),
        skipped(&hunt.skipped),
    ];
    sections.extend(tables.into_iter().filter_map(Table::into_section));
    sections.extend(hunt.metadata.notes.iter().cloned().map(Section::Note));
    sections
}

pub(super) fn answer_and_warnings(hunt: &Hunt) -> Vec<Section> {
    let mut sections = vec![Section::Lead(lead(hunt))];
    sections.extend(warnings(&hunt.metadata, "the hunt ended early"));
    sections
}

fn lead(hunt: &Hunt) -> String {
    let shapes = plural(hunt.tried, "shape");
    match &hunt.losses[..] {
        [] if hunt.unconfirmed.is_empty() => format!("No loss was found in {shapes}."),
        [] => format!(
            "No loss was confirmed in {shapes}, but {} could not be ruled out.",
            plural(hunt.unconfirmed.len(), "suspicion")
        ),
        [only] => format!("One loss was found: {}.", in_words(hunt, only)),
        [worst, ..] => {
            let count = hunt.losses.len();
            format!(
                "{count} losses were found. The worst: {}.",
                in_words(hunt, worst)
            )
        }
    }
}

fn baseline(hunt: &Hunt) -> &str {
    hunt.variants.first().map_or("the baseline", String::as_str)
}

fn in_words(hunt: &Hunt, loss: &Loss) -> String {
    let Loss { shape, variant, .. } = loss;
    let finding = match (loss.metric, loss.ratio) {
        (LossKind::Worse(quantity), Some(ratio)) => answer::in_words(&Comparison::new(
            quantity,
            [variant, baseline(hunt)],
            ratio,
            loss.interval,
        )),
        _ => format!("{variant} {}", cell(loss.fault.as_deref(), joined_lines)),
    };
    format!("on {shape}, {finding}")
}

fn functions(hunt: &Hunt, loss: &Loss) -> Table {
    // All searches together may take less than a millisecond.
    let (unit, scale) = match loss.metric {
        LossKind::Worse(Quantity::QueryTime) => ("microseconds", 1e3),
        _ => ("milliseconds", 1.0),
    };
    let row = |function: &GrownFunction| {
        let [before, after] =
            [function.before_ms, function.after_ms].map(|ms| three_digits(scale * ms));
        vec![function.symbol.clone(), before, after]
    };
    Table::new(
        format!("Functions that grew, in {unit} of self time"),
        ["function", baseline(hunt), &loss.variant],
        loss.functions.iter().map(row),
    )
}

fn covered(hunt: &Hunt) -> Table {
    let row = |(name, values): (&String, &Vec<String>)| vec![name.clone(), values.join(", ")];
    let title = "What was covered, besides distinct values in random order";
    Table::new(title, ["part", "values"], hunt.covered.iter().map(row))
}

pub(super) fn unconfirmed(all: &[Suspicion]) -> Table {
    let row = |found: &Suspicion| {
        vec![
            found.shape.clone(),
            found.variant.clone(),
            found.metric.name().into(),
        ]
    };
    let title = format!(
        "Neither confirmed nor ruled out, and perhaps only noise ({} in all)",
        all.len()
    );
    Table::new(
        title,
        ["shape", "variant", "in"],
        all.iter().take(MOST_LISTED).map(row),
    )
}

pub(super) fn skipped(all: &[SkippedShape]) -> Table {
    let row = |found: &SkippedShape| vec![found.shape.clone(), joined_lines(&found.why)];
    let title = format!("Skipped ({} in all)", all.len());
    Table::new(
        title,
        ["shape", "why"],
        all.iter().take(MOST_LISTED).map(row),
    )
}
