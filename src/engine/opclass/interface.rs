//! What SP-GiST asks of an operator class.

use std::cell::OnceCell;

use bytemuck::Zeroable;

use crate::engine::build_error::BuildError;
use crate::engine::datum::Datum;
use crate::engine::fmgr::{CallInfo, FmgrInfo, TypeCache};
use crate::engine::layout::ALL_COPIES;
use crate::engine::memory::MemoryContext;
use crate::engine::tuple::{Inner, Label};
use crate::engine::value::{Value, ValueType};

pub type ChooseCall<'f, 'a, 'v, 'p> =
    CallInfo<'f, &'a ChooseIn<'v, 'p>, &'a mut ChooseOut<'v>, OnceCell<TypeCache>>;
pub type ChooseFn = fn(&mut ChooseCall) -> i64;
pub type ChooseInfo = FmgrInfo<ChooseFn, OnceCell<TypeCache>>;

#[derive(Debug)]
pub struct OpClass {
    pub name: &'static str,
    pub types: &'static [ValueType],
    /// Whether nodes carry labels, and leaves only the rest of their value.
    pub labelled: bool,
    /// Whether inner tuples never move, so that a child stays on the next block modulo 3.
    pub keeps_parity: bool,
    /// What a typical query asks.
    pub operator: Operator,
    /// Decides at an inner tuple where a value goes. One entry for each compiled copy.
    pub choose: [ChooseFn; ALL_COPIES],
    /// Divides the values of a full chain, at a level.
    pub picksplit: fn(&[Datum], u32) -> Result<Split, BuildError>,
    /// The level below a node, or `None` if nothing there can match.
    pub consistent: fn(Search, Branch) -> Option<u32>,
    /// Whether a leaf's value matches, at a level.
    pub matches: fn(Search, Datum, u32) -> bool,
    /// What is wrong with an inner tuple from a file. The functions above rely on its passing.
    pub inner_fault: fn(Inner) -> Option<&'static str>,
    /// Ends the message about a misplaced row, if PostgreSQL is known to misplace some.
    pub known_fault: &'static str,
}

impl OpClass {
    pub fn decode<'a>(&self, datum: Datum<'a>) -> Option<Value<'a>> {
        self.types
            .iter()
            .find_map(|value_type| value_type.decode(datum))
    }
}

/// The fault of a tuple that needs a readable prefix and one of some numbers of nodes.
pub fn layout_fault(
    inner: Inner,
    prefix_is_sound: bool,
    node_counts: &[usize],
) -> Option<&'static str> {
    if !prefix_is_sound {
        Some("has no valid prefix")
    } else if !inner.all_the_same() && !node_counts.contains(&inner.node_count()) {
        Some("has the wrong number of nodes")
    } else {
        None
    }
}

pub fn has_prefix_of_size(inner: Inner, size: usize) -> bool {
    inner.prefix().is_some_and(|prefix| prefix.0.len() == size)
}

/// `'v` lasts for the row, `'p` only while the page is unchanged.
pub struct ChooseIn<'v, 'p> {
    pub context: &'v MemoryContext,
    pub value: Datum<'v>,
    /// What a leaf would store at this level.
    pub rest: Datum<'v>,
    pub level: u32,
    pub all_the_same: bool,
    pub prefix: Option<Datum<'p>>,
    pub labels: &'v [i64],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Zeroable)]
#[repr(u32)]
pub enum Action {
    /// Descend into `node`, `level_add` levels deeper, with `value` as the rest.
    MatchNode = 0,
    /// Insert a node labelled `label` at position `node`.
    AddNode,
    /// Put a tuple with prefix `value` and `node_count` nodes above one with `lower_prefix`, which
    /// hangs from `node`.
    SplitTuple,
    NoQuadrant,
}

/// Cleared before every call. It has the 48 bytes that it had in 2012.
#[derive(Debug, Clone, Copy, Zeroable)]
#[repr(C)]
pub struct ChooseOut<'v> {
    pub action: Action,
    pub level_add: u32,
    pub node: u16,
    pub node_count: u16,
    pub label: Label,
    pub value: Option<&'v [u8]>,
    pub lower_prefix: Option<&'v [u8]>,
}

const _: () = assert!(size_of::<ChooseOut>() == 48);

impl<'v> ChooseOut<'v> {
    #[inline(always)]
    pub fn match_node(&mut self, node: usize, level_add: u32, rest: Datum<'v>) -> i64 {
        self.action = Action::MatchNode;
        self.node = node as u16;
        self.level_add = level_add;
        self.value = Some(rest.0);
        0
    }
}

pub struct Split {
    /// Empty for none.
    pub prefix: Vec<u8>,
    /// One for each node.
    pub labels: Vec<Option<Label>>,
    /// One for each value.
    pub node_of: Vec<usize>,
    /// The values that the leaves store from now on, if they change.
    pub rests: Option<Vec<Vec<u8>>>,
}

impl Split {
    pub fn unlabelled(prefix: Vec<u8>, nodes: usize, node_of: Vec<usize>) -> Split {
        Split {
            prefix,
            labels: vec![None; nodes],
            node_of,
            rests: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Same,
    /// `&&`, for the classes whose `operator` it is.
    Overlaps,
}

#[derive(Debug, Clone, Copy)]
pub struct Search<'a> {
    pub operator: Operator,
    pub value: Datum<'a>,
}

/// One node of an inner tuple.
#[derive(Debug, Clone, Copy)]
pub struct Branch<'a> {
    pub prefix: Option<Datum<'a>>,
    pub label: Option<Label>,
    pub node: usize,
    pub level: u32,
}
