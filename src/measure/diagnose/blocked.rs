//! A build that waits for another connection.

use super::{Check, DiagnosisInput, Finding};
use crate::record::{Blocker, DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Blocked,
    fix: |_| None,
    judge,
};

const SHORTEST_WAIT_SECONDS: f64 = 1.0;

fn judge(input: &DiagnosisInput, _: Option<&TriedFix>) -> Option<Finding> {
    let blocker = Blocker::longest_of(input.blockers)?;
    if blocker.waited_seconds < SHORTEST_WAIT_SECONDS {
        return None;
    }
    let mut evidence = format!(
        "For {}, {} waited for {}.",
        units::seconds(blocker.waited_seconds),
        input.name,
        blocker.with_table()
    );
    if let (Some(state), Some(seconds)) = (&blocker.state, blocker.transaction_seconds) {
        evidence += &format!(
            " That connection was {state}, and its transaction had been open for {}.",
            units::seconds(seconds)
        );
    }
    Some(Finding {
        evidence,
        advice:
            "A build goes on as soon as that transaction ends. Have its owner commit it or roll \
                 it back."
                .into(),
        sql: Some(match blocker.pid {
            0 => "SELECT * FROM pg_prepared_xacts;".into(),
            pid => format!("SELECT * FROM pg_stat_activity WHERE pid = {pid};"),
        }),
    })
}
