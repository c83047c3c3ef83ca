//! The frames of a flamegraph that are wide enough to draw. inferno holds every frame in memory
//! before it drops the narrow ones, and a large profile has millions.

use crate::profile::narrow::NARROW;
use crate::profile::{FrameId, Stacks};

/// As in inferno.
const NARROWEST_SHARE: f64 = 1e-4;

#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    pub stacks: &'a Stacks,
    /// Multiplies each weight.
    pub scale: f64,
}

pub struct VisibleFrame<'a> {
    /// Root first.
    pub path: &'a [&'a str],
    /// Its self weight.
    pub own: f64,
    /// Its self weight in the other profile.
    pub other: f64,
    /// The weight of its callees that are too narrow.
    pub hidden: f64,
}

struct Stack<'a> {
    names: &'a Stacks,
    frames: &'a [FrameId],
    drawn: f64,
    other: f64,
}

impl<'a> Stack<'a> {
    fn name(&self, depth: usize) -> Option<&'a str> {
        Some(self.names.name(*self.frames.get(depth)?))
    }
}

/// Visits each frame of `drawn` that is wide enough, unless it does nothing but call such frames.
pub fn visible_frames(
    drawn: Weighted,
    other: Option<Weighted>,
    mut visit: impl FnMut(VisibleFrame),
) {
    let narrowest = NARROWEST_SHARE * drawn.scale * drawn.stacks.total();
    let mut stacks = Vec::new();
    add_stacks(&mut stacks, drawn.stacks, drawn.scale, 0.0);
    if let Some(other) = other {
        add_stacks(&mut stacks, other.stacks, 0.0, other.scale);
    }
    // Each entry is a frame's path, with the stacks that pass through it.
    let mut waiting = vec![(Vec::new(), &mut stacks[..])];
    while let Some((path, stacks)) = waiting.pop() {
        let depth = path.len();
        let mut frame = VisibleFrame {
            // Outermost frames that are too narrow have no caller to be added to.
            path: if depth == 0 { &[NARROW] } else { &path },
            own: 0.0,
            other: 0.0,
            hidden: 0.0,
        };
        stacks.sort_unstable_by_key(|stack| stack.name(depth));
        for group in stacks.chunk_by_mut(|a, b| a.name(depth) == b.name(depth)) {
            let width: f64 = group.iter().map(|stack| stack.drawn).sum();
            match group[0].name(depth) {
                None => {
                    frame.own = width;
                    frame.other = group.iter().map(|stack| stack.other).sum();
                }
                Some(_) if width < narrowest => frame.hidden += width,
                Some(callee) => waiting.push(([&path[..], &[callee]].concat(), group)),
            }
        }
        if frame.own + frame.other + frame.hidden > 0.0 {
            visit(frame);
        }
    }
}

fn add_stacks<'a>(all: &mut Vec<Stack<'a>>, names: &'a Stacks, as_drawn: f64, as_other: f64) {
    all.extend(names.iter().map(|(frames, weight)| Stack {
        names,
        frames,
        drawn: weight * as_drawn,
        other: weight * as_other,
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stacks(lines: &[(&str, f64)]) -> Stacks {
        let mut stacks = Stacks::default();
        for (line, weight) in lines {
            stacks.add_named(line.split(';'), *weight);
        }
        stacks
    }

    #[test]
    fn narrow_frames_leave_their_weight_with_their_caller() {
        let drawn = stacks(&[("a;b", 1e5), ("a;c;d", 2.0), ("a;e", 3.0), ("f", 1.0)]);
        let other = stacks(&[("a;gone", 500.0), ("a", 7.0), ("a;b", 9.0)]);
        let weighted = |stacks, scale| Weighted { stacks, scale };
        let mut seen = Vec::new();
        visible_frames(
            weighted(&drawn, 1.0),
            Some(weighted(&other, 2.0)),
            |frame| {
                seen.push((frame.path.join(";"), [frame.own, frame.other, frame.hidden]));
            },
        );
        let expected = [
            (NARROW, [0.0, 0.0, 1.0]),
            ("a", [0.0, 14.0, 5.0]),
            ("a;b", [1e5, 18.0, 0.0]),
        ];
        assert_eq!(
            seen,
            expected.map(|(path, weights)| (path.to_string(), weights))
        );
    }
}
