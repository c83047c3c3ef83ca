//! An HNSW graph that outgrows `maintenance_work_mem`, after which each row is inserted on disk.

use super::input::set_memory;
use super::{Basis, Check, DiagnosisInput, Finding, Fix};
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::MemoryCliff,
    fix,
    judge,
};

/// When it outgrows the memory, in words.
fn overflow(input: &DiagnosisInput) -> Option<String> {
    let stats = input.stats?;
    if let Some(rows) = input.graph_overflowed_at {
        return Some(format!("after {}", units::plural(rows, "row")));
    }
    let fitting = stats.share_in_graph_memory().filter(|share| *share < 1.0);
    let when = fitting.map(|share| format!("after about {:.0}% of the rows", 100.0 * share));
    match input.basis {
        // A build that finished would have said so.
        Basis::Measured => when.filter(|_| input.seconds.is_none() && !stats.lacks_shared_memory()),
        Basis::Forecast => when,
        // Its session may have less memory than we see, and its table more rows.
        Basis::Watched { is_slowing } if stats.method == "hnsw" => {
            match input.share_under(|frame| frame.contains("OnDisk")) {
                Some(0.0) => None,
                Some(_) => Some("by its profile".into()),
                None => is_slowing.then(|| "to judge by its rate, which has collapsed".into()),
            }
        }
        Basis::Watched { .. } => None,
    }
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    overflow(input)?;
    input.memory_needed.map(|bytes| Fix::Memory { bytes })
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let when = overflow(input)?;
    let is_guess = input.is_watched() && input.share_under(|_| true).is_none();
    let past = if is_guess {
        "probably outgrew"
    } else {
        "outgrew"
    };
    let evidence = format!(
        "The graph of {} {} {} {when}, and every later row is inserted on disk, which is far \
         slower.{}",
        input.name,
        input.tense(past, "will outgrow"),
        input.memory_setting(input.stats?),
        input.gain("In memory", tried)
    );
    let finding = Finding {
        evidence,
        advice: match input.memory_needed {
            Some(bytes) if input.is_watched() && bytes <= input.stats?.memory_bytes => format!(
                "{} would hold all of it, so its session must have set less.",
                units::bytes(bytes)
            ),
            Some(bytes) => format!("{} would hold all of it.", units::bytes(bytes)),
            None => "Give it more memory.".into(),
        },
        sql: input.memory_needed.map(set_memory),
    };
    Some(finding.unless_disproved(tried))
}
