//! PostgreSQL's index builds in process: the same pages and the same calls, without WAL, locks or
//! shared buffers. It uses no other module of the crate and knows nothing of clocks, files or
//! printing.
//!
//! Functions that PostgreSQL's profile shows are separate functions here, under the same name in
//! snake case. Those on the hot path take a `const L`: see [`layout`].

pub mod btree;
pub mod buffer;
pub mod bulk;
pub mod count_scan;
pub mod counter;
pub mod datum;
pub mod fmgr;
pub mod heap;
pub mod layout;
pub mod memory;
pub mod opclass;
pub mod page;
pub mod rows;
pub mod sort;
pub mod spgist;
pub mod tid;
pub mod toggle;
pub mod value;

/// Why a build stops. A server stops on the same rows, but for `Unordered`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    #[error(
        "a point is in no quadrant of its centroid, because of NaN, opposite infinities or rounding at a \
         distance of 1e-6; PostgreSQL fails on these rows too (\"getQuadrant: impossible case\")"
    )]
    NoQuadrant,
    #[error("`bulk` cannot partition NaN coordinates")]
    Unordered,
}
