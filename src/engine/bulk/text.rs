//! How texts are read, divided and written.

use bytemuck::Zeroable;

use super::arena;
use super::keys::read_keys;
use super::partition::{Division, Heading, Item, Space, write_packed};
use super::radix::{self, Radix};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::{Datum, Header, align8};
use crate::engine::opclass::text::{
    ENDS_HERE, LONGEST_PREFIX, common_prefix, prefix_of, split_label,
};
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::tuple::{LEAF_HEADER, Label};

/// `ENDS_HERE` and every byte.
const LABELS: usize = 257;

/// The bytes of all the rows.
struct Texts<'a>(&'a [u8]);

/// Where in `Texts` the part of a value lies that its path has not yet spelled.
#[derive(Clone, Copy, Zeroable)]
struct Suffix {
    start: usize,
    end: usize,
}

impl Texts<'_> {
    #[inline(always)]
    fn text(&self, suffix: &Suffix) -> &[u8] {
        &self.0[suffix.start..suffix.end]
    }

    /// What all the items begin with, as far as an inner tuple can hold it.
    fn shared(&self, items: &[Item<Suffix>]) -> &[u8] {
        let first = self.text(&items[0].key);
        let mut shared = &first[..first.len().min(LONGEST_PREFIX)];
        for item in items {
            if shared.is_empty() {
                break;
            }
            let text = self.text(&item.key);
            if !text.starts_with(shared) {
                shared = &shared[..common_prefix(shared, text)];
            }
        }
        shared
    }
}

impl Space for Texts<'_> {
    type Key = Suffix;

    #[inline(always)]
    fn leaf_size(&self, suffix: &Suffix) -> usize {
        let len = suffix.end - suffix.start;
        LEAF_HEADER + align8(Header::Packed.size(len) + len)
    }

    #[inline(always)]
    fn write_value(&self, suffix: &Suffix, value: &mut [u8]) {
        write_packed(self.text(suffix), value);
    }

    #[inline(never)]
    fn divide(&self, items: &mut [Item<Suffix>], _level: u32) -> Division {
        count_call();
        let shared = self.shared(items);
        let mut labels = Vec::with_capacity(items.len());
        for Item { key, .. } in items.iter_mut() {
            let (label, rest) = split_label(&self.text(key)[shared.len()..]);
            key.start = key.end - rest.len();
            labels.push(label);
        }
        let (labels, counts) = sort_by_label(items, &labels).into_iter().unzip();
        let prefix = prefix_of(shared);
        Division {
            heading: Heading { prefix, labels },
            counts,
        }
    }
}

impl Radix for Texts<'_> {
    fn saving(&self, items: &[Item<Suffix>]) -> usize {
        let spelled = self.shared(items).len() + 1;
        let saved = |Item { key, .. }: &Item<Suffix>| {
            let start = key.end.min(key.start + spelled);
            self.leaf_size(key) - self.leaf_size(&Suffix { start, ..*key })
        };
        // The new tuple holds what they share once.
        items
            .iter()
            .map(saved)
            .sum::<usize>()
            .saturating_sub(spelled)
    }
}

/// Gives the labels that occur, ascending, with the count of each. Items of one label keep their
/// order, so the next level reads the rows' bytes from front to back again.
fn sort_by_label(items: &mut [Item<Suffix>], labels: &[Label]) -> Vec<(Label, usize)> {
    let bucket = |label: Label| (label - ENDS_HERE) as usize;
    let mut counts = [0; LABELS];
    for label in labels {
        counts[bucket(*label)] += 1;
    }
    let mut next = [0; LABELS];
    for bucket in 1..LABELS {
        next[bucket] = next[bucket - 1] + counts[bucket - 1];
    }
    let mut unsorted = arena::zeroed(items.len());
    unsorted.copy_from_slice(items);
    for (item, label) in unsorted.into_iter().zip(labels) {
        let place = &mut next[bucket(*label)];
        items[*place] = item;
        *place += 1;
    }
    let counted = (ENDS_HERE..).zip(counts);
    counted.filter(|(_, count)| *count > 0).collect()
}

pub fn texts(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let bytes = rows.parts().values;
    let suffix = |value: Datum| {
        let start = value.body().as_ptr().addr() - bytes.as_ptr().addr();
        let end = start + value.body().len();
        Some(Suffix { start, end })
    };
    let keys = read_keys(rows, suffix).expect("every text has a key");
    radix::build(&Texts(bytes), keys)
}
