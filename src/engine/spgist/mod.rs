//! SP-GiST: the insert path, search, and a checker for finished files.

mod builder;
mod cache;
pub mod check;
mod check_page;
mod check_path;
mod check_value;
mod inner_edit;
mod insert;
mod leaf_edit;
pub mod page;
mod picksplit;
pub mod search;
pub mod shape;
mod state;

pub use builder::{Builder, Definition, empty_index, seeded_draws};
pub use state::Draws;
