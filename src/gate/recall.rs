//! `--min-recall`: a floor for each variant's own recall.

use crate::record::judgement::{Line, Status};
use crate::record::{Run, Variant};
use crate::units;

pub fn check(run: &Run, percent: f64) -> Vec<Line> {
    // The baseline is judged only if there is nothing else.
    let first = usize::from(run.variants.len() > 1);
    let judged = run.variants[first..]
        .iter()
        .filter(|variant| variant.is_judged());
    judged.map(|variant| judge(variant, percent)).collect()
}

/// A build makes random choices, so the rule passes or fails only if every build does.
fn judge(variant: &Variant, percent: f64) -> Line {
    let (rule, name) = (format!("min-recall {percent}%"), &variant.name);
    let Some(queries) = variant
        .queries
        .as_ref()
        .filter(|queries| queries.recall.is_some())
    else {
        let evidence = format!("{name}: no query asked its index for nearest neighbours");
        return Line::new(Status::Inconclusive, &rule, evidence);
    };
    let recalls = || queries.rebuilt_recall.iter().copied().chain(queries.recall);
    let (least, most) = (recalls().fold(1.0, f64::min), recalls().fold(0.0, f64::max));
    let status = if least >= percent / 100.0 {
        Status::Pass
    } else if most < percent / 100.0 {
        Status::Fail
    } else {
        Status::Inconclusive
    };
    let evidence = format!(
        "{name}: recall from {} to {} in {}",
        units::share(least),
        units::share(most),
        units::plural(queries.rebuilt_recall.len(), "build")
    );
    Line::new(status, &rule, evidence)
}
