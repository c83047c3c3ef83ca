//! PostgreSQL's index builds in process: the same pages and the same calls, without WAL, locks or
//! shared buffers. It uses no other module of the crate and knows nothing of clocks, files or
//! printing.
//!
//! Each layer uses only those before it: storage (`page`, `tuple`, `value`, `rows`), `opclass`,
//! `spgist`, `bulk`.
//!
//! Functions that PostgreSQL's profile shows are separate functions here, under the same name in
//! snake case. Those on the hot path take a `const L`: see [`layout`].

pub mod btree;
pub mod buffer;
mod build_error;
pub mod bulk;
pub mod calls;
pub mod count_scan;
pub mod counter;
pub mod datum;
pub mod fmgr;
pub mod heap;
pub mod layout;
pub mod memory;
pub mod opclass;
pub mod page;
mod placement;
pub mod rows;
pub mod sort;
pub mod spgist;
pub mod tid;
pub mod toggle;
pub mod tuple;
pub mod value;

pub use build_error::BuildError;
