//! inet_ops: by family, then by the next address bit and by whether the mask goes on.

use super::interface::{
    Action, Branch, ChooseCall, OpClass, Operator, Search, Split, layout_fault,
};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::{Datum, Header};
use crate::engine::layout::{copies, scatter};
use crate::engine::tuple::Inner;
use crate::engine::value::ValueType;
use crate::engine::value::inet::{Family, Inet};

pub static INET_OPS: OpClass = OpClass {
    name: "inet_ops",
    types: &[ValueType::Inet],
    labelled: false,
    keeps_parity: false,
    operator: Operator::Same,
    choose: copies!(inet_spg_choose),
    picksplit: inet_spg_picksplit,
    consistent,
    matches: |search, value, _| Inet::decode(search.value) == Inet::decode(value),
    inner_fault,
    known_fault: " (a known fault of PostgreSQL's inet_ops: \
                  a split can overlook a second address family)",
};

fn family_node(value: Inet) -> usize {
    usize::from(value.family == Family::V6)
}

#[inline(always)]
fn inet_spg_node_number(value: Inet, bits: u8) -> usize {
    let next_bit = value.address.checked_shl(bits.into()).unwrap_or(0) >> 127;
    next_bit as usize + 2 * usize::from(value.mask > bits)
}

pub fn prefix_of(network: Inet) -> Vec<u8> {
    Header::Long.wrap(network.body(&mut [0; 18]))
}

/// The value's node, or `None` if it lies outside the prefix.
#[inline(always)]
fn node_under(prefix: Option<Inet>, value: Inet) -> Option<usize> {
    let Some(prefix) = prefix else {
        return Some(family_node(value));
    };
    if prefix.family != value.family || prefix.common_bits(value) != prefix.mask {
        return None;
    }
    Some(inet_spg_node_number(value, prefix.mask))
}

#[inline(never)]
fn inet_spg_choose<const L: usize>(call: &mut ChooseCall) -> i64 {
    scatter!(L);
    let (input, out) = &mut call.args;
    let value = Inet::decode(input.value);
    let prefix = input.prefix.map(Inet::decode);
    let node = node_under(prefix, value);
    let (None, Some(prefix)) = (node, prefix) else {
        return out.match_node(node.unwrap_or(0), 0, input.value);
    };
    let stored = |network: Inet| {
        Some(
            Header::Long
                .wrap_in(input.context, network.body(&mut [0; 18]))
                .0,
        )
    };
    out.action = Action::SplitTuple;
    out.lower_prefix = stored(prefix);
    if prefix.family == value.family {
        let bits = prefix.common_bits(value);
        out.value = stored(value.cut_to(bits));
        out.node_count = 4;
        out.node = inet_spg_node_number(prefix, bits) as u16;
    } else {
        out.node_count = 2;
        out.node = family_node(prefix) as u16;
    }
    0
}

#[inline(never)]
fn inet_spg_picksplit(values: &[Datum], _level: u32) -> Result<Split, BuildError> {
    count_call();
    let values: Vec<Inet> = values.iter().copied().map(Inet::decode).collect();
    let first = values[0];
    let mut bits = first.mask;
    for value in &values[1..] {
        if value.family != first.family {
            return Ok(Split::unlabelled(
                Vec::new(),
                2,
                values.iter().copied().map(family_node).collect(),
            ));
        }
        bits = bits.min(first.common_bits(*value));
        // PostgreSQL stops here, and so can overlook the other family. Equal pages need the same
        // fault.
        if bits == 0 {
            break;
        }
    }
    let node_of = values
        .iter()
        .map(|value| inet_spg_node_number(*value, bits))
        .collect();
    Ok(Split::unlabelled(prefix_of(first.cut_to(bits)), 4, node_of))
}

fn consistent(search: Search, branch: Branch) -> Option<u32> {
    let prefix = branch.prefix.map(Inet::decode);
    let node = node_under(prefix, Inet::decode(search.value))?;
    (node == branch.node).then_some(0)
}

fn inner_fault(inner: Inner) -> Option<&'static str> {
    match inner.prefix() {
        None if inner.all_the_same() => Some(
            "is allTheSame without a prefix (a known fault of PostgreSQL's inet_ops: \
             its index scans fail here with \"inconsistent inner_consistent results\")",
        ),
        None => layout_fault(inner, true, &[2]),
        Some(prefix) => layout_fault(inner, INET_OPS.decode(prefix).is_some(), &[4]),
    }
}
