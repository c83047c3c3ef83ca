//! Causes from exact calls alone: a function that is called as often as before, and calls another
//! more or less often.

use super::changed_calls::{Call, grouped};
use super::{Cause, Pair};

/// The share of all calls below which a change is not listed.
const SMALLEST_SHARE: f64 = 1e-3;

pub fn causes(pair: &Pair) -> Vec<Cause> {
    let [before, after] = &pair.graphs;
    let all_calls: u64 = before.nodes.values().map(|node| node.calls).sum();
    let smallest = (SMALLEST_SHARE * all_calls as f64).max(1.0);
    let mut causes = Vec::new();
    for (caller, node) in &before.nodes {
        let Some(node_after) = after.nodes.get(caller) else {
            continue;
        };
        if !before.has_counted(caller) || !after.has_counted(caller) {
            continue;
        }
        let own_change = node_after.calls as f64 - node.calls as f64;
        let mut changed = Call::all_by(caller, &pair.graphs);
        // Where the caller's own calls changed, so does all that it calls on the way.
        changed.retain(|call| {
            let added = call.own_added_calls([node.calls, node_after.calls]);
            added.abs() >= smallest && added * own_change <= 0.0
        });
        changed.sort_by(|a, b| b.added_calls().abs().total_cmp(&a.added_calls().abs()));
        let groups = grouped(&changed, before);
        causes.extend(groups.iter().map(|group| group.to_cause(caller, pair)));
    }
    let size = |cause: &Cause| cause.ms.unwrap_or(0.0).abs();
    causes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    causes
}
