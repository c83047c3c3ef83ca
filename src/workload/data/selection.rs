//! What the user says about a data file.

use crate::engine::value::ValueType;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Selection {
    /// Names, or numbers from 1. None for a file of one column.
    pub columns: Vec<String>,
    pub value_type: ValueType,
    pub format: Option<Format>,
    /// A quad tree has no place for NaN.
    pub refuses_nan: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, clap::ValueEnum)]
pub enum Format {
    /// Separated by commas, semicolons, tabs or bars, with quotes
    Csv,
    /// PostgreSQL's COPY text, with backslash escapes
    Copy,
    /// One value a line, exactly as written
    Lines,
}
