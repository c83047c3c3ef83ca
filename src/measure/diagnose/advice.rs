//! Which advice is given: none that its trial did not bear out, and each piece once.

use std::collections::BTreeSet;

use super::Finding;
use super::input::share_saved;
use crate::record::{Diagnosis, TriedFix};

fn clearly_gains(tried: &TriedFix) -> bool {
    !tried.unfinished && tried.speedup() >= TriedFix::CLEAR_SPEEDUP && share_saved(tried).is_some()
}

fn clearly_loses(tried: &TriedFix) -> bool {
    let reversed = TriedFix {
        seconds_before: tried.seconds,
        seconds: tried.seconds_before,
        ..TriedFix::default()
    };
    tried.unfinished || clearly_gains(&reversed)
}

impl Finding {
    /// For a fix that is meant to save time: keeps the advice unless its trial showed no gain.
    pub(super) fn unless_disproved(self, tried: Option<&TriedFix>) -> Finding {
        let advice = match tried {
            Some(tried) if clearly_loses(tried) => "That is slower, so it is not advised.",
            Some(tried) if !clearly_gains(tried) => "That is no clear gain, so it is not advised.",
            _ => return self,
        };
        Finding {
            advice: advice.into(),
            sql: None,
            ..self
        }
    }
}

/// Of the diagnoses that give the same advice or set the same setting, the one with the largest
/// gain keeps its advice. All keep their findings and their order.
pub fn advise_once(mut all: Vec<Diagnosis>) -> Vec<Diagnosis> {
    // Variants that differ only in their code share one trial, which stands for them all.
    let tried_kinds: BTreeSet<_> = (all.iter().filter(|it| it.tried.is_some()))
        .map(|it| it.kind)
        .collect();
    let gain = |it: &Diagnosis| it.tried.map_or(0.0, |tried| tried.speedup());
    let mut best_first: Vec<&mut Diagnosis> = all.iter_mut().collect();
    best_first.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    let mut given = BTreeSet::new();
    for diagnosis in best_first {
        let subjects = subjects(diagnosis);
        let was_tried_elsewhere =
            diagnosis.tried.is_none() && tried_kinds.contains(&diagnosis.kind);
        if was_tried_elsewhere || !given.is_disjoint(&subjects) {
            diagnosis.advice.clear();
            diagnosis.sql = None;
        } else {
            given.extend(subjects);
        }
    }
    all
}

/// What its SQL changes: each setting whatever the value, and any other statement as it stands.
fn subjects(diagnosis: &Diagnosis) -> BTreeSet<String> {
    let statements = diagnosis
        .sql
        .iter()
        .flat_map(|sql| sql.split_terminator(";\n"));
    let subject = |statement: &str| match statement.split_once(" = ") {
        Some((setting, _)) if setting.starts_with("SET ") => setting.to_string(),
        _ => statement.trim_end_matches(';').to_string(),
    };
    statements.map(subject).collect()
}
