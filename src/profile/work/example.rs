//! Counted profiles for tests.

use super::{CallCost, Context, Costs, OwnCost, Position, Work};
use crate::profile::Profile;

pub const ROWS: u64 = 10_000;

/// A stack, then for each row the calls of its leaf, and the leaf's own instructions in each call.
/// A caller's stack comes before those of its callees.
pub type Stack = (&'static str, u64, u64);

pub fn work(stacks: &[Stack]) -> Work {
    let mut costs = Costs::default();
    let own = |(_, calls, instructions): &Stack| ROWS * calls * instructions;
    for (context, stack) in stacks.iter().enumerate() {
        let (callers, leaf) = stack.0.rsplit_once(';').unwrap_or(("", stack.0));
        costs.contexts.push(Context::new(leaf, "postgres".into()));
        costs.own.push(OwnCost {
            context,
            position: Position::default(),
            cost: own(stack),
        });
        let is_below =
            |other: &&Stack| format!("{};", other.0).starts_with(&format!("{};", stack.0));
        if let Some(caller) = stacks.iter().position(|other| other.0 == callers) {
            costs.calls.push(CallCost {
                caller,
                callee: context,
                position: Position::default(),
                calls: ROWS * stack.1,
                cost: stacks.iter().filter(is_below).map(own).sum(),
            });
        }
    }
    costs.without_lines(ROWS)
}

pub fn profile(stacks: &[Stack]) -> Profile {
    Profile::of_work("", work(stacks).into())
}
