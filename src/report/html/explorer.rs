//! The flamegraphs and the function table. Profiles go in as JSON, which `explorer.js` puts on the
//! page only as text nodes.

use std::collections::HashMap;

use serde::Serialize;

use crate::profile::Profile;

#[derive(Default, Serialize)]
struct ExplorerData<'a> {
    /// A frame is an index into these.
    names: Vec<String>,
    #[serde(skip)]
    frames_by_name: HashMap<String, usize>,
    profiles: Vec<ExploredProfile<'a>>,
    second: usize,
}

#[derive(Serialize)]
struct ExploredProfile<'a> {
    title: &'a str,
    seconds: Option<f64>,
    stacks: Vec<StackRow>,
    functions: Vec<FunctionRow>,
}

/// The frames, root first, and their percentage. Rows are arrays, which keeps the page small.
#[derive(Serialize)]
struct StackRow(Vec<usize>, f64);

/// The frame, its own percentage and its total one.
#[derive(Serialize)]
struct FunctionRow(usize, f64, Option<f64>);

impl<'a> ExplorerData<'a> {
    fn frame(&mut self, name: &str) -> usize {
        *self.frames_by_name.entry(name.into()).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    fn add(&mut self, profile: &'a Profile) {
        let weighted = profile.stacks_or_leaves();
        // A table's percentages stand as they are, whatever they sum to.
        let scale = match profile.stacks {
            Some(_) => 100.0 / weighted.total(),
            None => 1.0,
        };
        let mut stacks = Vec::new();
        for (names, weight) in weighted.sorted() {
            let frames = names.iter().map(|name| self.frame(name)).collect();
            stacks.push(StackRow(frames, weight * scale));
        }
        let mut functions = Vec::new();
        for row in &profile.functions {
            let frame = self.frame(&row.symbol);
            functions.push(FunctionRow(frame, row.self_percent, row.total_percent));
        }
        self.profiles.push(ExploredProfile {
            title: &profile.title,
            seconds: profile.seconds,
            stacks,
            functions,
        });
    }
}

/// `second` is the profile that is at first shown beside the first.
pub fn render(profiles: &[Profile], second: usize) -> String {
    if profiles.is_empty() {
        return String::new();
    }
    let mut data = ExplorerData {
        second,
        ..ExplorerData::default()
    };
    for profile in profiles {
        data.add(profile);
    }
    let json = serde_json::to_string(&data).expect("strings and numbers can be written");
    // With no `<` in it, the data cannot close its element.
    let json = json.replace('<', "\\u003c");
    format!(
        "{}<script type=\"application/json\" id=\"data\">{json}</script>\n<script>\n{}</script>\n",
        include_str!("explorer.html"),
        include_str!("explorer.js")
    )
}
