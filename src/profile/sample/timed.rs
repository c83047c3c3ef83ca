//! When each sample of one build was taken. A long build's are thinned out evenly.

use std::time::Instant;

use crate::os::process::Process;

const MOST_SAMPLES: usize = 16_000;

#[derive(Debug, Clone, Copy)]
pub struct TimedSample {
    pub process: Process,
    pub at: Instant,
    /// Its place in `TimedSamples::stacks`.
    pub stack: usize,
}

#[derive(Debug, Default)]
pub struct TimedSamples {
    pub samples: Vec<TimedSample>,
    /// Each root first.
    pub stacks: Vec<Vec<String>>,
    /// The CPU time that one of these stands for.
    pub seconds_each: f64,
}

/// Keeps every item at first, then every second one, then every fourth, and so on.
pub(super) struct Thinned<T> {
    pub kept: Vec<T>,
    pub stride: u64,
    offered: u64,
}

impl<T> Thinned<T> {
    pub fn new() -> Self {
        Thinned {
            kept: Vec::new(),
            stride: 1,
            offered: 0,
        }
    }

    pub fn offer(&mut self, item: T) {
        if self.offered.is_multiple_of(self.stride) {
            self.kept.push(item);
        }
        self.offered += 1;
        if self.kept.len() == MOST_SAMPLES {
            self.kept = self.kept.drain(..).step_by(2).collect();
            self.stride *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_of_a_long_build_is_spread_evenly() {
        let mut thinned = Thinned::new();
        (0..100_000).for_each(|item| thinned.offer(item));
        assert_eq!(thinned.stride, 8);
        assert_eq!(thinned.kept, Vec::from_iter((0..100_000).step_by(8)));
    }
}
