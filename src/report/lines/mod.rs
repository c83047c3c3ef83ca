//! A function's time and work by line of source, with variants side by side.

mod align;
mod listing;
mod tables;

pub use listing::{LineIndex, Listing, Side};
pub use tables::lines_of;
