//! The frames of a flamegraph that are wide enough to draw. inferno holds every frame in memory
//! before it drops the narrow ones, and a large profile has millions.

use crate::profile::narrow::NARROW;
use crate::profile::{FrameId, Stacks};

/// As in inferno.
pub const NARROWEST_SHARE: f64 = 1e-4;

/// Visits the path of each frame that is wide enough, root first, with its own weight and that of
/// its callees that are too narrow. A frame with neither is passed over.
pub fn visible_frames(all: &Stacks, mut visit: impl FnMut(&[&str], f64)) {
    let narrowest = NARROWEST_SHARE * all.total();
    let mut stacks = Vec::from_iter(all.iter());
    // Each entry is a frame's path, with the stacks that pass through it.
    let mut waiting = vec![(Vec::new(), &mut stacks[..])];
    while let Some((path, stacks)) = waiting.pop() {
        let callee = |(frames, _): &(&[FrameId], f64)| frames.get(path.len()).copied();
        let mut own = 0.0;
        stacks.sort_unstable_by_key(callee);
        for group in stacks.chunk_by_mut(|a, b| callee(a) == callee(b)) {
            let width: f64 = group.iter().map(|(_, weight)| weight).sum();
            match callee(&group[0]).filter(|_| width >= narrowest) {
                Some(callee) => waiting.push(([&path[..], &[all.name(callee)]].concat(), group)),
                None => own += width,
            }
        }
        if own > 0.0 {
            // Outermost frames that are too narrow have no caller to be added to.
            visit(if path.is_empty() { &[NARROW] } else { &path }, own);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_frames_leave_their_weight_with_their_caller() {
        let mut stacks = Stacks::default();
        for (line, weight) in [("a;b", 1e5), ("a;c;d", 2.0), ("a;e", 3.0), ("f", 1.0)] {
            stacks.add_named(line.split(';'), weight);
        }
        let mut seen = Vec::new();
        visible_frames(&stacks, |path, weight| seen.push((path.join(";"), weight)));
        let expected = [(NARROW, 1.0), ("a", 5.0), ("a;b", 1e5)];
        assert_eq!(seen, expected.map(|(path, weight)| (path.into(), weight)));
    }
}
