//! macOS `sample` and DTrace, through inferno's collapsers.

use std::sync::LazyLock;

use inferno::collapse::{Collapse, dtrace, sample};
use regex::Regex;

use super::folded;
use super::parts::Part;
use crate::profile::model::Profile;
use crate::profile::names::{is_unknown, unknown_in};
use crate::profile::stacks::Stacks;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    Sample,
    Dtrace,
}

/// Holds the text from its first line of stacks on, since a collapser reads it in one go.
pub struct CollapsedReader {
    tool: Tool,
    text: String,
    /// The callers of the last line of `sample`, and that line.
    open: Vec<OpenFrame>,
}

/// inferno counts only the leaves of `sample`, so a caller's own samples are given this as a leaf.
const OWN_SAMPLES: &str = "[self]";

struct OpenFrame {
    indent: usize,
    samples: u64,
    in_callees: u64,
}

impl CollapsedReader {
    /// `None` unless the line begins the stacks of one of these tools.
    pub fn starting_at(line: &str) -> Option<CollapsedReader> {
        static THREAD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^    \d+ Thread_\d").expect("a valid pattern"));
        static FRAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\s+[\w.+-]+`[^\s`;][^`;]*$").expect("a valid pattern"));
        // Each collapser passes over all up to the end of a header.
        let (tool, header) = if line.contains(" Thread_") && THREAD.is_match(line) {
            (Tool::Sample, "Call graph:\n")
        } else if line.contains('`') && FRAME.is_match(line) {
            (Tool::Dtrace, "\n")
        } else {
            return None;
        };
        let text = header.into();
        Some(CollapsedReader {
            tool,
            text,
            open: Vec::new(),
        })
    }

    pub fn feed(&mut self, line: &str) {
        if self.tool == Tool::Sample {
            self.follow_tree(line);
        }
        self.text += line;
        self.text.push('\n');
    }

    fn follow_tree(&mut self, line: &str) {
        let rest = line.trim_start_matches([' ', '+', '!', ':', '|']);
        let samples: Option<u64> = rest.split(' ').next().and_then(|count| count.parse().ok());
        let indent = samples.map_or(0, |_| line.len() - rest.len());
        while let Some(done) = self.open.pop_if(|frame| frame.indent >= indent) {
            if done.in_callees > 0 && done.samples > done.in_callees {
                let (own, indent) = (done.samples - done.in_callees, " ".repeat(done.indent + 2));
                self.text += &format!("{indent}{own} {OWN_SAMPLES}  (in self)\n");
            }
        }
        if let Some(samples) = samples {
            if let Some(caller) = self.open.last_mut() {
                caller.in_callees = caller.in_callees.saturating_add(samples);
            }
            self.open.push(OpenFrame {
                indent,
                samples,
                in_callees: 0,
            });
        }
    }

    pub fn finish(self) -> Result<Part, String> {
        let (text, mut lines) = (self.text.as_bytes(), Vec::new());
        let (tool, collapsed) = match self.tool {
            Tool::Sample => (
                "sample",
                sample::Folder::default().collapse(text, &mut lines),
            ),
            Tool::Dtrace => (
                "DTrace",
                dtrace::Folder::default().collapse(text, &mut lines),
            ),
        };
        collapsed
            .map_err(|cause| format!("this output of {tool} is cut short or changed: {cause}"))?;
        let mut stacks = Stacks::default();
        for line in String::from_utf8_lossy(&lines).lines() {
            let Some((stack, weight)) = folded::split_weight(line) else {
                continue;
            };
            // The root of `sample` is a thread's number, which no two profiles share.
            let frames = stack
                .split(';')
                .skip(usize::from(self.tool == Tool::Sample));
            let mut names: Vec<String> = frames.map(without_module).collect();
            names.pop_if(|leaf| leaf == OWN_SAMPLES);
            if !names.is_empty() {
                folded::add(&mut stacks, &names.join(";"), weight)?;
            }
        }
        let samples = Some(stacks.total() as u64);
        Ok(Part {
            profile: Profile {
                samples,
                ..Profile::of_stacks("", stacks)
            },
            ..Part::default()
        })
    }
}

fn without_module(frame: &str) -> String {
    let (module, name) = frame.split_once('`').unwrap_or(("", frame));
    if is_unknown(name) || name == "???" {
        unknown_in(module)
    } else {
        name.into()
    }
}
