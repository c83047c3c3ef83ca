//! CREATE INDEX CONCURRENTLY for a btree on one int4 column: a sorted build, then validation.
//!
//! The tree has as many pages as a server's has for distinct keys. Its bytes are our own.

mod build;
mod phase;
mod steps;
mod tree;
mod validate;

pub use build::build_concurrently;
pub use steps::ConcurrentBuild;
pub use tree::Entry;
