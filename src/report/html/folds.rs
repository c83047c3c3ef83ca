//! Folds, which keep a page's first screens for the verdict, the causes and the graph.

use super::markup::{self, escape};
use crate::report::sections::{Section, Table};
use crate::units::plural;

const MOST_ROWS: usize = 6;
const MOST_PARAGRAPHS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Open,
    Closed,
}

impl Fold {
    /// Empty if `html` is.
    pub fn around(self, title: &str, html: &str) -> String {
        if html.is_empty() {
            return String::new();
        }
        let open = if self == Fold::Open { " open" } else { "" };
        format!(
            "<details class=\"fold\"{open}><summary>{}</summary>\n{html}</details>\n",
            escape(title)
        )
    }
}

/// The first rows of a leading table and the first paragraphs, and then a fold with the rest.
/// `subject` is what the sections are about, as in "the causes".
pub fn abridged(sections: &[Section], subject: &str) -> String {
    let (mut html, folded_rows, rest) = match sections {
        [Section::Table(table), rest @ ..] => {
            let folded = folded_rows(table);
            (markup::table(table, &folded), folded.len(), rest)
        }
        _ => (String::new(), 0, sections),
    };
    let is_paragraph = |it: &&Section| !matches!(it, Section::Table(_) | Section::Facts { .. });
    let paragraphs = rest.iter().take(MOST_PARAGRAPHS).take_while(is_paragraph);
    let (shown, folded) = rest.split_at(paragraphs.count());
    html += &markup::render(shown);
    let title = match (folded_rows, folded) {
        (0, []) => return html,
        (0, _) => format!("More about {subject}"),
        (rows, []) => plural(rows, "more row"),
        (rows, _) => format!("{}, and more about {subject}", plural(rows, "more row")),
    };
    format!(
        "<section class=\"abridged\">{html}<details><summary>{title}</summary>\n{}</details></section>\n",
        markup::render(folded)
    )
}

/// Every variant's first row is shown before any variant's second.
fn folded_rows(table: &Table) -> Vec<usize> {
    let pair = |row: usize| Some(&table.links.as_ref()?.views[row].profiles);
    let mut rows = Vec::from_iter(0..table.rows.len());
    rows.sort_by_cached_key(|row| (0..*row).filter(|above| pair(*above) == pair(*row)).count());
    rows.split_off(MOST_ROWS.min(rows.len()))
}
