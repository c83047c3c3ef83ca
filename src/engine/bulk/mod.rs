//! The `bulk` toggle: partition all rows top-down in memory, on all cores, then pack the pages.
//!
//! `partition` makes the tree around the keys that `centroid` picks, `group` and `pack` give every
//! tuple a page, and `ranges` and `geometry` hold what differs between operator classes. The result
//! is an index that PostgreSQL reads and goes on inserting into.

mod arena;
mod centroid;
mod geometry;
mod group;
mod keys;
mod pack;
mod partition;
mod ranges;

pub use geometry::{boxes, kd_points, quad_points};
pub use ranges::ranges;
