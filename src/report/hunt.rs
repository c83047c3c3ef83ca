//! What is said about a hunt.

use super::answer::{self, Difference, difference};
use super::blocks::{Block, Table, cell};
use super::worth::SAID_AS_FACTOR;
use crate::record::hunt::{GrownFunction, Hunt, Loss, LossMetric, SkippedShape, Suspicion};
use crate::text::joined_lines;
use crate::units::{self, plural, three_digits};

const MOST_LISTED: usize = 5;

pub fn describe(hunt: &Hunt) -> Vec<Block> {
    let mut blocks = vec![Block::Lead(lead(hunt))];
    if let Some(why) = &hunt.stopped {
        blocks.push(Block::Warning(format!("the hunt ended early: {why}")));
    }
    blocks.extend(
        hunt.warnings
            .iter()
            .map(|warning| Block::Warning(joined_lines(warning))),
    );
    if !hunt.losses.is_empty() {
        blocks.push(Block::Text(
            "Each loss was measured again on fresh rounds, and its figures come from those alone. \
             To repeat one, give its workload to `spgbench build` with the same variants."
                .into(),
        ));
    }
    for loss in &hunt.losses {
        blocks.push(Block::Text(format!(
            "{}: {}.",
            loss.workload,
            in_words(hunt, loss)
        )));
        blocks.extend(functions(hunt, loss).into_block());
    }
    let metrics: Vec<&str> = hunt.metrics.iter().map(|metric| metric.name()).collect();
    blocks.push(Block::Text(format!(
        "The variants were compared on {} for: {}. A change of time or size under 5% is not \
         looked for.",
        plural(hunt.tried, "shape"),
        metrics.join(", ")
    )));
    if hunt.dismissed > 0 {
        let suspicions = plural(hunt.dismissed, "suspicion");
        blocks.push(Block::Text(format!(
            "Fresh rounds did not bear out {suspicions}."
        )));
    }
    let tables = [
        covered(hunt),
        unconfirmed(&hunt.unconfirmed),
        skipped(&hunt.skipped),
    ];
    blocks.extend(tables.into_iter().filter_map(Table::into_block));
    blocks.extend(hunt.notes.iter().cloned().map(Block::Note));
    blocks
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
    let (Some(ratio), Some(bounds)) = (loss.ratio, loss.interval) else {
        return format!(
            "on {shape}, {variant} {}",
            cell(loss.fault.as_deref(), joined_lines)
        );
    };
    let baseline = baseline(hunt);
    let verb = match loss.metric {
        LossMetric::BuildTime => "builds",
        LossMetric::QueryTime => "searches",
        LossMetric::WriteTime => "writes",
        other => {
            return format!(
                "on {shape}, {variant} changes the index's {} by {} against {baseline} ({})",
                other.name(),
                units::change(ratio),
                answer::interval(bounds)
            );
        }
    };
    let Difference { size, range } = difference(ratio, bounds, SAID_AS_FACTOR);
    format!("on {shape}, {variant} {verb} {size} than {baseline} (95% interval {range})")
}

fn functions(hunt: &Hunt, loss: &Loss) -> Table {
    // All searches together may take less than a millisecond.
    let (unit, scale) = match loss.metric {
        LossMetric::QueryTime => ("microseconds", 1e3),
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

fn unconfirmed(all: &[Suspicion]) -> Table {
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

fn skipped(all: &[SkippedShape]) -> Table {
    let row = |found: &SkippedShape| vec![found.shape.clone(), joined_lines(&found.why)];
    let title = format!("Skipped ({} in all)", all.len());
    Table::new(
        title,
        ["shape", "why"],
        all.iter().take(MOST_LISTED).map(row),
    )
}
