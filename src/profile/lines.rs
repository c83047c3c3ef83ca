//! Samples by line of source.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::names::clean;

/// The rest have too few samples to tell anything.
const MOST_LINES: usize = 1000;
/// A line that only calls is kept if it stands for this share of the samples.
const SMALLEST_CALLING_SHARE: f64 = 0.005;

/// One frame of a sampled stack.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frame {
    pub name: String,
    /// `None` without debug information.
    pub origin: Option<Origin>,
}

impl Frame {
    pub fn named(name: &str) -> Frame {
        Frame {
            name: name.into(),
            origin: None,
        }
    }
}

/// What an instruction was compiled from, and into.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    pub place: Place,
    pub binary: BinaryStamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BinaryStamp {
    /// Equal only for the same code.
    pub id: String,
    pub modified: SystemTime,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// In the body of the function that the stack shows.
    pub own: SourceLine,
    /// The innermost function that the compiler put in at that line.
    pub inlined: Option<Inlined>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Inlined {
    pub function: String,
    pub at: SourceLine,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl Place {
    pub fn lines(&self) -> impl Iterator<Item = &SourceLine> {
        let inlined = self.inlined.iter().map(|inlined| &inlined.at);
        [&self.own].into_iter().chain(inlined)
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut SourceLine> {
        let inlined = self.inlined.iter_mut().map(|inlined| &mut inlined.at);
        [&mut self.own].into_iter().chain(inlined)
    }
}

#[derive(Debug, Clone)]
pub struct SampledLine {
    pub symbol: String,
    pub origin: Origin,
    /// The samples that were taken at it.
    pub own: f64,
    /// Those taken in the functions that it called.
    pub calls: f64,
}

#[derive(Debug, Clone, Default)]
pub struct LineSamples(BTreeMap<(String, Place), SampledLine>);

impl LineSamples {
    /// `frames` is root first.
    pub fn add(&mut self, frames: &[Frame], samples: f64) {
        // A call that recurs counts once in a stack.
        let mut counted_calls = BTreeSet::new();
        for (depth, frame) in frames.iter().enumerate() {
            let Some(origin) = &frame.origin else {
                continue;
            };
            let symbol = clean(&frame.name);
            let line = self.0.entry((symbol.clone(), origin.place.clone()));
            let line = line.or_insert_with(|| SampledLine {
                symbol,
                origin: origin.clone(),
                own: 0.0,
                calls: 0.0,
            });
            if depth + 1 == frames.len() {
                line.own += samples;
            } else if counted_calls.insert((&frame.name, &origin.place.own)) {
                line.calls += samples;
            }
        }
    }

    /// Those worth keeping of a profile with `total` samples, with the most self time first.
    pub fn hottest(&self, total: f64) -> Vec<&SampledLine> {
        let matters =
            |line: &&SampledLine| line.own > 0.0 || line.calls >= SMALLEST_CALLING_SHARE * total;
        let mut lines: Vec<&SampledLine> = self.0.values().filter(matters).collect();
        lines.sort_by(|a, b| (b.own + b.calls).total_cmp(&(a.own + a.calls)));
        lines.truncate(MOST_LINES);
        lines.sort_by(|a, b| b.own.total_cmp(&a.own));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(name: &str, line: u32) -> Frame {
        let own = SourceLine {
            file: "a.c".into(),
            line,
        };
        let origin = Origin {
            place: Place { own, inlined: None },
            binary: BinaryStamp {
                id: String::new(),
                modified: SystemTime::UNIX_EPOCH,
            },
        };
        Frame {
            name: name.into(),
            origin: Some(origin),
        }
    }

    #[test]
    fn a_recursive_call_counts_once_and_a_clone_counts_as_its_function() {
        let (call, leaf) = (frame("walk", 5), frame("walk.part.0", 9));
        let mut lines = LineSamples::default();
        lines.add(&[call.clone(), call.clone(), leaf], 3.0);
        lines.add(&[call, Frame::named("memset")], 1.0);
        let hottest = lines.hottest(4.0);
        let found = hottest.iter().map(|line| {
            let number = line.origin.place.own.line;
            (line.symbol.as_str(), number, line.own, line.calls)
        });
        let expected = [("walk", 9, 3.0, 0.0), ("walk", 5, 0.0, 4.0)];
        assert_eq!(Vec::from_iter(found), expected);
    }
}
