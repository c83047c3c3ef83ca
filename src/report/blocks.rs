//! A document before it has a format. All text in it is plain: each format does its own escaping.

#[derive(Debug, Clone)]
pub enum Block {
    /// The answer.
    Lead(String),
    Text(String),
    Warning(String),
    Note(String),
    Sql(String),
    Table(Table),
}

#[derive(Debug, Clone)]
pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Columns that are empty in every row are left out.
    pub fn new<H: ToString>(
        title: impl Into<String>,
        header: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Table {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        let header: Vec<String> = header.into_iter().map(|name| name.to_string()).collect();
        let is_used: Vec<bool> = (0..header.len())
            .map(|column| rows.iter().any(|row| !row[column].is_empty()))
            .collect();
        let used = |cells: Vec<String>| {
            cells
                .into_iter()
                .zip(&is_used)
                .filter_map(|(cell, is_used)| is_used.then_some(cell))
                .collect()
        };
        Table {
            title: title.into(),
            header: used(header),
            rows: rows.into_iter().map(used).collect(),
        }
    }

    /// `None` if it would say nothing beyond its first column.
    pub fn into_block(self) -> Option<Block> {
        (self.header.len() > 1).then_some(Block::Table(self))
    }

    /// Such a column is set flush right.
    pub fn is_numeric(&self, column: usize) -> bool {
        column > 0
            && self.rows.iter().all(|row| {
                row[column].is_empty()
                    || row[column].starts_with(|c: char| c.is_ascii_digit() || "+-~".contains(c))
            })
    }
}

/// A cell for a figure that may not apply.
pub fn cell<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map(show).unwrap_or_default()
}
