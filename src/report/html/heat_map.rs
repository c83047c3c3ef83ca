//! A sweep's grid in colour. Each square leads to its cell's own report.

use super::markup::{escape, link};
use crate::record::sweep::{Cell, Sweep};
use crate::report::grid::{Grid, Heat, NO_RESULT, Square, grids};

/// Full colour takes at least this logarithm of a ratio, so that a small change does not look large.
const LEAST_FULL_HEAT: f64 = 0.2;

const WORST: &str = "<b class=\"mark worst\">worst</b>";
const FAILED: &str = "<b class=\"mark failed\">failed</b>";

pub fn render(sweep: &Sweep) -> String {
    let worst = sweep.cells.first();
    grids(sweep)
        .iter()
        .map(|grid| table(grid, worst) + &legend(grid))
        .collect()
}

fn table(grid: &Grid, worst: Option<&Cell>) -> String {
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
            .map(|one| square(one, worst, full_heat))
            .collect();
        rows += &format!("<tr>{}{squares}</tr>\n", heading(&row.name));
    }
    format!(
        "<h2>{}</h2>\n<div class=\"scroll\"><table class=\"heat\">\n{rows}</table></div>\n",
        escape(&grid.title)
    )
}

fn square(square: &Square, worst: Option<&Cell>, full_heat: f64) -> String {
    let mut content = String::new();
    if square
        .cell
        .zip(worst)
        .is_some_and(|(cell, worst)| cell.values == worst.values)
    {
        content += WORST;
    }
    // A square with no figure says "failed" itself.
    if !square.faults.is_empty() && square.text != NO_RESULT {
        content += FAILED;
    }
    let text = if square.text.is_empty() {
        "no figure"
    } else {
        &square.text
    };
    content += &match square.cell {
        Some(cell) => link(&format!("{}/report.html", cell.run), text),
        None => escape(text),
    };
    let mut attributes = String::new();
    if !square.faults.is_empty() {
        attributes += &format!(
            " class=\"failed\" title=\"{}\"",
            escape(&square.faults.join("; "))
        );
    } else if let Some(ratio) = square.heat {
        let class = if ratio < 1.0 { "faster" } else { "slower" };
        let percent = 15.0 + 85.0 * ratio.ln().abs() / full_heat;
        attributes += &format!(" class=\"{class}\" style=\"--heat:{percent:.0}%\"");
    }
    format!("<td{attributes}>{content}</td>")
}

fn legend(grid: &Grid) -> String {
    let colours = match grid.heat {
        Heat::AgainstBaseline => {
            "<span class=\"swatch shrank\">Faster</span> or <span class=\"swatch grew\">slower</span>, \
             and the stronger the colour, the larger the change. \
             A square without colour showed no difference."
        }
        Heat::AgainstFastestCell => {
            "The stronger the colour, the <span class=\"swatch grew\">slower</span> the cell."
        }
    };
    let mut squares = grid.rows.iter().flat_map(|row| &row.squares);
    let failed = if squares.any(|square| !square.faults.is_empty()) {
        format!(" In a cell that is {FAILED}, a build broke off or gave a wrong result.")
    } else {
        String::new()
    };
    format!(
        "<p class=\"note heat-legend\">{colours} The mark {WORST} is on the cell \
         that did worst, in this measure or in another.{failed} Each figure leads to its cell's own report.</p>\n"
    )
}
