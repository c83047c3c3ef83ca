//! Builds an index by inserting its rows one by one.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::cache::{PageCache, empty_meta_page};
use super::insert::spgbuild;
use super::page::{PageRole, Tree};
use super::state::{BuildState, Draws, Store};
use crate::engine::buffer::Buffers;
use crate::engine::build_error::BuildError;
use crate::engine::layout::{ALL_COPIES, copies};
use crate::engine::opclass::OpClass;
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::toggle::Toggles;
use crate::engine::tuple::ALL_THE_SAME_NODES;

/// What `CREATE INDEX` says.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Definition {
    #[serde(with = "crate::engine::opclass::by_name")]
    pub class: &'static OpClass,
    pub fillfactor: u8,
}

/// Draws that depend on the seed and the row alone, so a build can be resumed from its pages.
pub fn seeded_draws(seed: u64) -> Draws {
    Box::new(move |row, nth| {
        xxh3_64_with_seed(bytemuck::bytes_of(&[row.to_int8(), nth as i64]), seed) as usize
            % ALL_THE_SAME_NODES
    })
}

pub fn empty_index() -> Vec<Page> {
    vec![
        empty_meta_page(),
        Page::spgist(PageRole::Leaf(Tree::Values)),
        Page::spgist(PageRole::Leaf(Tree::Nulls)),
    ]
}

pub struct Builder {
    state: BuildState,
}

impl Builder {
    /// Goes on from `pages`: those of `empty_index` or of `finish`.
    pub fn new(
        definition: Definition,
        toggles: Toggles,
        draws: Draws,
        pages: Vec<Page>,
    ) -> Builder {
        let store = Store {
            cache: PageCache::read(&pages[0], definition.fillfactor),
            buffers: Buffers::new(pages),
        };
        let state = BuildState {
            store,
            class: definition.class,
            toggles,
            draws,
        };
        Builder { state }
    }

    /// Inserts a range of rows through one compiled copy of the hot path.
    pub fn insert(
        &mut self,
        rows: &Rows,
        row_range: Range<usize>,
        layout: usize,
    ) -> Result<(), BuildError> {
        type InsertFn = fn(&mut BuildState, &Rows, Range<usize>) -> Result<(), BuildError>;
        const INSERTS: [InsertFn; ALL_COPIES] = copies!(spgbuild);
        INSERTS[layout](&mut self.state, rows, row_range)
    }

    pub fn finish(self) -> Vec<Page> {
        let Store { buffers, cache } = self.state.store;
        let mut pages = buffers.into_pages();
        pages[0] = cache.to_meta_page();
        pages
    }
}
