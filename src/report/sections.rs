//! A document before it has a format. All text in it is plain: each format does its own escaping.

use textwrap::core::display_width;

use crate::text::printable;

/// Between two columns of a table in text.
pub const GAP: usize = 2;

#[derive(Debug, Clone)]
pub enum Section {
    /// The answer.
    Lead(String),
    Text(String),
    Warning(String),
    Note(String),
    Sql(String),
    Table(Table),
    Facts {
        title: String,
        facts: Vec<Fact>,
    },
}

/// A value that a reader may copy, such as a hash. No format breaks its words.
#[derive(Debug, Clone, PartialEq)]
pub struct Fact {
    pub name: String,
    pub value: String,
    /// Each line of the value is a shell command.
    pub is_shell: bool,
}

impl Fact {
    pub fn new(name: &str, value: &str) -> Fact {
        Fact {
            name: name.to_string(),
            value: value.to_string(),
            is_shell: false,
        }
    }

    pub fn commands(name: &str, lines: &str) -> Fact {
        Fact {
            is_shell: true,
            ..Fact::new(name, lines)
        }
    }
}

#[derive(Debug, Clone)]
pub struct Table {
    /// Empty in a brief report, where the first heading serves as the title.
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Only a page shows them.
    pub links: Option<Links>,
    /// Its last column is source code or a subject, which a narrow page cuts off and never wraps.
    pub ends_in_code: bool,
}

/// Where the cells of one column lead.
#[derive(Debug, Clone)]
pub struct Links {
    pub heading: &'static str,
    /// One for each row.
    pub views: Vec<FunctionView>,
}

/// A function in the explorer of a page.
#[derive(Debug, Clone)]
pub struct FunctionView {
    /// The titles of the profiles before and after.
    pub profiles: [String; 2],
    pub function: String,
    pub line: Option<u32>,
}

impl Table {
    /// Columns that are empty in every row are left out.
    pub fn new<H: ToString>(
        title: impl Into<String>,
        header: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Table {
        let mut rows: Vec<Vec<String>> = rows.into_iter().collect();
        let mut header: Vec<String> = header.into_iter().map(|name| name.to_string()).collect();
        for column in (0..header.len()).rev() {
            if rows.iter().all(|row| row[column].is_empty()) {
                header.remove(column);
                for row in &mut rows {
                    row.remove(column);
                }
            }
        }
        Table {
            title: title.into(),
            header,
            rows,
            links: None,
            ends_in_code: false,
        }
    }

    pub fn untitled<H: ToString>(
        header: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Table {
        Table::new("", header, rows)
    }

    /// Without as many of the `spare` columns, in their order, as it takes to fit that many columns
    /// of text.
    pub fn narrowed(mut self, width: usize, spare: &[&str]) -> Table {
        for heading in spare {
            let column = self.header.iter().position(|it| it == heading);
            if let Some(column) = column.filter(|_| self.text_width() > width) {
                for row in self.rows.iter_mut().chain([&mut self.header]) {
                    row.remove(column);
                }
            }
        }
        self
    }

    fn text_width(&self) -> usize {
        let widest = |column: usize| {
            let rows = self.rows.iter().chain([&self.header]);
            let widths = rows.map(|row| display_width(&row[column]));
            widths.max().unwrap_or(0) + GAP
        };
        let total: usize = (0..self.header.len()).map(widest).sum();
        total.saturating_sub(GAP)
    }

    pub fn with_links(self, heading: &'static str, views: Vec<FunctionView>) -> Table {
        Table {
            links: Some(Links { heading, views }),
            ..self
        }
    }

    /// `None` if it would say nothing beyond its first column.
    pub fn into_section(self) -> Option<Section> {
        (self.header.len() > 1).then_some(Section::Table(self))
    }

    /// Such a column is set flush right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let starts_number = |c: char| c.is_ascii_digit() || "+-~<".contains(c);
        let mut cells = self.rows.iter().map(|row| &row[column]);
        column > 0 && cells.all(|cell| cell.is_empty() || cell.starts_with(starts_number))
    }
}

/// A cell for a figure that may not apply.
pub fn cell<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map(show).unwrap_or_default()
}

/// The lines of SQL or of commands, safe to print.
pub fn code_lines(code: &str) -> Vec<String> {
    let line = |line: &str| printable(&line.replace('\t', "  ")).into_owned();
    code.lines().map(line).collect()
}
