//! The `bulk` toggle: partition all rows top-down in memory, on all cores, then pack the pages.
//!
//! `partition` makes the tree, and `group` and `pack` give every tuple a page. `ranges` and
//! `geometry` divide around the keys that `centroid` picks. `text` and `inet` divide where their
//! values differ, and `radix` makes their chains fill the pages. The result is an index that
//! PostgreSQL reads and goes on inserting into.

mod arena;
mod arrange;
mod centroid;
mod filling;
mod geometry;
mod group;
mod inet;
mod keys;
mod pack;
mod partition;
mod radix;
mod ranges;
mod text;

use super::build_error::BuildError;
use super::opclass::{
    BOX_OPS, INET_OPS, KD_POINT_OPS, OpClass, QUAD_POINT_OPS, RANGE_OPS, TEXT_OPS,
};
use super::page::Page;
use super::rows::Rows;

pub type BulkFn = fn(&Rows) -> Result<Vec<Page>, BuildError>;

/// The loader for an operator class, if it has one.
pub fn for_class(class: &OpClass) -> Option<BulkFn> {
    let loaders: [(&OpClass, BulkFn); 6] = [
        (&RANGE_OPS, ranges::ranges),
        (&QUAD_POINT_OPS, geometry::quad_points),
        (&KD_POINT_OPS, geometry::kd_points),
        (&BOX_OPS, geometry::boxes),
        (&TEXT_OPS, text::texts),
        (&INET_OPS, inet::addresses),
    ];
    let (_, loader) = loaders.iter().find(|(own, _)| own.name == class.name)?;
    Some(*loader)
}
