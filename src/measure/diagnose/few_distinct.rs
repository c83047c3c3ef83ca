//! Equal keys share a bucket of a hash index, and each insert walks all the pages of its bucket.

use super::{Check, DiagnosisInput, Finding, Fix};
use crate::measure::stats::Repeats;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::FewDistinct,
    fix,
    judge,
};

fn long_chains(input: &DiagnosisInput) -> Option<Repeats> {
    let repeats = input.stats?.repeats;
    repeats.filter(|repeats| repeats.make_long_chains())
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    long_chains(input).map(|_| Fix::Btree)
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let (stats, repeats) = (input.stats?, long_chains(input)?);
    let evidence = format!(
        "The hash index of {} has about {} for {}, and the average row shares its bucket with {} \
         others. Each insert walks a chain of up to {:.0} pages, so the work grows with the square \
         of the rows.{}",
        input.name,
        units::plural(repeats.distinct, "distinct key"),
        units::plural(stats.rows, "row"),
        units::amount(repeats.rows_alike),
        repeats.chain_pages(),
        input.gain("As a btree", tried)
    );
    let finding = Finding {
        evidence,
        advice: "Use a btree, which copes with repeated keys.".into(),
        sql: Some(format!("{};", stats.btree_statement())),
    };
    Some(finding.unless_disproved(tried))
}
