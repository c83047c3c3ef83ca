//! Two profiles as one tree, and which of its frames get a colour. `difference.js` does the same for
//! the page, and a browser test holds the two equal.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::visible_frames::NARROWEST_SHARE;
use crate::profile::causes::{Cause, Explanation, Scope};
use crate::profile::compare::Change;
use crate::profile::names::libc_routine;
use crate::profile::narrow::NARROW;
use crate::profile::{Profile, Stacks};

/// A smaller share of the whole gets no colour.
const SMALLEST_CHANGE: f64 = 1e-3;

/// What the widths and the changes are of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Basis {
    Instructions,
    Time,
}

impl Basis {
    /// Instructions, if both sides have counted them on as many rows.
    pub fn best_for(profiles: [&Profile; 2]) -> Basis {
        let counted = |profile: &Profile| {
            let work = profile.work.as_ref()?;
            work.stacks.as_ref().map(|_| work.rows)
        };
        match profiles.map(counted) {
            [Some(before), Some(after)] if before == after => Basis::Instructions,
            _ => Basis::Time,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orientation {
    CallersFirst,
    /// The functions that ran are the roots, with their callers on them.
    Inverted,
}

impl Orientation {
    pub fn file(self, prefix: &str) -> String {
        match self {
            Orientation::CallersFirst => format!("{prefix}diff.svg"),
            Orientation::Inverted => format!("{prefix}diff-reverse.svg"),
        }
    }
}

pub struct Difference<'a> {
    /// The second has the first's names for their functions.
    pub profiles: [&'a Profile; 2],
    pub explanation: Option<&'a Explanation>,
    pub basis: Basis,
    stacks: [Cow<'a, Stacks>; 2],
    /// Each side's whole amount.
    pub wholes: [f64; 2],
}

pub struct Frame<'a> {
    pub name: &'a str,
    /// Its caller's place among the frames.
    pub parent: Option<usize>,
    /// With its callees, before and after.
    pub amounts: [f64; 2],
    /// The part of its width that no frame above it has. A stack is as wide as on its wider side.
    pub own_width: f64,
    /// The change that its colour shows.
    pub change: Option<f64>,
}

struct PairedStack<'a> {
    names: Vec<&'a str>,
    amounts: [f64; 2],
    /// The innermost one that it runs through.
    cause: Option<&'a Cause>,
}

impl PairedStack<'_> {
    /// Whether it runs through a cause that is a call, and no exchange of one for another.
    fn is_plain_call(&self) -> bool {
        self.cause
            .is_some_and(|it| it.scope == Scope::Calls && it.replaced_by.is_none())
    }
}

/// The stacks through one frame that is still to be divided.
struct Waiting<'s, 'a> {
    frame: Option<usize>,
    depth: usize,
    stacks: &'s mut [PairedStack<'a>],
    /// For a frame that only one side has: the change of its nearest caller that both have.
    inherited: Option<Option<f64>>,
}

fn sum<'s, 'a: 's>(stacks: impl IntoIterator<Item = &'s PairedStack<'a>>) -> [f64; 2] {
    let add = |sum: [f64; 2], stack: &PairedStack| [0, 1].map(|at| sum[at] + stack.amounts[at]);
    stacks.into_iter().fold([0.0; 2], add)
}

fn width(stacks: &[PairedStack]) -> f64 {
    let widths = stacks.iter().map(|it| it.amounts[0].max(it.amounts[1]));
    widths.sum()
}

/// The innermost cause that a stack runs through.
fn cause_of<'c>(names: &[&str], causes: &'c [Cause]) -> Option<&'c Cause> {
    (0..names.len()).rev().find_map(|depth| {
        let callee = names.get(depth + 1).map(|name| libc_routine(name));
        let mut here = causes
            .iter()
            .filter(|it| it.function() == libc_routine(names[depth]));
        here.find(|cause| {
            callee.is_none_or(|callee| {
                let is_called = cause.scope == Scope::Calls && cause.symbol == callee;
                is_called || cause.replaced_by.as_deref() == Some(callee)
            })
        })
    })
}

impl<'a> Difference<'a> {
    pub fn new(
        profiles: [&'a Profile; 2],
        explanation: Option<&'a Explanation>,
        basis: Basis,
    ) -> Difference<'a> {
        let stacks = profiles.map(|profile| {
            let counted = profile.work.as_ref().and_then(|work| work.stacks.as_ref());
            match counted.filter(|_| basis == Basis::Instructions) {
                Some(stacks) => Cow::Borrowed(stacks),
                None => profile.stacks_or_leaves(),
            }
        });
        let wholes = match profiles.map(|side| side.milliseconds(100.0)) {
            _ if basis == Basis::Instructions => {
                [100.0, 100.0 * stacks[1].total() / stacks[0].total()]
            }
            [Some(before), Some(after)] => [before, after],
            _ => [100.0; 2],
        };
        Difference {
            profiles,
            explanation,
            basis,
            stacks,
            wholes,
        }
    }

    pub fn has_stacks(&self) -> bool {
        self.profiles.iter().all(|side| side.stacks.is_some())
    }

    /// Whether amounts are milliseconds. Otherwise they are percent: of the first side's
    /// instructions, or of each side's samples.
    pub fn is_timed(&self) -> bool {
        self.basis == Basis::Time && self.profiles.iter().all(|side| side.seconds.is_some())
    }

    /// `None` where any clear change gets a colour.
    fn causes(&self) -> Option<&'a [Cause]> {
        self.explanation?.only_causes()
    }

    fn paired_stacks(&self, orientation: Orientation) -> Vec<PairedStack<'_>> {
        let mut amounts: FxHashMap<Vec<&str>, [f64; 2]> = FxHashMap::default();
        for (side, (stacks, whole)) in self.stacks.iter().zip(self.wholes).enumerate() {
            let scale = whole / stacks.total();
            for (frames, weight) in stacks.iter() {
                let names = frames.iter().map(|frame| stacks.name(*frame)).collect();
                amounts.entry(names).or_default()[side] += weight * scale;
            }
        }
        let causes = self.causes().unwrap_or_default();
        let mut paired = Vec::new();
        for (mut names, amounts) in amounts {
            let cause = cause_of(&names, causes);
            if orientation == Orientation::Inverted {
                names.reverse();
            }
            paired.push(PairedStack {
                names,
                amounts,
                cause,
            });
        }
        paired
    }

    fn is_clear(&self, amounts: [f64; 2]) -> bool {
        let wholes = self.wholes;
        let [before, after] =
            [0, 1].map(|at| (self.profiles[at], 100.0 * amounts[at] / wholes[at]));
        let is_noise = self.basis == Basis::Time
            && Change::of_shares("", before, after).within_noise == Some(true);
        !is_noise && (amounts[1] - amounts[0]).abs() >= SMALLEST_CHANGE * wholes[0].max(wholes[1])
    }

    /// A change counts if it is clear, and goes the way of a cause among its stacks.
    fn change(&self, amounts: [f64; 2], stacks: &[PairedStack]) -> Option<f64> {
        let change = amounts[1] - amounts[0];
        let is_caused = |stack: &PairedStack| {
            stack
                .cause
                .is_some_and(|it| it.is_more_work() == (change > 0.0))
        };
        let has_cause = self.causes().is_none() || stacks.iter().any(is_caused);
        (has_cause && self.is_clear(amounts)).then_some(change)
    }

    /// Those that are wide enough to draw, each after its caller.
    pub fn frames(&self, orientation: Orientation) -> Vec<Frame<'_>> {
        let mut stacks = self.paired_stacks(orientation);
        let narrowest = NARROWEST_SHARE * width(&stacks);
        let mut frames = vec![Frame {
            name: NARROW,
            parent: None,
            amounts: [0.0; 2],
            own_width: 0.0,
            change: None,
        }];
        let mut waiting = vec![Waiting {
            frame: None,
            depth: 0,
            stacks: &mut stacks,
            inherited: None,
        }];
        while let Some(caller) = waiting.pop() {
            let Waiting { depth, stacks, .. } = caller;
            stacks.sort_unstable_by_key(|stack| stack.names.get(depth).copied());
            let is_same =
                |a: &PairedStack, b: &PairedStack| a.names.get(depth) == b.names.get(depth);
            let is_one_sided = |group: &[PairedStack]| sum(group).contains(&0.0);
            // A callee that came or went is one change with its caller's body, and with the others.
            let is_part = |it: &&[PairedStack]| it[0].names.len() == depth || is_one_sided(it);
            let replacement = caller.inherited.unwrap_or_else(|| {
                self.change(
                    sum(stacks.chunk_by(is_same).filter(is_part).flatten()),
                    stacks,
                )
            });
            for group in stacks.chunk_by_mut(is_same) {
                let name = group[0].names.get(depth).copied();
                let Some(name) = name.filter(|_| width(group) >= narrowest) else {
                    frames[caller.frame.unwrap_or(0)].own_width += width(group);
                    continue;
                };
                let amounts = sum(&*group);
                let inherited = is_one_sided(group).then_some(replacement);
                frames.push(Frame {
                    name,
                    parent: caller.frame,
                    amounts,
                    own_width: 0.0,
                    change: match inherited {
                        Some(Some(change)) => self.is_clear(amounts).then_some(change),
                        // The noise of a caller's body can hide a call that was only added or removed.
                        Some(None) if !group.iter().any(PairedStack::is_plain_call) => None,
                        _ => self.change(amounts, group),
                    },
                });
                waiting.push(Waiting {
                    frame: Some(frames.len() - 1),
                    depth: depth + 1,
                    stacks: group,
                    inherited,
                });
            }
        }
        frames
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::causes::Evidence;

    fn profile(lines: &[(&str, f64)]) -> Profile {
        let mut stacks = Stacks::default();
        for (line, milliseconds) in lines {
            stacks.add_named(line.split(';'), *milliseconds);
        }
        Profile {
            seconds: Some(stacks.total() / 1e3),
            samples: Some(10 * stacks.total() as u64),
            ..Profile::of_stacks("", stacks)
        }
    }

    fn coloured(difference: &Difference, orientation: Orientation) -> Vec<(String, f64)> {
        let frames = difference.frames(orientation).into_iter();
        let coloured = frames.filter_map(|it| Some((it.name.to_string(), it.change?.round())));
        let mut coloured = Vec::from_iter(coloured);
        coloured.sort_by(|a, b| a.0.cmp(&b.0));
        coloured
    }

    fn named<const N: usize>(changes: [(&str, f64); N]) -> Vec<(String, f64)> {
        changes.map(|(name, change)| (name.into(), change)).into()
    }

    #[test]
    fn a_replacement_that_wins_is_a_win_in_the_old_frame_the_new_one_and_their_callers() {
        let before = profile(&[("main;sort;slow;cmp", 600.0), ("main;scan", 400.0)]);
        let after = profile(&[("main;sort;fast", 240.0), ("main;scan", 400.0)]);
        let difference = Difference::new([&before, &after], None, Basis::Time);
        let expected = ["cmp", "fast", "main", "slow", "sort"].map(|name| (name, -360.0));
        assert_eq!(
            coloured(&difference, Orientation::CallersFirst),
            named(expected)
        );
        let inverted = coloured(&difference, Orientation::Inverted);
        assert!(inverted.contains(&("fast".into(), -360.0)), "{inverted:?}");
    }

    #[test]
    fn time_that_shifted_gets_no_colour() {
        let before = profile(&[("insert;__memset_avx2", 500.0), ("insert;lookup", 100.0)]);
        let after = profile(&[("insert;lookup", 495.0)]);
        let explanation = Explanation {
            evidence: Evidence::Calls,
            causes: vec![Cause {
                symbol: "memset".into(),
                caller: Some("insert".into()),
                scope: Scope::Calls,
                calls_before: Some(9),
                calls_after: Some(0),
                ..Cause::default()
            }],
            shifted: Vec::new(),
            diffuse: false,
        };
        let difference = Difference::new([&before, &after], Some(&explanation), Basis::Time);
        let expected = [("__memset_avx2", -500.0), ("insert", -105.0)];
        assert_eq!(
            coloured(&difference, Orientation::CallersFirst),
            named(expected)
        );
    }
}
