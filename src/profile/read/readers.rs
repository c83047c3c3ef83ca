//! Hands each line to the readers that it may be meant for.

use std::mem::take;

use super::callgrind::{self, CallgrindReader};
use super::collapsed::CollapsedReader;
use super::folded::FoldedReader;
use super::label::Preamble;
use super::parts::Part;
use super::pmcstat::{self, PmcstatReader};
use super::script::ScriptReader;
use super::table::TableReader;
use super::{paste, script_line};
use crate::profile::coverage::Skipped;

#[derive(Default)]
enum Format {
    /// Tables or folded stacks, which only the whole file tells apart.
    #[default]
    Undecided,
    Script(ScriptReader),
    Pmcstat(PmcstatReader),
    Callgrind(Box<CallgrindReader>),
    Collapsed(CollapsedReader),
}

#[derive(Default)]
pub struct AllReaders {
    line_number: usize,
    format: Format,
    tables: TableReader,
    folded: FoldedReader,
    /// The rest is for stacks, since the reader of tables keeps its own account.
    done: Vec<Part>,
    /// The text above the stacks that are being read.
    above: Option<Preamble>,
    /// The text since their last line.
    since: Preamble,
    skipped: Skipped,
}

impl AllReaders {
    pub fn feed(&mut self, line: &str) -> Result<(), String> {
        self.line_number += 1;
        if let Format::Script(script) = &mut self.format {
            if !script.feed(line, &mut self.skipped)? {
                self.other_text(&paste::clean(line));
            }
            return Ok(());
        }
        let cleaned = paste::clean(line);
        if matches!(self.format, Format::Undecided) && self.tables.has_no_table() {
            self.decide_format(&cleaned);
        }
        let was_read = match &mut self.format {
            Format::Callgrind(callgrind) => return callgrind.feed(line),
            Format::Collapsed(collapsed) => {
                collapsed.feed(line);
                return Ok(());
            }
            Format::Script(script) => script.feed(line, &mut self.skipped)?,
            Format::Pmcstat(pmcstat) => pmcstat.feed(&cleaned)?,
            Format::Undecided => {
                self.tables.feed(&cleaned, self.line_number)?;
                self.folded.feed(&cleaned)?
            }
        };
        if was_read {
            self.above.get_or_insert(take(&mut self.since));
        } else {
            self.other_text(&cleaned);
        }
        Ok(())
    }

    fn decide_format(&mut self, line: &str) {
        if script_line::starts_sample(line) {
            self.format = Format::Script(ScriptReader::default());
        } else if pmcstat::starts_graph(line) {
            self.format = Format::Pmcstat(PmcstatReader::default());
        } else if callgrind::starts_file(line) {
            self.format = Format::Callgrind(Box::default());
        } else if let Some(reader) = CollapsedReader::starting_at(line) {
            self.format = Format::Collapsed(reader);
        } else {
            return;
        }
        // Whatever was taken for folded stacks so far was prose.
        self.folded = FoldedReader::default();
        self.above = None;
        self.skipped = Skipped::default();
    }

    fn other_text(&mut self, line: &str) {
        let is_label = self.since.see(line);
        let Some(above) = &self.above else {
            return;
        };
        // After stacks that had a label, another label starts another profile.
        if is_label && above.label.is_some() && self.has_stacks() {
            self.end_stacks();
        } else if !is_blank_or_comment(line) {
            self.skipped.add_lines(1, self.line_number);
        }
    }

    fn has_stacks(&self) -> bool {
        !matches!(self.format, Format::Undecided)
            || (self.tables.has_no_table() && self.folded.outweighs(0))
    }

    fn end_stacks(&mut self) {
        let mut parts = match take(&mut self.format) {
            Format::Script(script) => script.finish(),
            Format::Pmcstat(pmcstat) => pmcstat.finish(),
            Format::Callgrind(_) | Format::Collapsed(_) => {
                unreachable!("it reads to the end of the file")
            }
            Format::Undecided => vec![take(&mut self.folded).finish()],
        };
        if let Some(first) = parts.first_mut() {
            first.preamble = self.above.take().unwrap_or_default();
            first.profile.coverage.skipped.add(take(&mut self.skipped));
        }
        self.done.extend(parts);
    }

    pub fn finish(mut self) -> Result<(Vec<Part>, Skipped), String> {
        if let Format::Callgrind(callgrind) = self.format {
            self.done.extend(callgrind.finish()?);
            return Ok((self.done, self.skipped));
        }
        if let Format::Collapsed(collapsed) = self.format {
            self.done.push(collapsed.finish()?);
            return Ok((self.done, self.skipped));
        }
        if matches!(self.format, Format::Undecided) {
            let (tables, skipped) = take(&mut self.tables).finish();
            let rows = tables.iter().map(|table| table.profile.functions.len());
            if !self.folded.outweighs(rows.sum()) {
                if !self.done.is_empty() {
                    self.done.extend(tables);
                    return Ok((self.done, self.skipped));
                }
                return Ok((tables, skipped));
            }
        }
        self.end_stacks();
        Ok((self.done, self.skipped))
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with('#') || line.starts_with("```")
}
