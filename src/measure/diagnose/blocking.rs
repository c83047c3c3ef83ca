//! A build that other connections wait for.

use std::collections::BTreeSet;

use super::{Check, DiagnosisInput, Finding};
use crate::record::{Blocker, DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Blocking,
    fix: |_| None,
    judge,
};

fn judge(input: &DiagnosisInput, _: Option<&TriedFix>) -> Option<Finding> {
    let longest = Blocker::longest_of(input.queued)?;
    let connections = BTreeSet::from_iter(input.queued.iter().map(|it| it.pid));
    Some(Finding {
        evidence: format!(
            "The locks of {} held up {}, of which {} waited {}.",
            input.name,
            units::plural(connections.len(), "connection"),
            longest.who(),
            units::seconds(longest.waited_seconds)
        ),
        advice: "They go on when its transaction ends. A build with CONCURRENTLY lets reads and \
                 writes through."
            .into(),
        sql: None,
    })
}
