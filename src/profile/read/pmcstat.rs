//! FreeBSD's `pmcstat -G`: for each event, the functions that ran, each above a tree of its callers.
//! A caller's percentage is of the row that it hangs from, so stacks are made from the counts.

use super::bounds::check_size;
use super::parts::Part;
use super::patterns::patterns;
use crate::profile::function::Function;
use crate::profile::model::Profile;
use crate::profile::names::{is_unknown, unknown_in};
use crate::profile::stacks::{FrameId, Stacks};
use crate::text::printable;

patterns! {
    HEADING = r"^\s*@ (\S+) \[(\d{1,15}) samples\]$";
    ROW = r"^(\s*)(\d{1,3}[.,]\d+)%\s+\[(\d{1,15})\]\s+(\S.*?)(?:\s+@\s*(.*))?$";
}

pub fn starts_graph(line: &str) -> bool {
    line.contains('[') && (HEADING.is_match(line) || ROW.is_match(line))
}

/// A row whose callers are being read.
struct OpenRow {
    indent: usize,
    frame: FrameId,
    /// Its samples that no caller has claimed.
    unclaimed: u64,
}

#[derive(Default)]
struct Graph {
    event: String,
    /// From the heading.
    samples: Option<u64>,
    stacks: Stacks,
    /// The outermost rows, with the percentages that the file gives them.
    table: Vec<Function>,
    /// Leaf first.
    open: Vec<OpenRow>,
}

impl Graph {
    fn close_down_to(&mut self, indent: usize) {
        while let Some(row) = self.open.last().filter(|row| row.indent >= indent) {
            let frames: Vec<FrameId> = self.open.iter().rev().map(|row| row.frame).collect();
            self.stacks.add(&frames, row.unclaimed as f64);
            self.open.pop();
        }
    }

    fn add(&mut self, indent: usize, name: &str, percent: f64, count: u64) -> Result<(), String> {
        self.close_down_to(indent);
        let frame = self.stacks.frame(name.as_bytes());
        match self.open.last_mut() {
            Some(callee) => {
                callee.unclaimed = callee.unclaimed.checked_sub(count).ok_or(
                    "these callers have more samples than the function that they call; \
                     keep the indentation that pmcstat wrote",
                )?;
            }
            None => self.table.push(Function {
                symbol: self.stacks.name(frame).to_string(),
                self_percent: percent,
                total_percent: None,
            }),
        }
        self.open.push(OpenRow {
            indent,
            frame,
            unclaimed: count,
        });
        check_size(self.open.len(), self.stacks.distinct())
    }

    fn into_part(mut self) -> Part {
        self.close_down_to(0);
        // Stacks are always taken for the whole, so an excerpt keeps only its percentages.
        let profile = if self.samples == Some(self.stacks.total() as u64) {
            Profile::of_stacks("", self.stacks)
        } else {
            Profile::of_functions("", self.table)
        };
        Part {
            event: self.event,
            profile: Profile {
                samples: self.samples,
                ..profile
            },
            ..Part::default()
        }
    }
}

#[derive(Default)]
pub struct PmcstatReader {
    done: Vec<Part>,
    graph: Graph,
    /// A row names its file only if that is not the file of the row above.
    module: String,
}

impl PmcstatReader {
    /// Says whether the line was one of pmcstat's.
    pub fn feed(&mut self, line: &str) -> Result<bool, String> {
        if let Some(heading) = HEADING.captures(line) {
            self.end_graph();
            self.graph.event = printable(&heading[1]).into_owned();
            self.graph.samples = heading[2].parse().ok();
            return Ok(true);
        }
        let Some(row) = ROW.captures(line) else {
            return Ok(false);
        };
        if let Some(module) = row.get(5) {
            self.module = module.as_str().to_string();
        }
        let name = if is_unknown(&row[4]) {
            unknown_in(&self.module)
        } else {
            row[4].to_string()
        };
        let percent = row[2].replace(',', ".").parse().unwrap_or(0.0);
        let count = row[3].parse().unwrap_or(0);
        self.graph.add(row[1].len(), &name, percent, count)?;
        Ok(true)
    }

    fn end_graph(&mut self) {
        let graph = std::mem::take(&mut self.graph);
        if !graph.table.is_empty() {
            self.done.push(graph.into_part());
        }
    }

    pub fn finish(mut self) -> Vec<Part> {
        self.end_graph();
        self.done
    }
}
