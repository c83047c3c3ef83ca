//! Blocks as HTML.

use crate::report::blocks::{Block, Fact, Table, code_lines};
use crate::text::printable;

pub fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

pub fn render(blocks: &[Block]) -> String {
    blocks.iter().map(|found| block(found) + "\n").collect()
}

fn block(block: &Block) -> String {
    match block {
        Block::Lead(text) => format!("<h1>{}</h1>", escape(text)),
        Block::Text(text) => format!("<p>{}</p>", escape(text)),
        Block::Warning(text) => {
            format!("<p class=\"warning\"><b>Warning:</b> {}</p>", escape(text))
        }
        Block::Note(text) => format!("<p class=\"note\">Note: {}</p>", escape(text)),
        Block::Sql(sql) => format!("<pre>{}</pre>", code(sql)),
        Block::Table(table) => format!(
            "<h2>{}</h2>\n<div class=\"scroll\"><table>{}</table></div>",
            escape(&table.title),
            grid(table)
        ),
        Block::Facts { title, facts } => {
            let facts: String = facts.iter().map(fact).collect();
            format!("<h2>{}</h2>\n<dl>\n{facts}</dl>", escape(title))
        }
    }
}

fn code(text: &str) -> String {
    let lines: Vec<String> = code_lines(text).iter().map(|line| escape(line)).collect();
    lines.join("\n")
}

fn fact(Fact { name, value, .. }: &Fact) -> String {
    format!("<dt>{}</dt><dd>{}</dd>\n", escape(name), code(value))
}

fn grid(table: &Table) -> String {
    let columns = 0..table.header.len();
    let are_numeric: Vec<bool> = columns.map(|column| table.is_numeric(column)).collect();
    let row = |tag: &str, cells: &[String]| {
        let mut html = "<tr>".to_string();
        for (cell, is_numeric) in cells.iter().zip(&are_numeric) {
            let class = if *is_numeric { " class=\"number\"" } else { "" };
            html += &format!("<{tag}{class}>{}</{tag}>", escape(cell));
        }
        html + "</tr>\n"
    };
    let mut html = row("th", &table.header);
    for cells in &table.rows {
        html += &row("td", cells);
    }
    html
}
