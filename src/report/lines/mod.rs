//! A function's time by line of source, with the variants of a run side by side.

mod align;
mod listing;
mod tables;

pub use listing::{Listing, Side, listings, symbols_with_lines};
pub use tables::{describe, lines_of};
