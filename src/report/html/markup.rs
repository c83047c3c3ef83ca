//! Sections as HTML.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::report::sections::{Fact, FunctionView, Section, Table, code_lines};
use crate::text::printable;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.');

pub fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

pub fn render(sections: &[Section]) -> String {
    sections.iter().map(|found| section(found) + "\n").collect()
}

fn section(section: &Section) -> String {
    match section {
        Section::Lead(text) => format!("<h1>{}</h1>", escape(text)),
        Section::Text(text) => format!("<p>{}</p>", escape(text)),
        Section::Warning(text) => {
            format!("<p class=\"warning\"><b>Warning:</b> {}</p>", escape(text))
        }
        Section::Note(text) => format!("<p class=\"note\">Note: {}</p>", escape(text)),
        Section::Sql(sql) => format!("<pre>{}</pre>", code(sql)),
        Section::Table(found) => table(found, &[]),
        Section::Facts { title, facts } => {
            let facts: String = facts.iter().map(fact).collect();
            format!("<h2>{}</h2>\n<dl>\n{facts}</dl>", escape(title))
        }
    }
}

/// `folded_rows` are the numbers of the rows that show only once the fold after the table is open.
pub fn table(table: &Table, folded_rows: &[usize]) -> String {
    format!(
        "<h2>{}</h2>\n<div class=\"scroll\"><table>{}</table></div>",
        escape(&table.title),
        grid(table, folded_rows)
    )
}

fn code(text: &str) -> String {
    let lines: Vec<String> = code_lines(text).iter().map(|line| escape(line)).collect();
    lines.join("\n")
}

fn fact(Fact { name, value, .. }: &Fact) -> String {
    format!("<dt>{}</dt><dd>{}</dd>\n", escape(name), code(value))
}

/// On a narrow screen a table scrolls sideways, so there the verdict moves under the row's name.
fn grid(table: &Table, folded_rows: &[usize]) -> String {
    let verdict = table.header.iter().rposition(|name| name == "verdict");
    let class_of = |column: usize| match column {
        _ if Some(column) == verdict => " class=\"verdict\"",
        _ if table.is_numeric(column) => " class=\"number\"",
        _ => "",
    };
    let classes: Vec<&str> = (0..table.header.len()).map(class_of).collect();
    let row = |tag: &str, cells: Vec<String>| {
        let mut html = String::new();
        for (cell, class) in cells.iter().zip(&classes) {
            html += &format!("<{tag}{class}>{cell}</{tag}>");
        }
        html + "</tr>\n"
    };
    let escaped = |cells: &[String]| Vec::from_iter(cells.iter().map(|cell| escape(cell)));
    let mut html = format!("<tr>{}", row("th", escaped(&table.header)));
    for (nth, cells) in table.rows.iter().enumerate() {
        let mut cells = escaped(cells);
        if let Some(links) = &table.links
            && let Some(column) = table.header.iter().position(|it| it == links.heading)
        {
            let address = address(&links.views[nth]);
            cells[column] = format!("<a href=\"{address}\">{}</a>", cells[column]);
        }
        if let Some(verdict) = verdict {
            let beside = format!("<span class=\"beside-name\">{}</span>", cells[verdict]);
            cells[0] += &beside;
        }
        html += if folded_rows.contains(&nth) {
            "<tr class=\"folded\">"
        } else {
            "<tr>"
        };
        html += &row("td", cells);
    }
    html
}

/// With the keys that the explorer's scripts read.
fn address(view: &FunctionView) -> String {
    let [before, after] = &view.profiles;
    let [before, after, function] =
        [before, after, &view.function].map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC));
    let line = view.line.map(|line| format!("&amp;line={line}"));
    format!(
        "#before={before}&amp;after={after}&amp;fn={function}{}",
        line.unwrap_or_default()
    )
}

pub fn in_address(path: &str) -> String {
    utf8_percent_encode(path, IN_A_PATH).to_string()
}

/// A link to a file below the page's folder.
pub fn link(path: &str, text: &str) -> String {
    format!("<a href=\"{}\">{}</a>", in_address(path), escape(text))
}
