//! How much of another tool's file a profile covers.

use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Coverage {
    /// What the shares are shares of, if the file says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// Recorded beside it, and left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_events: Vec<String>,
    /// The heading of a table whose rows are not functions, such as `Source:Line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sorted_by: Option<String>,
    #[serde(skip_serializing_if = "Skipped::is_nothing")]
    pub skipped: Skipped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// The samples of the other events, where the file counts them.
    pub samples: u64,
    /// The samples that the tool itself says it lost.
    pub lost_samples: u64,
    /// Lines among stacks, or that look like a table's rows, which were not read.
    pub lines: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_line: Option<usize>,
}

impl Skipped {
    pub fn is_nothing(&self) -> bool {
        *self == Skipped::default()
    }

    pub fn add_lines(&mut self, lines: usize, first: usize) {
        self.add(Skipped {
            lines: lines as u64,
            first_line: Some(first),
            ..Skipped::default()
        });
    }

    pub fn add(&mut self, other: Skipped) {
        self.samples = self.samples.saturating_add(other.samples);
        self.lost_samples = self.lost_samples.saturating_add(other.lost_samples);
        self.lines += other.lines;
        self.first_line = self.first_line.into_iter().chain(other.first_line).min();
    }
}
