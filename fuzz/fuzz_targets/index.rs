//! The first byte picks a sound index and a class; every further four bytes overwrite one of its
//! bytes.
#![no_main]

use std::sync::{LazyLock};

use spgbench::testing::engine::{Builder, Definition, Page, check, empty_index, opclass, seeded_draws};
use spgbench::testing::workload::{Overrides, builtin};

static SOUND: LazyLock<Vec<Vec<Page>>> = LazyLock::new(|| {
    let build = |(recipe, class): (&spgbench::testing::workload::Recipe, &&'static opclass::OpClass)| {
        let rows = recipe
            .table(Overrides {
                rows: Some(450),
                ..Overrides::default()
            })
            .unwrap()
            .rows;
        let mut builder = Builder::new(
            Definition {
                class,
                fillfactor: 80,
            },
            Default::default(),
            seeded_draws(0),
            empty_index(),
        );
        builder.insert(&rows, rows.all(), 0).unwrap();
        builder.finish()
    };
    builtin::all()
        .unwrap()
        .iter()
        .zip(opclass::ALL)
        .map(build)
        .collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, edits)) = bytes.split_first() else {
        return;
    };
    let mut pages = SOUND[usize::from(choice % 6)].clone();
    for [block, high, low, byte] in edits.as_chunks().0 {
        let block = usize::from(*block) % pages.len();
        // Near either end of the page, where its structure is.
        let at = isize::from(i16::from_be_bytes([*high, *low]) >> (block % 2 + 6)).rem_euclid(8192);
        bytemuck::bytes_of_mut(&mut pages[block])[at as usize] = *byte;
    }
    check(
        &pages,
        opclass::ALL.get(usize::from(choice / 6 % 7)).copied(),
    );
});
