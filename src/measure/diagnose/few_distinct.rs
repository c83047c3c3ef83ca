//! Equal keys share a bucket of a hash index, and each insert walks all the pages of its bucket.

use super::{Case, Check, Finding, Remedy};
use crate::measure::survey::Repeats;
use crate::record::{DiagnosisKind, TriedCure};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::FewDistinct,
    remedy,
    judge,
};

fn long_chains(case: &Case) -> Option<Repeats> {
    let repeats = case.survey?.repeats;
    repeats.filter(|repeats| repeats.make_long_chains())
}

fn remedy(case: &Case) -> Option<Remedy> {
    long_chains(case).map(|_| Remedy::Btree)
}

fn judge(case: &Case, tried: Option<&TriedCure>) -> Option<Finding> {
    let (survey, repeats) = (case.survey?, long_chains(case)?);
    let evidence = format!(
        "The hash index of {} has about {} for {}, and the average row shares its bucket with {} \
         others. Each insert walks a chain of up to {:.0} pages, so the work grows with the square \
         of the rows.{}",
        case.name,
        units::plural(repeats.distinct, "distinct key"),
        units::plural(survey.rows, "row"),
        units::amount(repeats.rows_alike),
        repeats.chain_pages(),
        case.gain("As a btree", tried)
    );
    let finding = Finding {
        evidence,
        advice: "Use a btree, which copes with repeated keys.".into(),
        sql: Some(format!("{};", survey.btree_statement())),
    };
    Some(finding.unless_disproved(tried))
}
