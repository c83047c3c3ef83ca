//! Samples by line of source.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::machine_code::CodePosition;
use super::names::clean;

/// No further function is kept once there are this many lines.
const ENOUGH_LINES: usize = 1500;
/// Beside self time, this much of the time in its calls counts towards keeping a function.
const CALLS_WEIGHT: f64 = 0.1;

/// One frame of a sampled stack.
#[derive(Debug, Clone)]
pub struct Frame {
    pub name: String,
    /// `None` without debug information.
    pub origin: Option<Origin>,
    /// `None` without a symbol.
    pub code: Option<CodePosition>,
}

impl Frame {
    pub fn named(name: &str) -> Frame {
        Frame {
            name: name.into(),
            origin: None,
            code: None,
        }
    }
}

/// What an instruction was compiled from, and into.
#[derive(Debug, Clone)]
pub struct Origin {
    pub place: Place,
    pub binary: BinaryStamp,
}

#[derive(Debug, Clone)]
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
    /// The line that its programmer wrote.
    pub fn innermost(&self) -> &SourceLine {
        self.inlined.as_ref().map_or(&self.own, |it| &it.at)
    }

    /// The line that its programmer would edit: that of an inlined function, unless the function is
    /// a helper from another file.
    pub fn in_own_file(&self) -> &SourceLine {
        let innermost = Some(self.innermost()).filter(|at| at.file == self.own.file);
        innermost.unwrap_or(&self.own)
    }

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
    /// The samples taken in the functions that it called.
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

    /// The lines of the functions with the most self time, hottest first. A function has all its
    /// lines or none, since one that was left out would be read as having no samples.
    pub fn hottest(&self) -> Vec<&SampledLine> {
        let all: Vec<&SampledLine> = self.0.values().collect();
        let mut functions: Vec<_> = all.chunk_by(|a, b| a.symbol == b.symbol).collect();
        let weight = |lines: &[&SampledLine]| {
            let own: f64 = lines.iter().map(|line| line.own).sum();
            let calls: f64 = lines.iter().map(|line| line.calls).sum();
            own + CALLS_WEIGHT * calls
        };
        functions.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let mut lines = Vec::new();
        for function in functions {
            if lines.len() < ENOUGH_LINES {
                lines.extend(function);
            }
        }
        lines.sort_by(|a: &&SampledLine, b| b.own.total_cmp(&a.own));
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
            origin: Some(origin),
            ..Frame::named(name)
        }
    }

    #[test]
    fn a_recursive_call_counts_once_and_a_clone_counts_as_its_function() {
        let (call, leaf) = (frame("walk", 5), frame("walk.part.0", 9));
        let mut lines = LineSamples::default();
        lines.add(&[call.clone(), call.clone(), leaf], 3.0);
        lines.add(&[call, Frame::named("memset")], 1.0);
        let hottest = lines.hottest();
        let found = hottest.iter().map(|line| {
            let number = line.origin.place.own.line;
            (line.symbol.as_str(), number, line.own, line.calls)
        });
        let expected = [("walk", 9, 3.0, 0.0), ("walk", 5, 0.0, 4.0)];
        assert_eq!(Vec::from_iter(found), expected);
    }
}
