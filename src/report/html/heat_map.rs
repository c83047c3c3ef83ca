//! A sweep's grid in colour. Each square leads to its cell's own report.

use super::markup::{escape, link};
use crate::report::grid::{Grid, Square};

/// Full colour takes at least this logarithm of a ratio, so that a small change does not look large.
const LEAST_FULL_HEAT: f64 = 0.2;

pub fn render(grid: &Grid) -> String {
    let squares = grid.rows.iter().flat_map(|row| &row.squares);
    let heats = squares.filter_map(|square| Some(square.heat?.ln().abs()));
    let full_heat = heats.fold(LEAST_FULL_HEAT, f64::max);
    let heading = |name: &String| format!("<th>{}</th>", escape(name));
    let mut rows = format!(
        "<tr>{}</tr>\n",
        grid.header.iter().map(heading).collect::<String>()
    );
    for row in &grid.rows {
        let squares: String = row
            .squares
            .iter()
            .map(|one| square(one, full_heat))
            .collect();
        rows += &format!("<tr>{}{squares}</tr>\n", heading(&row.name));
    }
    format!(
        "<h2>{}</h2>\n<div class=\"scroll\"><table class=\"heat\">\n{rows}</table></div>\n",
        escape(&grid.title)
    )
}

fn square(square: &Square, full_heat: f64) -> String {
    let content = match square.cell {
        Some(cell) => link(&format!("{}/report.html", cell.run), &square.text),
        None => escape(&square.text),
    };
    let Some(ratio) = square.heat else {
        return format!("<td>{content}</td>");
    };
    let class = if ratio < 1.0 { "faster" } else { "slower" };
    let percent = 15.0 + 85.0 * ratio.ln().abs() / full_heat;
    format!("<td class=\"{class}\" style=\"--heat:{percent:.0}%\">{content}</td>")
}
