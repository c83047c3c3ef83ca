//! Where the stacks of a server's processes start, and the frames that are no functions.

use serde::{Deserialize, Serialize};

use crate::profile::lines::Frame;

/// The leaf of a sample that was taken in the kernel.
pub const KERNEL: &str = "[kernel]";
/// Follows the root of a stack whose outer frames were not copied.
pub const TRUNCATED: &str = "[truncated]";
/// The CPU time that parallel workers used before they were seen.
pub const UNSAMPLED: &str = "[not sampled]";
/// Stacks start below the innermost of these, so that two versions' stacks line up.
const DISPATCHERS: [&str; 3] = [
    "standard_ProcessUtility",
    "exec_simple_query",
    "ParallelWorkerMain",
];
/// The same for a stack that is outside any statement.
const PROCESS_STARTS: [&str; 4] = [
    "PostgresMain",
    "AuxiliaryProcessMain",
    "postmaster_child_launch",
    "PostmasterMain",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProcessRole {
    /// The backend that runs the statement.
    Leader,
    Worker,
    /// It runs already and takes over work from backends, as an I/O worker does.
    Helper,
}

impl ProcessRole {
    /// The root of its stacks.
    pub fn root(self) -> &'static str {
        match self {
            ProcessRole::Leader => "statement",
            ProcessRole::Worker => "parallel worker",
            ProcessRole::Helper => "helper process",
        }
    }
}

/// `frames`, root first, with the role's root in place of those that only lead to the work.
pub(super) fn rooted(role: ProcessRole, mut frames: Vec<Frame>) -> Vec<Frame> {
    // A compiler's clone of a function has a suffix after a dot.
    let is = |frame: &Frame, name: &str| frame.name.split('.').next() == Some(name);
    let innermost = |names: &[&str]| {
        let is_named = |frame: &Frame| names.iter().any(|name| is(frame, name));
        frames.iter().rposition(is_named)
    };
    let start = innermost(&DISPATCHERS).or_else(|| innermost(&PROCESS_STARTS));
    let mut stack = vec![Frame::named(role.root())];
    if start.is_none() {
        stack.push(Frame::named(TRUNCATED));
    }
    let leaf = frames.pop();
    let callers = frames.into_iter().skip(start.map_or(0, |start| start + 1));
    // Whether this one is a frame of its own depends on the compiler.
    stack.extend(callers.filter(|caller| !is(caller, "ProcessUtilitySlow")));
    stack.extend(leaf);
    stack
}

/// The same for the names of a stack that was counted, which begins where the counting did.
pub(super) fn below_dispatcher<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let start = names.iter().rposition(|name| DISPATCHERS.contains(name));
    let below = names[start.map_or(0, |start| start + 1)..].iter().copied();
    below.filter(|name| *name != "ProcessUtilitySlow").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rerooted(folded: &str) -> String {
        let frames: Vec<Frame> = folded.split(';').map(Frame::named).collect();
        let stack = rooted(ProcessRole::Leader, frames);
        let names: Vec<String> = stack.into_iter().map(|frame| frame.name).collect();
        names.join(";")
    }

    #[test]
    fn a_stack_starts_below_its_dispatcher() {
        let stack = "PostgresMain;standard_ProcessUtility;ProcessUtilitySlow.isra.0;DefineIndex";
        assert_eq!(rerooted(stack), "statement;DefineIndex");
    }

    #[test]
    fn a_dispatcher_that_is_the_leaf_stays() {
        let stack = "PostgresMain;exec_simple_query";
        assert_eq!(rerooted(stack), "statement;exec_simple_query");
    }

    #[test]
    fn a_helpers_stack_starts_at_its_main_function() {
        let stack = "PostmasterMain;postmaster_child_launch;IoWorkerMain;preadv";
        assert_eq!(rerooted(stack), "statement;IoWorkerMain;preadv");
    }

    #[test]
    fn a_stack_without_its_outer_frames_is_marked() {
        assert_eq!(rerooted("a;b"), "statement;[truncated];a;b");
    }
}
