//! text_ops: a radix tree over bytes. The level is the number of bytes that the path has spelled.

use super::interface::{Action, Branch, ChooseCall, OpClass, Operator, Search, Split};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::{Datum, Header};
use crate::engine::layout::{copies, scatter};
use crate::engine::tuple::{Inner, Label};
use crate::engine::value::ValueType;

pub static TEXT_OPS: OpClass = OpClass {
    name: "text_ops",
    types: &[ValueType::Text],
    labelled: true,
    keeps_parity: false,
    operator: Operator::Same,
    choose: copies!(spg_text_choose),
    picksplit: spg_text_picksplit,
    consistent,
    matches: |search, value, level| search.value.body().get(level as usize..) == Some(value.body()),
    inner_fault,
    known_fault: "",
};

/// Leaves room on a page for a node of every label.
pub const LONGEST_PREFIX: usize = 3964;
pub const ENDS_HERE: Label = -1;
/// Spells nothing: it hangs an allTheSame tuple below one that can take new nodes.
const DUMMY: Label = -2;

#[inline(always)]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The label for what follows a prefix, and what follows the label.
#[inline(always)]
pub fn split_label(text: &[u8]) -> (Label, &[u8]) {
    text.split_first()
        .map_or((ENDS_HERE, text), |(byte, rest)| (Label::from(*byte), rest))
}

/// An inner tuple's prefix. The empty text is stored as none.
pub fn prefix_of(text: &[u8]) -> Vec<u8> {
    if text.is_empty() {
        return Vec::new();
    }
    Header::Packed.wrap(text)
}

#[inline(never)]
fn spg_text_choose<const L: usize>(call: &mut ChooseCall) -> i64 {
    scatter!(L);
    let (input, out) = &mut call.args;
    let stored = |text: &[u8]| {
        if text.is_empty() {
            return None;
        }
        Some(Header::Packed.wrap_in(input.context, text).0)
    };
    let text = input.rest.body();
    let prefix = input.prefix.map_or(&[][..], Datum::body);
    let shared = common_prefix(text, prefix);
    if shared < prefix.len() {
        out.action = Action::SplitTuple;
        out.node_count = 1;
        out.label = prefix[shared].into();
        out.value = stored(&prefix[..shared]);
        out.lower_prefix = stored(&prefix[shared + 1..]);
        return 0;
    }
    let (label, rest) = split_label(&text[shared..]);
    match input.labels.binary_search(&label.into()) {
        Ok(node) => {
            let spelled = (text.len() - rest.len()) as u32;
            let rest = Header::Packed.wrap_in(input.context, rest);
            return out.match_node(node, spelled, rest);
        }
        Err(_) if input.all_the_same => {
            out.action = Action::SplitTuple;
            out.node_count = 1;
            out.label = DUMMY;
            out.value = stored(prefix);
        }
        Err(position) => {
            out.action = Action::AddNode;
            out.node = position as u16;
            out.label = label;
        }
    }
    0
}

#[inline(never)]
fn spg_text_picksplit(values: &[Datum], _level: u32) -> Result<Split, BuildError> {
    count_call();
    let first = values[0].body();
    let shared = values
        .iter()
        .fold(first.len().min(LONGEST_PREFIX), |shared, value| {
            common_prefix(&first[..shared], value.body())
        });
    let (own_labels, rests): (Vec<Label>, Vec<&[u8]>) = values
        .iter()
        .map(|value| split_label(&value.body()[shared..]))
        .unzip();
    let mut labels = own_labels.clone();
    labels.sort_unstable();
    labels.dedup();
    Ok(Split {
        prefix: prefix_of(&first[..shared]),
        node_of: own_labels
            .iter()
            .map(|own| labels.partition_point(|label| label < own))
            .collect(),
        labels: labels.into_iter().map(Some).collect(),
        rests: Some(
            rests
                .into_iter()
                .map(|rest| Header::Packed.wrap(rest))
                .collect(),
        ),
    })
}

fn consistent(search: Search, branch: Branch) -> Option<u32> {
    let wanted = search.value.body();
    let mut rest = wanted
        .get(branch.level as usize..)?
        .strip_prefix(branch.prefix.map_or(&[][..], Datum::body))?;
    if let Ok(byte) = u8::try_from(branch.label?) {
        rest = rest.strip_prefix(&[byte])?;
    }
    Some((wanted.len() - rest.len()) as u32)
}

fn inner_fault(inner: Inner) -> Option<&'static str> {
    let labels = || inner.nodes().filter_map(|node| node.label());
    if inner
        .prefix()
        .is_some_and(|prefix| prefix.checked_body().is_none())
    {
        Some("has no valid prefix")
    } else if labels().any(|label| !(DUMMY..=255).contains(&label)) {
        Some("has a label that is no byte")
    } else if !inner.all_the_same() && !labels().is_sorted_by(|a, b| a < b) {
        Some("has labels that do not ascend")
    } else {
        None
    }
}
