//! What the record says of a variant's timeline.

use crate::record::{ProcessRole, Timeline, TimelineSummary};

pub fn summary(name: &str, timeline: &Timeline) -> Option<TimelineSummary> {
    let workers = timeline.breakdown(ProcessRole::Worker);
    let parallel_seconds = timeline.seconds - timeline.serial_seconds;
    Some(TimelineSummary {
        file: format!("{name}.timeline.json"),
        serial_share: timeline.serial_seconds / timeline.seconds,
        most_gain_seconds: workers.is_some().then_some(parallel_seconds),
        leader: timeline.breakdown(ProcessRole::Leader)?,
        workers,
    })
}
