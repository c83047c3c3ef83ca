//! How large a profile we read.

use crate::limits;

pub fn check_size(depth: usize, distinct: usize) -> Result<(), String> {
    if depth > limits::STACK_DEPTH {
        Err(format!(
            "a stack is deeper than the limit of {} frames",
            limits::STACK_DEPTH
        ))
    } else if distinct > limits::DISTINCT_STACKS {
        Err(format!(
            "there are more than the limit of {} distinct stacks",
            limits::DISTINCT_STACKS
        ))
    } else {
        Ok(())
    }
}
