//! The checks that need the operator class: readable prefixes and values, each in its right place.

use std::collections::BTreeMap;

use super::check_path::{Ancestor, Path};
use super::page::Tree;
use crate::engine::datum::Datum;
use crate::engine::opclass::nesting::lies_within;
use crate::engine::opclass::other_range::{OtherRange, type_oid};
use crate::engine::opclass::{OpClass, Operator, RANGE_OPS, Search};
use crate::engine::page::Page;
use crate::engine::tid::Tid;
use crate::engine::tuple::{self, Inner, Leaf, State};

/// How many values are asked for their type.
const VALUES_POLLED: usize = 1000;

#[derive(Clone, Copy)]
pub(super) struct ValueCheck<'a> {
    pub class: &'a OpClass,
    /// The index's type, if it is a range that the class itself cannot read.
    other_range: Option<OtherRange>,
}

impl<'a> ValueCheck<'a> {
    /// `pages` are the pages of `Tree::Values` that have passed their own checks.
    pub fn new<'p>(class: &'a OpClass, pages: impl Iterator<Item = &'p Page>) -> Self {
        let other_range = if class.name == RANGE_OPS.name {
            usual_range_oid(pages).and_then(OtherRange::with_oid)
        } else {
            None
        };
        ValueCheck { class, other_range }
    }

    /// What cannot be checked in this index.
    pub fn unchecked(self) -> Option<String> {
        let range = self.other_range.filter(|range| !range.can_compare())?;
        Some(format!(
            "the values are of {}, whose bounds spgbench cannot compare, so it did not check \
             that each lies where a search looks for it",
            range.name
        ))
    }

    pub fn inner(self, inner: Inner, tree: Tree) -> Result<(), String> {
        let class = self.class;
        let fault = if tree == Tree::Nulls {
            None
        } else if inner.nodes().any(|node| node.has_label() != class.labelled) {
            Some("has the wrong kind of nodes")
        } else if let Some(range) = self.other_range {
            range.inner_fault(inner)
        } else {
            (class.inner_fault)(inner)
        };
        match fault {
            Some(fault) => Err(format!("for {}, the inner tuple {fault}", class.name)),
            None => Ok(()),
        }
    }

    /// Whether the leaf's value can be read, and a search for it would come down `path`.
    pub fn leaf(self, leaf: Leaf, path: &Path) -> Result<(), String> {
        let class = self.class;
        let value = leaf.value();
        let is_sound = match self.other_range {
            Some(range) => range.is_sound(value),
            None => class.decode(value).is_some(),
        };
        if !is_sound {
            return Err(format!("the value is none that {} indexes", class.name));
        }
        if !path
            .ancestors()
            .last()
            .is_some_and(|parent| self.can_follow(*parent))
        {
            return Ok(());
        }
        let Some(turn) = self.wrong_turn(value, path) else {
            return Ok(());
        };
        // The value stays out of the message, since the table may be a running server's.
        Err(format!(
            "a search for its value turns away from this row at {turn}{}",
            class.known_fault
        ))
    }

    /// Whether a row below this ancestor can be checked against its path.
    pub fn can_follow(self, ancestor: Ancestor) -> bool {
        // A labelled path is the start of the value itself, so it cannot disagree with the leaf.
        ancestor.readable
            && !self.class.labelled
            && self.other_range.is_none_or(OtherRange::can_compare)
    }

    /// Whether every value that belongs under `inner` belongs under `outer`.
    pub fn lies_within(self, inner: Ancestor, outer: Ancestor) -> bool {
        match self.other_range {
            Some(range) => range.lies_within(inner.branch(), outer.branch()),
            None => lies_within(self.class, inner.branch(), outer.branch()),
        }
    }

    /// The first tuple of the path at which a search for the value would take another node.
    fn wrong_turn(self, value: Datum, path: &Path) -> Option<Tid> {
        let turns_away = |ancestor: &Ancestor| !self.belongs_under(value, *ancestor);
        path.binding().find(turns_away)?;
        Some(path.ancestors().iter().copied().find(turns_away)?.at)
    }

    fn belongs_under(self, value: Datum, ancestor: Ancestor) -> bool {
        if !ancestor.divides() {
            return true;
        }
        let branch = ancestor.branch();
        if let Some(range) = self.other_range {
            let node = branch
                .prefix
                .and_then(|centroid| range.node_for(centroid, value));
            return node.is_none_or(|node| node == branch.node);
        }
        let search = Search {
            operator: Operator::Same,
            value,
        };
        (self.class.consistent)(search, branch).is_some()
    }
}

/// The type that most values name. One damaged value must not decide it.
fn usual_range_oid<'p>(pages: impl Iterator<Item = &'p Page>) -> Option<u32> {
    let live_values = pages.flat_map(|page| {
        let tuples = page.offsets().map(|offset| page.item(offset));
        let live = tuples.filter(|bytes| tuple::state(bytes) == State::Live);
        live.filter_map(|bytes| {
            if page.is_leaf() {
                Some(Leaf(bytes).value())
            } else {
                Inner(bytes).prefix()
            }
        })
    });
    let mut votes: BTreeMap<Option<u32>, usize> = BTreeMap::new();
    for value in live_values.take(VALUES_POLLED) {
        *votes.entry(type_oid(value)).or_default() += 1;
    }
    let polled: usize = votes.values().sum();
    votes.into_iter().find(|(_, count)| 2 * count > polled)?.0
}
