//! The part of a page that follows the reader's choices: flamegraphs and tables of functions.
//!
//! A panel is a section of `panels.html` and a script in `SCRIPTS` that calls `addPanel`. It keeps
//! its choices in the view (`view.js`), and gets data of its own through `embed`.

mod causes;
mod data;
mod lines;
mod time_range;

use data::ExplorerData;
use serde::Serialize;

use super::{markup, timeline};
use crate::profile::Profile;
use crate::profile::causes::explain_aligned;
use crate::record::LoadedRun;
use crate::report::difference::{Basis, Difference};
use crate::report::summary;

/// They share one scope, and run in this order.
const SCRIPTS: &[&str] = &[
    include_str!("dom.js"),
    include_str!("view.js"),
    include_str!("place.js"),
    include_str!("profiles.js"),
    include_str!("pair.js"),
    include_str!("controls.js"),
    include_str!("frame_tree.js"),
    include_str!("flame.js"),
    include_str!("difference.js"),
    include_str!("graphs.js"),
    include_str!("tables.js"),
    include_str!("callers.js"),
    include_str!("lines.js"),
    include_str!("time_range.js"),
];

pub fn of_run(opened: &LoadedRun) -> String {
    let timelines = timeline::render(opened);
    if opened.profiles.is_empty() {
        return timelines;
    }
    let embedded = [
        embed("data", &ExplorerData::of_run(opened)),
        embed("causes", &causes::of_run(opened)),
        embed("lines", &lines::of_run(opened)),
        embed("timed-samples", &time_range::pack(opened)),
    ];
    let measured = markup::render(&[summary::what_profiles_measure(&opened.run)]);
    with_panels(&embedded.concat(), &measured, &timelines)
}

/// `profiles` is not empty.
pub fn of_profiles(profiles: &[Profile]) -> String {
    let profiles = Vec::from_iter(profiles);
    let pairs = causes::of_pairs(&profiles, explain_aligned);
    of_files(ExplorerData::of_profiles(&profiles), &profiles, &pairs)
}

pub fn of_difference(difference: &Difference) -> String {
    let profiles = difference.profiles;
    let pairs = causes::of_pairs(&profiles, |before, after| {
        difference
            .explanation
            .and_then(|_| explain_aligned(before, after))
    });
    let mut data = ExplorerData::of_profiles(&profiles);
    data.prefers_time = difference.basis == Basis::Time;
    of_files(data, &profiles, &pairs)
}

fn of_files(data: ExplorerData, profiles: &[&Profile], pairs: &[causes::PackedPair]) -> String {
    let detailed = Vec::from_iter(profiles.iter().map(|profile| (*profile).into()));
    let embedded = [
        embed("data", &data),
        embed("causes", &pairs),
        embed("lines", &lines::pack(&detailed)),
    ];
    with_panels(&embedded.concat(), "", "")
}

/// A value for the scripts, which read it with `embedded(id)`.
fn embed(id: &str, value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("strings and numbers can be written");
    // With no `<` in it, the data cannot close its element.
    let json = json.replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}

fn with_panels(embedded: &str, measured: &str, timelines: &str) -> String {
    let panels = include_str!("panels.html")
        .replace("<!-- what is measured -->", measured)
        .replace("<!-- timelines -->", timelines);
    let scripts = SCRIPTS.join("\n");
    format!(
        "{panels}{embedded}<script>\n\"use strict\";\n{scripts}\naddEventListener(\"DOMContentLoaded\", start);\n</script>\n"
    )
}
