//! One page that works offline.

mod charts;
mod explorer;
mod heat_map;
mod layout_chart;
mod markup;

use crate::profile::Profile;
use crate::record::Opened;
use crate::record::sweep::Sweep;
use crate::report::blocks::Block;
use crate::report::grid::grids;
use crate::report::{answer, summary, sweep};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn run_page(opened: &Opened) -> String {
    let Opened { run, profiles, .. } = opened;
    let subject = answer::subject(run)
        .and_then(|subject| profiles.iter().position(|p| p.title == subject.name));
    let body = [
        markup::render(&summary::opening(opened)),
        charts::ratios(run),
        layout_chart::render(run),
        markup::render(&summary::advice(run)),
        charts::phases(run),
        markup::render(&summary::evidence(opened, 10)),
        explorer::render(profiles, subject.unwrap_or(0)),
        markup::render(&summary::details(run)),
    ];
    page(&run.workload.name, &body.concat())
}

pub fn sweep_page(record: &Sweep) -> String {
    let mut body = markup::render(&sweep::opening(record));
    body.extend(grids(record).iter().map(heat_map::render));
    body += &markup::render(&sweep::closing(record));
    page("sweep", &body)
}

/// `profiles` is not empty.
pub fn profiles_page(lead: &[Block], profiles: &[Profile]) -> String {
    let body = markup::render(lead) + &explorer::render(profiles, profiles.len() - 1);
    page(&profiles[0].title, &body)
}

fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>spgbench: {}</title>\n<style>\n{}</style></head>\n\
         <body><main>\n{body}</main></body></html>\n",
        markup::escape(title),
        include_str!("page.css"),
    )
}
