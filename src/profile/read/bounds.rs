//! How large a profile we read.

use crate::os::machine::{memory_in_use, memory_left};
use crate::{limits, units};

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

pub fn check_events(events: usize) -> Result<(), String> {
    if events > limits::EVENTS {
        return Err(format!(
            "there are more than the limit of {} events",
            limits::EVENTS
        ));
    }
    Ok(())
}

/// Watches what reading takes, so that it stops before the memory ends.
#[derive(Default)]
pub struct Room {
    bytes_since_look: usize,
    /// At the first look.
    in_use_at_first: Option<u64>,
    /// Asking what is left is slow, so it waits until this much has been taken.
    next_alarm: u64,
}

impl Room {
    const BYTES_BETWEEN_LOOKS: usize = 256 << 10;
    /// Hash tables double, and the table of functions is still to be made.
    const GROWTH_TO_COME: u64 = 3;

    pub fn check(&mut self, line: &[u8]) -> Result<(), String> {
        self.bytes_since_look += line.len() + 1;
        if self.bytes_since_look < Room::BYTES_BETWEEN_LOOKS {
            return Ok(());
        }
        self.bytes_since_look = 0;
        let in_use = memory_in_use();
        let taken = in_use.saturating_sub(*self.in_use_at_first.get_or_insert(in_use));
        if taken < self.next_alarm {
            return Ok(());
        }
        let left = memory_left();
        if Room::GROWTH_TO_COME * taken > left {
            return Err(format!(
                "the profile has taken {} of memory so far, and the {} that are left will not \
                 hold the rest of the work; allow more memory, or record fewer or shallower stacks",
                units::bytes(taken),
                units::bytes(left)
            ));
        }
        self.next_alarm = taken + (1 << 20);
        Ok(())
    }
}
