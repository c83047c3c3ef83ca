//! An index whose searches read most of the table.

use super::{Case, Check, Finding, Remedy};
use crate::record::{DiagnosisKind, TriedCure};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Lossy,
    remedy,
    judge,
};

/// Any search reads much of a smaller table.
const FEWEST_PAGES: u64 = 100;
const MOST_OF_THE_TABLE: f64 = 0.5;
/// Below this, the order of the rows has next to nothing to do with the key.
const UNRELATED: f64 = 0.1;

/// The share of the table that one search reads, from the pages that all of them read.
fn share_read(case: &Case, heap_pages: u64) -> Option<f64> {
    let pages = Some(case.survey?.pages).filter(|pages| *pages >= FEWEST_PAGES)?;
    let searches = Some(case.queries?.using_index()).filter(|searches| *searches > 0)?;
    Some((heap_pages as f64 / searches as f64 / pages as f64).min(1.0))
}

fn measured_share(case: &Case) -> Option<f64> {
    share_read(case, case.queries?.heap_pages_read?).filter(|share| *share >= MOST_OF_THE_TABLE)
}

fn remedy(case: &Case) -> Option<Remedy> {
    measured_share(case)?;
    ["brin", "bloom"]
        .contains(&case.survey?.method.as_str())
        .then_some(Remedy::Btree)
}

fn judge(case: &Case, tried: Option<&TriedCure>) -> Option<Finding> {
    let survey = case.survey?;
    let mut evidence = match case.queries {
        Some(_) => format!(
            "Each search through the index of {} reads {} of the table's pages, so it does little \
             better than a scan.",
            case.name,
            units::share(measured_share(case)?)
        ),
        None => format!(
            "The order of the rows is unrelated to {} (correlation {:.2}). Unless equal values lie \
             together, each search through this BRIN index will read most of the table.",
            survey.keys.first()?,
            survey
                .correlation
                .filter(|found| found.abs() < UNRELATED && survey.pages >= FEWEST_PAGES)?
        ),
    };
    let with_btree = tried.and_then(|tried| share_read(case, tried.heap_pages_read?));
    if let Some(share) = with_btree {
        evidence += &format!(" Through a btree it read {}.", units::share(share));
    }
    let btree_helps = with_btree.map_or(survey.method == "brin", |share| share < MOST_OF_THE_TABLE);
    let (table, keys) = (&survey.table, survey.keys.join(", "));
    Some(if btree_helps {
        Finding {
            evidence,
            advice: "Use a btree, or keep the table in the order of the key.".into(),
            sql: Some(format!("CREATE INDEX ON {table} ({keys});")),
        }
    } else {
        Finding {
            evidence,
            advice: "Index only the rare values, with a WHERE clause, or keep the table in the \
                     order of the key."
                .into(),
            sql: None,
        }
    })
}
