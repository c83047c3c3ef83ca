//! Queries through a new index: are their results a sequential scan's, how many pages do they read,
//! and how long do they take?
//!
//! Default searches are made from the table's own values. The `typical` ones are timed, and
//! `every_operator` is checked. Whatever is recorded of either has `$1` in place of a value.

mod checked;
mod every_operator;
mod explain;
mod keys;
mod operands;
mod rows;
mod running;
mod typical;

pub use checked::CheckedQueries;
pub use every_operator::{Effort, OperatorChecks};
pub use keys::{SearchableIndex, SearchableKey};

/// The SQLSTATE of a statement that `statement_timeout` has ended.
pub const QUERY_CANCELED: &str = "57014";
