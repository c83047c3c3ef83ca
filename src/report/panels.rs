//! Splits a table that is too wide for a page of text. Each panel repeats the first column.

use std::iter::once;
use std::ops::Range;

use textwrap::core::display_width;

use super::sections::{GAP, Table};

pub fn split(table: &Table, width: usize) -> Vec<Table> {
    let columns = table.header.len();
    if columns <= 2 {
        return vec![table.clone()];
    }
    let needs: Vec<usize> = (0..columns)
        .map(|column| narrowest(table, column, width / 3) + GAP)
        .collect();
    let mut panels = Vec::new();
    let mut start = 1;
    for next in 2..columns {
        if needs[0] + needs[start..=next].iter().sum::<usize>() - GAP > width {
            panels.push(panel(table, start..next));
            start = next;
        }
    }
    panels.push(panel(table, start..columns));
    panels
}

/// The least width at which a column is still easy to read. Figures stay on one line, and so do
/// the rows' names, up to `most`; other text may break between words.
fn narrowest(table: &Table, column: usize, most: usize) -> usize {
    let longest_word = |text: &str| text.split(' ').map(display_width).max().unwrap_or(0);
    let stays_whole = column == 0 || table.is_numeric(column);
    let cells = table.rows.iter().map(|row| {
        if stays_whole {
            display_width(&row[column])
        } else {
            longest_word(&row[column])
        }
    });
    let heading = longest_word(&table.header[column]);
    cells.max().unwrap_or(0).min(most).max(heading)
}

fn panel(table: &Table, columns: Range<usize>) -> Table {
    let cut = |row: &Vec<String>| {
        once(&row[0])
            .chain(&row[columns.clone()])
            .cloned()
            .collect()
    };
    Table {
        title: table.title.clone(),
        header: cut(&table.header),
        rows: table.rows.iter().map(cut).collect(),
        links: None,
        ends_in_code: table.ends_in_code && columns.end == table.header.len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::plain::mail;
    use crate::report::sections::Section;

    #[test]
    fn a_mail_keeps_every_name_and_figure_of_thirty_variants_whole() {
        for stem in ["v", "sorted-build-with-radix-"] {
            let names: Vec<String> = (10..40).map(|number| format!("{stem}{number}")).collect();
            let times: Vec<String> = (10..40).map(|number| format!("{number}.5 ms")).collect();
            let phase = "building index: loading tuples in tree".to_string();
            let header = once("phase".to_string()).chain(names.clone());
            let table = Table::new(
                "Phases",
                header,
                [once(phase).chain(times.clone()).collect()],
            );
            let text = mail(&[Section::Table(table)]);
            assert!(text.lines().all(|line| line.len() <= 72), "{text}");
            for whole in names.iter().chain(&times) {
                assert!(text.contains(whole), "no {whole} in\n{text}");
            }
        }
    }
}
