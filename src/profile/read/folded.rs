//! Folded stacks: `root;caller;leaf 12`, or with two weights as `difffolded` writes them.

use super::bounds::check_size;
use super::parts::Part;
use crate::profile::model::Profile;
use crate::profile::stacks::{FrameId, Stacks};

#[derive(Default)]
pub struct FoldedReader {
    stacks: Stacks,
    /// The same lines read as having two weights, for as long as all of them can be.
    two_sided: [Stacks; 2],
    stack_lines: usize,
    two_sided_lines: usize,
    /// Lines that no sentence ending in a number would give.
    sure_lines: usize,
    other_lines: usize,
    has_callers: bool,
}

pub fn split_weight(line: &str) -> Option<(&str, f64)> {
    let (stack, weight) = line.rsplit_once([' ', '\t'])?;
    let weight: f64 = weight
        .parse()
        .ok()
        .filter(|_| weight.starts_with(|c: char| c.is_ascii_digit()))?;
    (weight < 1e30 && !stack.trim().is_empty()).then_some((stack.trim_end(), weight))
}

pub fn add(stacks: &mut Stacks, stack: &str, weight: f64) -> Result<(), String> {
    check_size(stack.split(';').count(), stacks.distinct())?;
    let frames: Vec<FrameId> = stack
        .trim_end_matches(';')
        .split(';')
        .map(|name| stacks.frame(name.as_bytes()))
        .collect();
    stacks.add(&frames, weight);
    Ok(())
}

impl FoldedReader {
    /// Says whether the line was taken for a stack.
    pub fn feed(&mut self, line: &str) -> Result<bool, String> {
        let line = line.trim();
        if line.is_empty() || line.starts_with("# ") || line.starts_with("```") {
            return Ok(false);
        }
        let Some((stack, weight)) = split_weight(line) else {
            self.other_lines += 1;
            return Ok(false);
        };
        let has_callers = stack
            .split(';')
            .skip(1)
            .any(|callee| !callee.is_empty() && !callee.starts_with(' '));
        let is_name = !stack.contains([' ', '\t', ',']) && stack.contains(char::is_alphabetic);
        // Among prose, only what is surely a stack counts.
        if !has_callers && !is_name && self.other_lines > 0 {
            self.other_lines += 1;
            return Ok(false);
        }
        self.has_callers |= has_callers;
        if has_callers || is_name {
            self.sure_lines += 1;
        }
        if self.two_sided_lines == self.stack_lines
            && let Some((stack, first)) = split_weight(stack)
        {
            self.two_sided_lines += 1;
            add(&mut self.two_sided[0], stack, first)?;
            add(&mut self.two_sided[1], stack, weight)?;
        }
        self.stack_lines += 1;
        add(&mut self.stacks, stack, weight)?;
        Ok(true)
    }

    /// Whether the file is folded stacks, given how many table rows it seems to hold.
    pub fn outweighs(&self, table_rows: usize) -> bool {
        self.sure_lines > table_rows
            && (self.has_callers
                || (self.other_lines == 0 && 2 * self.sure_lines > self.stack_lines))
    }

    pub fn finish(self) -> Part {
        let is_two_sided = self.two_sided_lines == self.stack_lines && self.stack_lines > 1;
        let [before, after] = self.two_sided;
        Part {
            profile: Profile::of_stacks("", if is_two_sided { before } else { self.stacks }),
            after: is_two_sided.then(|| Profile::of_stacks("", after)),
            ..Part::default()
        }
    }
}
