//! Decides which inner tuples share their parent's page, so that the way to an average row crosses
//! the fewest pages. That is a knapsack on a tree, and is solved exactly.

use super::partition::{Branching, Subtree};
use crate::engine::spgist::page::CAPACITY;

/// Labelled tuples have all sizes. Smaller slots would waste less of a page, but take longer.
const LABELLED_SLOT: usize = 32;

/// A page, counted in slots of one size. Without labels, nearly every tuple takes exactly one.
#[derive(Clone, Copy)]
struct Slots {
    bytes_each: usize,
    per_page: usize,
}

impl Slots {
    fn taken_by<K>(self, inner: &Branching<K>) -> usize {
        inner.cost().div_ceil(self.bytes_each)
    }
}

/// The best use of any number of slots that a subtree is given on its parent's page.
struct Choices {
    rows: u64,
    /// By slots given: the further pages crossed, summed over the rows.
    crossings: Vec<u64>,
    children: Vec<Child>,
}

struct Child {
    choices: Choices,
    /// By the slots for this child and those before it: how many this child gets.
    share: Vec<usize>,
}

/// `top` starts a page.
pub fn group_by_page<K>(top: &mut Branching<K>) {
    let bytes_each = if top.is_labelled() {
        LABELLED_SLOT
    } else {
        top.cost()
    };
    let slots = Slots {
        bytes_each,
        per_page: CAPACITY / bytes_each,
    };
    let choices = weigh(top, slots);
    assign(top, &choices, 0, slots);
}

fn weigh<K>(inner: &Branching<K>, slots: Slots) -> Choices {
    let own = slots.taken_by(inner);
    let mut rows = 0;
    let mut below = vec![0];
    let mut children = Vec::new();
    for child in &inner.children {
        match child {
            Subtree::Chain { items, .. } => rows += items.len() as u64,
            Subtree::Inner(child) => {
                let choices = weigh(child, slots);
                let share = share_out(&mut below, &choices.crossings, slots.per_page - own);
                rows += choices.rows;
                children.push(Child { choices, share });
            }
        }
    }
    // Without room for the tuple itself, all its rows cross to a new page.
    let mut crossings = vec![rows + below[below.len() - 1]; own];
    crossings.extend(below);
    Choices {
        rows,
        crossings,
        children,
    }
}

/// Adds a child's crossings to those of its earlier siblings, and returns its best shares.
fn share_out(siblings: &mut Vec<u64>, child: &[u64], most_slots: usize) -> Vec<usize> {
    let best = |total: usize| {
        let shares = total.saturating_sub(siblings.len() - 1)..=total.min(child.len() - 1);
        shares
            .map(|share| (siblings[total - share] + child[share], share))
            .min()
            .expect("the total is within reach")
    };
    let (crossings, shares) = (0..=most_slots.min(siblings.len() + child.len() - 2))
        .map(best)
        .unzip();
    *siblings = crossings;
    shares
}

fn assign<K>(inner: &mut Branching<K>, choices: &Choices, given: usize, slots: Slots) {
    let own = slots.taken_by(inner);
    inner.joins_parent = given >= own;
    let available = if inner.joins_parent {
        given
    } else {
        choices.crossings.len() - 1
    };
    let mut left = available - own;
    let children = inner.children.iter_mut().filter_map(Subtree::as_inner);
    for (child, Child { choices, share }) in children.rev().zip(choices.children.iter().rev()) {
        assign(child, choices, share[left], slots);
        left -= share[left];
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::super::partition::{Heading, Item, branch, chain};
    use super::*;

    const PER_PAGE: usize = 4;
    const ITEM: Item<()> = Item {
        key: (),
        row: [0; 6],
    };

    fn random_tree(tuples: usize, random: &mut Pcg64Mcg) -> Subtree<'static, ()> {
        if tuples == 0 {
            return chain(vec![ITEM; random.random_range(0..50)].leak(), 0);
        }
        let first = random.random_range(0..tuples);
        let second = random.random_range(0..tuples - first);
        let children =
            [first, second, tuples - 1 - first - second].map(|tuples| random_tree(tuples, random));
        let heading = Heading {
            prefix: vec![0; 1800],
            labels: Vec::new(),
        };
        branch(heading, false, children.into())
    }

    /// The pages on the way to each row, summed, or `None` if a page overflows.
    fn crossings(inner: &Branching<()>, pages: usize, on_page: &mut usize) -> Option<usize> {
        let (pages, on_page) = if inner.joins_parent {
            (pages, on_page)
        } else {
            (pages + 1, &mut 0)
        };
        *on_page += 1;
        let below = inner.children.iter().map(|child| match child {
            Subtree::Chain { items, .. } => Some(pages * items.len()),
            Subtree::Inner(child) => crossings(child, pages, on_page),
        });
        below
            .sum::<Option<usize>>()
            .filter(|_| *on_page <= PER_PAGE)
    }

    fn join_by_bits(inner: &mut Branching<()>, bits: &mut u32) {
        for child in inner.children.iter_mut().filter_map(Subtree::as_inner) {
            child.joins_parent = *bits & 1 == 1;
            *bits >>= 1;
            join_by_bits(child, bits);
        }
    }

    #[test]
    fn no_other_grouping_crosses_fewer_pages() {
        let mut random = Pcg64Mcg::seed_from_u64(1);
        for tuples in (1..=12).cycle().take(120) {
            let mut tree = random_tree(tuples, &mut random);
            let top = tree.as_inner().unwrap();
            assert_eq!(CAPACITY / top.cost(), PER_PAGE);
            group_by_page(top);
            let chosen = crossings(top, 0, &mut 0);
            let every_grouping = (0..1 << (tuples - 1)).filter_map(|mut bits| {
                join_by_bits(top, &mut bits);
                crossings(top, 0, &mut 0)
            });
            assert_eq!(chosen, every_grouping.min());
        }
    }
}
