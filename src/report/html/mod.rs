//! One page that works offline.

mod axis;
mod charts;
mod explorer;
mod heat_map;
mod layout_chart;
mod markup;
mod timeline;
mod variants;

use crate::profile::Profile;
use crate::record::LoadedRun;
use crate::record::sweep::Sweep;
use crate::report::difference::{Difference, Orientation};
use crate::report::grid::grids;
use crate::report::sections::Section;
use crate::report::{answer, causes, functions, leads, summary, sweep};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// The files beside a page, to which it can link.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Neighbours {
    None,
    Svgs,
}

/// For a file that may be saved anywhere.
pub fn run_page(opened: &LoadedRun) -> String {
    page_of_run(opened, Neighbours::None)
}

pub fn run_page_in_folder(opened: &LoadedRun) -> String {
    page_of_run(opened, Neighbours::Svgs)
}

fn page_of_run(opened: &LoadedRun, neighbours: Neighbours) -> String {
    let run = &opened.run;
    let body = [
        markup::render(&summary::opening(opened)),
        charts::ratios(run),
        markup::render(&causes::of_run(opened, 8)),
        markup::render(&summary::where_to_look(opened)),
        markup::render(&summary::advice(run)),
        without_scripts(&summary::function_tables(opened, 10)),
        explorer::of_run(opened),
        markup::render(&leads_of_subject(opened)),
        variants::render(opened, neighbours),
        markup::render(&summary::times(run)),
        layout_chart::render(run),
        charts::phases(run),
        markup::render(&summary::evidence(opened)),
        markup::render(&summary::details(run)),
    ];
    page(&run.workload.name, &body.concat())
}

/// What is left to gain in the variant that a comparison is about.
fn leads_of_subject(opened: &LoadedRun) -> Vec<Section> {
    let subject = answer::subject(&opened.run).filter(|_| summary::only_profile(opened).is_none());
    subject.map(leads::describe).unwrap_or_default()
}

pub fn sweep_page(record: &Sweep) -> String {
    let mut body = markup::render(&sweep::opening(record));
    body.extend(grids(record).iter().map(heat_map::render));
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
        markup::render(&notes),
        without_scripts(&tables),
        explorer::of_profiles(profiles),
    ];
    page(&title, &body.concat())
}

/// For a folder that holds the SVGs too. `sections` include those of `functions::comparison`.
pub fn comparison_page(sections: &[Section], difference: &Difference) -> String {
    let [before, after] = difference.profiles;
    let (tables, lead): (Vec<Section>, Vec<Section>) = sections
        .iter()
        .cloned()
        .partition(functions::belongs_to_tables);
    let body = [
        markup::render(&lead),
        difference_links(difference),
        without_scripts(&tables),
        explorer::of_difference(difference),
    ];
    page(
        &format!("{} to {}", before.title, after.title),
        &body.concat(),
    )
}

fn difference_links(difference: &Difference) -> String {
    if !difference.has_stacks() {
        return String::new();
    }
    format!(
        "<p>The difference as SVG: {}, and {}.</p>\n",
        markup::link(&Orientation::CallersFirst.file(""), "from the callers"),
        markup::link(&Orientation::Inverted.file(""), "inverted")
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
