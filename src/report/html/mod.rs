//! One page that works offline.

mod axis;
mod charts;
mod explorer;
mod folds;
mod heat_map;
mod layout_chart;
mod markup;
mod sweep_cell;
mod timeline;
mod variants;

use folds::{Fold, abridged};
pub use sweep_cell::SweepCell;

use crate::profile::Profile;
use crate::record::sweep::Sweep;
use crate::record::{LoadedRun, Quantity};
use crate::report::difference::{Difference, Orientation};
use crate::report::sections::Section;
use crate::report::{answer, causes, functions, leads, summary, sweep};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// The plot of more variants would push the graph off the first screens.
const MOST_PLOTTED_FIRST: usize = 8;

pub fn run_page(opened: &LoadedRun, cell: Option<&SweepCell>) -> String {
    let run = &opened.run;
    let (notes, diagnoses): (Vec<Section>, Vec<Section>) = summary::advice(run)
        .into_iter()
        .partition(|it| matches!(it, Section::Note(_)));
    let (verdict, measured) = verdict_and_rest(&summary::opening(opened));
    // A run without a graph has room for its figures, and its notes say why it has none.
    let unless_graph = if opened.profiles.is_empty() {
        Fold::Open
    } else {
        Fold::Closed
    };
    let mut ratios = charts::ratios(run);
    if run.comparisons.all(Quantity::BuildTime).count() > MOST_PLOTTED_FIRST {
        ratios = unless_graph.around("The effect of each variant", &ratios);
    }
    // A diagnosis says why one build is slow, which is not what a comparison asks.
    let is_compared = !opened.profiles.is_empty() && summary::only_profile(opened).is_none();
    let (first_diagnoses, later_diagnoses) = if is_compared {
        (Vec::new(), diagnoses)
    } else {
        (diagnoses, Vec::new())
    };
    let times = [
        markup::render(&measured),
        markup::render(&summary::times(run)),
        layout_chart::render(run),
        charts::phases(run),
    ];
    let body = [
        cell.map(SweepCell::render).unwrap_or_default(),
        verdict,
        ratios,
        abridged(&causes::of_run(opened, 8), "the causes"),
        abridged(&first_diagnoses, "the diagnoses"),
        abridged(&summary::where_to_look(opened), "the leads"),
        without_scripts(&summary::function_tables(opened, 10)),
        explorer::of_run(opened),
        Fold::Closed.around("Diagnoses", &markup::render(&later_diagnoses)),
        Fold::Closed.around(
            "Where to look next",
            &markup::render(&leads_of_subject(opened)),
        ),
        unless_graph.around("Notes", &markup::render(&notes)),
        unless_graph.around("Build times", &times.concat()),
        Fold::Closed.around(
            "The index, the queries and the resources",
            &markup::render(&summary::evidence(opened)),
        ),
        Fold::Closed.around("The variants", &variants::render(opened)),
        Fold::Closed.around(
            "The code, the workload and the machine",
            &markup::render(&summary::details(run)),
        ),
    ];
    let title = match cell {
        Some(cell) => format!("{} ({})", run.workload.name, cell.name),
        None => run.workload.name.clone(),
    };
    page(&title, &body.concat())
}

/// The lead, its SQL and the warnings as HTML, and the other sections. The warnings are one element, which
/// `explorer/place.js` can keep in sight.
fn verdict_and_rest(sections: &[Section]) -> (String, Vec<Section>) {
    let (mut leads, mut warnings, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for section in sections.iter().cloned() {
        match section {
            Section::Lead(_) | Section::Sql(_) => leads.push(section),
            Section::Warning(_) => warnings.push(section),
            _ => rest.push(section),
        }
    }
    let mut html = markup::render(&leads);
    if !warnings.is_empty() {
        html += &format!("<div id=\"warnings\">{}</div>\n", markup::render(&warnings));
    }
    (html, rest)
}

/// What stands above the graph on a page of profiles.
fn findings(sections: &[Section], subject: &str) -> String {
    let (verdict, mut rest) = verdict_and_rest(sections);
    // The causes or the leads come first.
    if let Some(table) = rest.iter().position(|it| matches!(it, Section::Table(_))) {
        rest[..=table].rotate_right(1);
    }
    verdict + &abridged(&rest, subject)
}

/// What is left to gain in the variant that a comparison is about.
fn leads_of_subject(opened: &LoadedRun) -> Vec<Section> {
    let subject = answer::subject(&opened.run).filter(|_| summary::only_profile(opened).is_none());
    subject.map(leads::describe).unwrap_or_default()
}

pub fn sweep_page(record: &Sweep) -> String {
    let mut body = markup::render(&sweep::opening(record));
    body += &heat_map::render(record);
    body += &markup::render(&sweep::closing(record));
    page("sweep", &body)
}

/// `profiles` is not empty.
pub fn profiles_page(sections: &[Section], profiles: &[Profile]) -> String {
    let titles: Vec<&str> = profiles.iter().map(|found| found.title.as_str()).collect();
    let title = titles.join(", ");
    let (tables, notes): (Vec<Section>, Vec<Section>) = sections
        .iter()
        .cloned()
        .partition(functions::belongs_to_tables);
    let body = [
        markup::render(&[Section::Lead(title.clone())]),
        findings(&notes, "the profile"),
        without_scripts(&tables),
        explorer::of_profiles(profiles),
    ];
    page(&title, &body.concat())
}

/// `sections` include those of `functions::comparison`.
pub fn comparison_page(sections: &[Section], difference: &Difference) -> String {
    let [before, after] = difference.profiles;
    let (tables, lead): (Vec<Section>, Vec<Section>) = sections
        .iter()
        .cloned()
        .partition(functions::belongs_to_tables);
    let body = [
        findings(&lead, "the change"),
        without_scripts(&tables),
        explorer::of_difference(difference),
        difference_files(difference),
    ];
    page(
        &format!("{} to {}", before.title, after.title),
        &body.concat(),
    )
}

/// Files are named and not linked, since a page may be sent alone.
fn difference_files(difference: &Difference) -> String {
    if !difference.has_stacks() {
        return String::new();
    }
    format!(
        "<p class=\"note\">The comparison's folder has the graph as {}, and inverted as {}.</p>\n",
        Orientation::CallersFirst.file(""),
        Orientation::Inverted.file("")
    )
}

/// What the explorer says itself, for a viewer that runs no scripts.
fn without_scripts(sections: &[Section]) -> String {
    let hidden = "<style>#explorer { display: none; }</style>";
    format!(
        "<noscript>{hidden}\n{}</noscript>\n",
        markup::render(sections)
    )
}

fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>spgbench: {}</title>\n<style>\n{}{}{}</style></head>\n\
         <body><main>\n{body}</main></body></html>\n",
        markup::escape(title),
        include_str!("page.css"),
        include_str!("explorer/panels.css"),
        include_str!("timeline.css"),
    )
}
