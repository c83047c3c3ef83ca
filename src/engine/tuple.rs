//! The bytes of leaf tuples, inner tuples and their nodes.

use super::datum::{Datum, Header, align8, bytes_at};
use super::layout::scatter;
use super::memory::{MemoryContext, Pvec};
use super::page::Page;
use super::tid::{Offset, Tid};
use super::value::ValueType;
use crate::engine::calls::count_call;

pub const LEAF_HEADER: usize = 16;
const INNER_HEADER: usize = 8;
const BARE_NODE: usize = 8;
const LABELLED_NODE: usize = 16;
const NO_LABEL: u16 = 0x8000;
pub const ALL_THE_SAME_NODES: usize = 8;
pub const PLACEHOLDER: [u8; 16] = [
    0x43, 0, 0, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0, 0, 0,
];

pub type Label = i16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Live,
    Redirect,
    Dead,
    Placeholder,
}

#[inline(always)]
pub fn state(tuple: &[u8]) -> State {
    [
        State::Live,
        State::Redirect,
        State::Dead,
        State::Placeholder,
    ][usize::from(tuple[0] & 3)]
}

/// A leaf tuple. Tuples that are not live have this form on inner pages too.
#[derive(Clone, Copy)]
pub struct Leaf<'a>(pub &'a [u8]);

impl<'a> Leaf<'a> {
    pub fn stated_size(self) -> usize {
        (u32::from_le_bytes(bytes_at(self.0, 0)) >> 2) as usize
    }

    pub fn next(self) -> Offset {
        u16::from_le_bytes(bytes_at(self.0, 4)) & 0x3FFF
    }

    pub fn heap_tid(self) -> Tid {
        Tid::from_bytes(bytes_at(self.0, 6))
    }

    pub fn value(self) -> Datum<'a> {
        Datum(&self.0[LEAF_HEADER..])
    }

    pub fn padding_is_zero(self) -> bool {
        // The top bit announces a null bitmap for INCLUDE columns there.
        self.0[5] & 0x80 != 0 || self.0[12..LEAF_HEADER] == [0; 4]
    }

    pub fn set_next(tuple: &mut [u8], next: Offset) {
        tuple[4..6].copy_from_slice(&next.to_le_bytes());
    }

    /// Fills in the header of a live tuple whose bytes are `tuple`.
    #[inline(always)]
    pub fn write_header(tuple: &mut [u8], next: Offset, heap_tid: Tid) {
        let size = tuple.len() as u32;
        tuple[..4].copy_from_slice(&(size << 2).to_le_bytes());
        Leaf::set_next(tuple, next);
        tuple[6..12].copy_from_slice(&heap_tid.to_bytes());
    }

    #[inline(always)]
    pub fn value_bytes(tuple: &mut [u8]) -> &mut [u8] {
        &mut tuple[LEAF_HEADER..]
    }
}

/// The offsets of the chain that starts at `head`, on a page that we wrote or checked.
pub fn chain(page: &Page, head: Offset) -> impl Iterator<Item = Offset> {
    let some = |offset: Offset| (offset != 0).then_some(offset);
    std::iter::successors(some(head), move |offset| {
        some(Leaf(page.item(*offset)).next())
    })
}

/// The room that a value takes in a leaf.
#[inline(never)]
pub fn spg_get_type_size<const L: usize>(value_type: ValueType, value: Datum) -> usize {
    scatter!(L);
    stored_size(value_type, value)
}

#[inline(always)]
fn stored_size(value_type: ValueType, value: Datum) -> usize {
    align8(value_type.fixed_size().unwrap_or_else(|| {
        let body = value.body().len();
        Header::Packed.size(body) + body
    }))
}

pub fn leaf_size(value_type: ValueType, value: Option<Datum>) -> usize {
    LEAF_HEADER + value.map_or(0, |value| stored_size(value_type, value))
}

#[inline(never)]
pub fn spg_form_leaf_tuple<'c>(
    context: &'c MemoryContext,
    value_type: ValueType,
    value: Option<Datum>,
    heap_tid: Tid,
) -> &'c mut [u8] {
    count_call();
    let size = leaf_size(value_type, value);
    let mut tuple = Pvec::with_capacity(context, size);
    tuple.extend_from_slice(&[0; LEAF_HEADER]);
    let mut written = LEAF_HEADER;
    let mut write = |bytes: &[u8]| {
        tuple.extend_from_slice(bytes);
        written += bytes.len();
    };
    match (value, value_type.fixed_size()) {
        (None, _) => {}
        (Some(value), Some(fixed)) => write(&value.0[..fixed]),
        (Some(value), None) => Header::Packed.write(value.body(), write),
    }
    tuple.extend_from_slice(&[0; 8][..size - written]);
    let tuple = tuple.leak();
    Leaf::write_header(tuple, 0, heap_tid);
    tuple
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Node {
    pub downlink: Tid,
    pub label: Option<Label>,
}

impl Node {
    pub fn childless(label: Option<Label>) -> Node {
        Node {
            downlink: Tid::INVALID,
            label,
        }
    }
}

/// A node in place.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    tuple: &'a [u8],
    /// Too narrow for an address to overflow, so that a read takes only one bounds check.
    at: u32,
}

impl NodeRef<'_> {
    #[inline(always)]
    fn bytes<const N: usize>(self, from: usize) -> [u8; N] {
        bytes_at(self.tuple, self.at as usize + from)
    }

    #[inline(always)]
    fn info(self) -> u16 {
        u16::from_le_bytes(self.bytes(6))
    }

    #[inline(always)]
    fn size(self) -> usize {
        usize::from(self.info() & 0x1FFF)
    }

    #[inline(always)]
    fn next(self) -> Self {
        NodeRef {
            at: self.at + self.size() as u32,
            ..self
        }
    }

    #[inline(always)]
    pub fn downlink(self) -> Tid {
        Tid::from_bytes(self.bytes(0))
    }

    #[inline(always)]
    pub fn has_label(self) -> bool {
        self.info() & NO_LABEL == 0
    }

    #[inline(always)]
    pub fn label(self) -> Option<Label> {
        self.has_label()
            .then(|| Label::from_le_bytes(self.bytes(BARE_NODE)))
    }

    pub fn to_node(self) -> Node {
        Node {
            downlink: self.downlink(),
            label: self.label(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Inner<'a>(pub &'a [u8]);

impl<'a> Inner<'a> {
    #[inline(always)]
    fn bits(self) -> usize {
        u32::from_le_bytes(bytes_at(self.0, 0)) as usize
    }

    #[inline(always)]
    pub fn all_the_same(self) -> bool {
        self.bits() & 4 != 0
    }

    #[inline(always)]
    pub fn node_count(self) -> usize {
        (self.bits() >> 3) & 0x1FFF
    }

    #[inline(always)]
    fn nodes_start(self) -> usize {
        INNER_HEADER + (self.bits() >> 16)
    }

    #[inline(always)]
    pub fn prefix(self) -> Option<Datum<'a>> {
        let bytes = &self.0[INNER_HEADER..self.nodes_start()];
        (!bytes.is_empty()).then_some(Datum(bytes))
    }

    #[inline(always)]
    fn first_node(self) -> NodeRef<'a> {
        NodeRef {
            tuple: self.0,
            at: self.nodes_start() as u32,
        }
    }

    /// Walks from node to node by each one's size, as PostgreSQL does.
    #[inline(always)]
    pub fn nodes(self) -> impl Iterator<Item = NodeRef<'a>> {
        let mut next = self.first_node();
        (0..self.node_count()).map(move |_| {
            let node = next;
            next = node.next();
            node
        })
    }

    #[inline(always)]
    pub fn downlink(self, node: usize) -> Tid {
        (0..node)
            .fold(self.first_node(), |before, _| before.next())
            .downlink()
    }

    /// Whether the other methods are safe to call on bytes from a file.
    pub fn is_sound(self) -> bool {
        if self.0.len() < INNER_HEADER
            || usize::from(u16::from_le_bytes(bytes_at(self.0, 4))) != self.0.len()
        {
            return false;
        }
        let mut node = self.first_node();
        for _ in 0..self.node_count() {
            if node.at as usize + BARE_NODE > self.0.len() {
                return false;
            }
            let has_right_size = if node.has_label() {
                node.size() >= LABELLED_NODE
            } else {
                node.size() == BARE_NODE
            };
            if !has_right_size {
                return false;
            }
            node = node.next();
        }
        self.node_count() > 0 && node.at as usize == self.0.len()
    }

    pub fn set_downlink(tuple: &mut [u8], node: usize, downlink: Tid) {
        let inner = Inner(tuple);
        let at = inner.nodes_start() + inner.nodes().take(node).map(NodeRef::size).sum::<usize>();
        tuple[at..at + 6].copy_from_slice(&downlink.to_bytes());
    }
}

pub fn inner_size(prefix: usize, nodes: usize, labelled: bool) -> usize {
    INNER_HEADER + align8(prefix) + nodes * if labelled { LABELLED_NODE } else { BARE_NODE }
}

/// An empty `prefix` is no prefix.
#[inline(never)]
pub fn spg_form_inner_tuple(prefix: &[u8], nodes: &[Node], all_the_same: bool) -> Vec<u8> {
    count_call();
    let size = inner_size(prefix.len(), nodes.len(), nodes[0].label.is_some());
    let bits = usize::from(all_the_same) << 2 | nodes.len() << 3 | align8(prefix.len()) << 16;
    let mut tuple = Vec::with_capacity(size);
    tuple.extend((bits as u32).to_le_bytes());
    tuple.extend((size as u32).to_le_bytes());
    tuple.extend(prefix);
    tuple.resize(align8(tuple.len()), 0);
    for node in nodes {
        tuple.extend(node.downlink.to_bytes());
        match node.label {
            None => tuple.extend((NO_LABEL | BARE_NODE as u16).to_le_bytes()),
            Some(label) => {
                tuple.extend((LABELLED_NODE as u16).to_le_bytes());
                tuple.extend(i64::from(label).to_le_bytes());
            }
        }
    }
    tuple
}
