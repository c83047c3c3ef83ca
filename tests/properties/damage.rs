//! The checker, on indexes with flipped bits.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use spgbench::testing::engine::{Toggles, check, opclass};
use spgbench::testing::workload::{Overrides, builtin};

use crate::seed::seeded;
use crate::shared::build_index;

const ROWS: usize = 700;

/// A page, a byte near either of its ends, where its structure is, and a bit.
fn flip() -> impl Strategy<Value = (Index, usize, u8)> {
    let byte = prop_oneof![0..80usize, 8000..8192usize];
    (any::<Index>(), byte, 0..8u8)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_index_is_sound_or_has_a_named_block(
        which in 0..opclass::ALL.len(),
        flips in vec(flip(), 1..4),
    ) {
        // The first built-in workloads are one for each class, in the same order.
        let overrides = Overrides { rows: Some(ROWS), ..Overrides::default() };
        let table = builtin::all().unwrap()[which].table(overrides).unwrap();
        let class = opclass::ALL[which];
        let mut pages = build_index(class, &table.rows, Toggles::default());
        for (page, byte, bit) in flips {
            bytemuck::bytes_of_mut(page.get_mut(&mut pages))[byte] ^= 1u8 << bit;
        }
        let found = check(&pages, Some(class));
        match found.problems.first() {
            Some(problem) => prop_assert!(problem.starts_with("block ")),
            None => prop_assert_eq!(found.shape.leaf_tuples, ROWS as u64),
        }
    }
}
