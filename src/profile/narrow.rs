//! Bounds what a drawing takes, by merging the frames that are too narrow to see.

use super::model::Profile;
use super::stacks::{FrameId, Stacks};

/// Stands for all the narrow frames under one caller.
pub const NARROW: &str = "[narrow frames]";

/// The size of all the stacks in one drawing, as `Stacks::written_bytes` counts them.
const MOST_BYTES: u64 = 24 << 20;
const LEAST_PERCENT: f64 = 0.001;

/// One stack of one profile.
struct Entry<'a> {
    side: usize,
    frames: &'a [FrameId],
    weight: f64,
}

/// Merges as little as will do, and returns the percentage under which it merged, if it had to.
/// The tables of functions stay exact, and a frame that is wide in one profile stays in all.
pub fn merge_for_drawing(profiles: &mut [Profile]) -> Option<f64> {
    merge_within(profiles, MOST_BYTES)
}

fn merge_within(profiles: &mut [Profile], most_bytes: u64) -> Option<f64> {
    let mut sides: Vec<&mut Stacks> = profiles.iter_mut().flat_map(|p| &mut p.stacks).collect();
    let bytes = |sides: &[&mut Stacks]| sides.iter().map(|side| side.written_bytes()).sum::<u64>();
    if bytes(&sides) <= most_bytes {
        return None;
    }
    let mut percent = LEAST_PERCENT;
    loop {
        let merged = merged_under(&Vec::from_iter(sides.iter().map(|side| &**side)), percent);
        // What was merged stays merged at a wider limit, so the next pass starts from here.
        for (side, merged) in sides.iter_mut().zip(merged) {
            **side = merged;
        }
        if percent > 50.0 || bytes(&sides) <= most_bytes {
            return Some(percent);
        }
        percent *= 2.0;
    }
}

fn merged_under(sides: &[&Stacks], percent: f64) -> Vec<Stacks> {
    let least: Vec<f64> = sides
        .iter()
        .map(|side| side.total() * percent / 100.0)
        .collect();
    let mut merged: Vec<Stacks> = sides.iter().map(|side| side.without_stacks()).collect();
    let narrow: Vec<FrameId> = merged
        .iter_mut()
        .map(|side| side.frame(NARROW.as_bytes()))
        .collect();
    let mut entries = Vec::new();
    for (side, stacks) in sides.iter().enumerate() {
        entries.extend(stacks.iter().map(|(frames, weight)| Entry {
            side,
            frames,
            weight,
        }));
    }
    // Each slice holds the stacks that share their first `depth` frames.
    let mut pending = vec![(&mut entries[..], 0)];
    while let Some((under_caller, depth)) = pending.pop() {
        let callee = |entry: &Entry| Some(sides[entry.side].name(*entry.frames.get(depth)?));
        under_caller.sort_unstable_by_key(callee);
        for group in under_caller.chunk_by_mut(|a, b| callee(a) == callee(b)) {
            if callee(&group[0]).is_none() {
                for entry in group {
                    merged[entry.side].add(entry.frames, entry.weight);
                }
            } else if is_wide(group, &least) {
                pending.push((group, depth + 1));
            } else {
                for entry in group {
                    let frames = [&entry.frames[..depth], &[narrow[entry.side]]].concat();
                    merged[entry.side].add(&frames, entry.weight);
                }
            }
        }
    }
    merged
}

fn is_wide(group: &[Entry], least: &[f64]) -> bool {
    let mut weights = vec![0.0; least.len()];
    for entry in group {
        weights[entry.side] += entry.weight;
    }
    weights
        .iter()
        .zip(least)
        .any(|(weight, least)| weight >= least)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 100 stacks of one sample each beside `scan`, which has `scans` samples.
    fn profile(scans: f64) -> Profile {
        let mut stacks = Stacks::default();
        stacks.add_named(["main"], 50.0);
        stacks.add_named(["main", "scan"], scans);
        for number in 0..100 {
            stacks.add_named(["main", &format!("rare{number}"), "leaf"], 1.0);
        }
        Profile::of_stacks("", stacks)
    }

    #[test]
    fn narrow_frames_merge_and_one_that_is_wide_on_either_side_stays() {
        let mut profiles = [profile(900.0), profile(1.0)];
        let functions = profiles[0].functions.clone();
        assert!(merge_within(&mut profiles, 1000).is_some());
        let folded = profiles
            .each_ref()
            .map(|side| side.stacks_or_leaves().to_folded());
        let expected = |scans| format!("main 50\nmain;[narrow frames] 100\nmain;scan {scans}\n");
        assert_eq!(folded, [900, 1].map(expected));
        assert_eq!(profiles[0].functions, functions);
    }

    #[test]
    fn a_profile_that_fits_is_left_whole() {
        let mut profiles = [profile(900.0)];
        assert_eq!(merge_for_drawing(&mut profiles), None);
        assert_eq!(profiles[0].stacks_or_leaves().distinct(), 102);
    }
}
