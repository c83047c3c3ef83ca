//! The way down from the root to the tuple that is being checked.
//!
//! Ordered rows make a tree a chain, and asking every ancestor about every row would take quadratic
//! time. But along a chain each node lies within the one before, and so can answer for it.

use crate::engine::opclass::Branch;
use crate::engine::tid::Tid;
use crate::engine::tuple::Inner;

/// An inner tuple on the way down from the root, and the node that was taken there.
#[derive(Clone, Copy)]
pub(super) struct Ancestor<'a> {
    pub at: Tid,
    pub inner: Inner<'a>,
    pub node: usize,
    /// The tuples above it that divide their values, which an allTheSame tuple does not.
    pub level: u32,
    /// Whether the class can read this tuple and all above it.
    pub readable: bool,
}

impl<'a> Ancestor<'a> {
    pub fn branch(self) -> Branch<'a> {
        Branch {
            prefix: self.inner.prefix(),
            label: None,
            node: self.node,
            level: self.level,
        }
    }

    pub fn divides(self) -> bool {
        !self.inner.all_the_same()
    }
}

#[derive(Default)]
pub(super) struct Path<'a> {
    ancestors: Vec<Ancestor<'a>>,
    /// The depths of the ancestors that no later one answers for.
    binding: Vec<usize>,
    /// For each ancestor, the depths that it took out of `binding`.
    relieved: Vec<Vec<usize>>,
}

impl<'a> Path<'a> {
    /// The root first.
    pub fn ancestors(&self) -> &[Ancestor<'a>] {
        &self.ancestors
    }

    /// A value that belongs under all of these belongs under every ancestor.
    pub fn binding(&self) -> impl Iterator<Item = Ancestor<'a>> {
        self.binding.iter().map(|depth| self.ancestors[*depth])
    }

    /// `answers_for` says whether the new ancestor's node lies within that of an earlier one.
    pub fn descend(&mut self, ancestor: Ancestor<'a>, answers_for: impl Fn(Ancestor) -> bool) {
        if !ancestor.divides() {
            return self.descend_unchecked(ancestor);
        }
        let is_relieved = |depth: &mut usize| answers_for(self.ancestors[*depth]);
        self.relieved
            .push(self.binding.extract_if(.., is_relieved).collect());
        self.binding.push(self.ancestors.len());
        self.ancestors.push(ancestor);
    }

    /// For an ancestor that no value will be checked against.
    pub fn descend_unchecked(&mut self, ancestor: Ancestor<'a>) {
        self.relieved.push(Vec::new());
        self.ancestors.push(ancestor);
    }

    /// Keeps only the first `count` ancestors.
    pub fn climb_to(&mut self, count: usize) {
        if count < self.ancestors.len() {
            self.binding.extend(self.relieved.drain(count..).flatten());
            self.binding.retain(|depth| *depth < count);
            self.ancestors.truncate(count);
        }
    }
}
