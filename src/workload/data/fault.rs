//! What is wrong in a data file, and where.

use std::fmt;

use super::columns::Column;

pub struct Fault {
    line: usize,
    column: Option<String>,
    cause: String,
}

impl Fault {
    pub fn in_row(line: usize, cause: impl fmt::Display) -> Fault {
        Fault {
            line,
            column: None,
            cause: cause.to_string(),
        }
    }

    pub fn in_cell(line: usize, column: &Column, cause: impl fmt::Display) -> Fault {
        Fault {
            column: Some(column.label.clone()),
            ..Fault::in_row(line, cause)
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.column {
            Some(column) => write!(out, "line {}, column {column}: {}", self.line, self.cause),
            None => write!(out, "line {}: {}", self.line, self.cause),
        }
    }
}
