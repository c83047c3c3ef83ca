//! The `bulk` toggle: partition all rows top-down in memory, on all cores, then pack the pages.
//!
//! `partition` makes the tree, `pack` gives every tuple a page, and `spaces` holds what differs
//! between operator classes. The result is an index that PostgreSQL reads and goes on inserting into.

mod arena;
mod pack;
mod partition;
mod spaces;

pub use spaces::{boxes, kd_points, quad_points, ranges};
