//! SP-GiST: the insert path, search, and a checker for finished files.

mod cache;
pub mod check;
mod check_page;
mod inner_edit;
mod insert;
mod leaf_edit;
pub mod page;
mod picksplit;
pub mod search;
pub mod shape;
mod state;
pub mod tuple;

pub use state::{Builder, Definition, Draws, empty_index, seeded_draws};
