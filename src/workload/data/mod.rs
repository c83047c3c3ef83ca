//! The user's own rows: CSV, TSV, `COPY` text, a table that psql printed, or one value a line.
//!
//! `grid` finds where the cells are, `dialect` how they are escaped, and `cell` what they mean.

mod cell;
mod columns;
mod decimal;
mod dialect;
mod fault;
mod grid;
mod head;
mod psql_table;
mod read;
mod selection;

pub use read::{load, table};
pub use selection::{Format, Selection};
