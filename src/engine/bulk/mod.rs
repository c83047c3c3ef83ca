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

use super::build_error::BuildError;
use super::opclass::{BOX_OPS, KD_POINT_OPS, OpClass, QUAD_POINT_OPS, RANGE_OPS};
use super::page::Page;
use super::rows::Rows;

pub type BulkFn = fn(&Rows) -> Result<Vec<Page>, BuildError>;

/// The loader for an operator class, if it has one.
pub fn for_class(class: &OpClass) -> Option<BulkFn> {
    let loaders: [(&OpClass, BulkFn); 4] = [
        (&RANGE_OPS, ranges::ranges),
        (&QUAD_POINT_OPS, geometry::quad_points),
        (&KD_POINT_OPS, geometry::kd_points),
        (&BOX_OPS, geometry::boxes),
    ];
    let (_, loader) = loaders.iter().find(|(own, _)| own.name == class.name)?;
    Some(*loader)
}
