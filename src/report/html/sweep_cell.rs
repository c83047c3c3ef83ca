//! What a run's page says of the sweep that it is a cell of.

use super::markup::{escape, in_address};

pub struct SweepCell {
    /// As in `rows=10k, order=shuffled`.
    pub name: String,
    /// Its run folder, inside the sweep's.
    pub folder: String,
}

impl SweepCell {
    pub(super) fn render(&self) -> String {
        format!(
            "<nav id=\"cell\">The cell <b>{}</b> of a sweep. \
             <a href=\"{}sweep.html\" data-works-from=\"/{}/report.html\" hidden>Back to all cells</a>\
             </nav>\n<script>\n{}</script>\n",
            escape(&self.name),
            "../".repeat(self.folder.split('/').count()),
            in_address(&self.folder),
            include_str!("sweep_cell.js"),
        )
    }
}
