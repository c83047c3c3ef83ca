//! An HNSW graph that outgrows `maintenance_work_mem`, after which each row is inserted on disk.

use super::Standpoint;
use super::case::set_memory;
use super::{Case, Check, Finding, Remedy};
use crate::record::{DiagnosisKind, TriedCure};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::MemoryCliff,
    remedy,
    judge,
};

/// When it outgrows the memory, in words.
fn overflow(case: &Case) -> Option<String> {
    let survey = case.survey?;
    if let Some(rows) = case.usage.and_then(|usage| usage.graph_overflowed_at) {
        return Some(format!("after {}", units::plural(rows, "row")));
    }
    let fitting = survey
        .share_in_graph_memory()
        .filter(|share| *share < 1.0)?;
    let is_shown = match case.standpoint {
        // A build that finished would have said so.
        Standpoint::Measured => case.usage.is_none(),
        Standpoint::Forecast => true,
        Standpoint::Watched { is_slowing } => {
            let on_disk = case.share_under(|frame| frame.contains("OnDisk"));
            on_disk.map_or(is_slowing, |share| share > 0.0)
        }
    };
    is_shown.then(|| format!("after about {:.0}% of the rows", 100.0 * fitting))
}

fn remedy(case: &Case) -> Option<Remedy> {
    overflow(case)?;
    case.memory_needed.map(|bytes| Remedy::Memory { bytes })
}

fn judge(case: &Case, tried: Option<&TriedCure>) -> Option<Finding> {
    let when = overflow(case)?;
    let evidence = format!(
        "The graph of {} {} {} {when}, and every later row is inserted on disk, which is far \
         slower.{}",
        case.name,
        case.tense("outgrew", "will outgrow"),
        case.memory_setting(case.survey?),
        case.gain("In memory", tried)
    );
    let finding = Finding {
        evidence,
        advice: match case.memory_needed {
            Some(bytes) => format!("{} would hold all of it.", units::bytes(bytes)),
            None => "Give it more memory.".into(),
        },
        sql: case.memory_needed.map(set_memory),
    };
    Some(finding.unless_disproved(tried))
}
