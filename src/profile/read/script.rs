//! `perf script`: a header for each sample, with its frame on the same line or its stack below.

use super::bounds::{check_events, check_size};
use super::event::{is_clock, measures_time};
use super::parts::Part;
use super::script_line::{Frame, SampleHeader};
use super::{paste, row_name};
use crate::profile::coverage::Skipped;
use crate::profile::model::Profile;
use crate::profile::names::{UNKNOWN, unknown_in};
use crate::profile::stacks::{FrameId, Stacks};
use crate::text::printable;

/// Periods of different events do not add up, so each has stacks of its own.
#[derive(Default)]
struct EventStacks {
    event: Vec<u8>,
    stacks: Stacks,
    samples: u64,
    has_periods: bool,
}

impl EventStacks {
    fn into_part(self) -> Part {
        let event = printable(&String::from_utf8_lossy(&self.event)).into_owned();
        let in_nanoseconds = self.has_periods && is_clock(&event);
        Part {
            event,
            profile: Profile {
                seconds: in_nanoseconds.then(|| self.stacks.total() / 1e9),
                samples: Some(self.samples),
                ..Profile::of_stacks("", self.stacks)
            },
            ..Part::default()
        }
    }
}

#[derive(Clone, Copy)]
struct OpenSample {
    /// Its place in `events`.
    event: usize,
    weight: f64,
}

#[derive(Default)]
pub struct ScriptReader {
    events: Vec<EventStacks>,
    has_times: bool,
    sample: Option<OpenSample>,
    /// Leaf first.
    frames: Vec<FrameId>,
    leaf_address: Vec<u8>,
    leaf_is_inlined: bool,
}

impl ScriptReader {
    /// Says whether the line was part of a sample or of another record.
    pub fn feed(&mut self, line: &str, skipped: &mut Skipped) -> Result<bool, String> {
        let bytes = line.as_bytes();
        // Nearly every line of a large file is a frame after a tab, as perf wrote it.
        if let Some(frame) = bytes.strip_prefix(b"\t").and_then(Frame::parse) {
            return self.push(&frame);
        }
        if line.is_ascii() && !line.starts_with('>') && !bytes.contains(&0x1B) {
            self.feed_clean(bytes, skipped)
        } else {
            self.feed_clean(paste::clean(line).as_bytes(), skipped)
        }
    }

    fn feed_clean(&mut self, line: &[u8], skipped: &mut Skipped) -> Result<bool, String> {
        if line.trim_ascii().is_empty() {
            self.end_sample();
            return Ok(false);
        }
        if line.starts_with(b"#") {
            return Ok(false);
        }
        if let Some(header) = self.header(line) {
            self.end_sample();
            if header.is_bookkeeping() {
                let lost = header.lost_samples().unwrap_or(0);
                skipped.lost_samples = skipped.lost_samples.saturating_add(lost);
            } else {
                self.start_sample(&header)?;
            }
            return Ok(true);
        }
        match Frame::parse(line) {
            Some(frame) => self.push(&frame),
            None => Ok(self.source_line(&String::from_utf8_lossy(line))),
        }
    }

    fn header<'a>(&mut self, line: &'a [u8]) -> Option<SampleHeader<'a>> {
        let header = SampleHeader::with_time(line);
        self.has_times |= header.is_some();
        if self.has_times {
            header
        } else {
            SampleHeader::without_time(line)
        }
    }

    fn start_sample(&mut self, header: &SampleHeader) -> Result<(), String> {
        let known = self
            .events
            .iter()
            .position(|known| known.event == header.event);
        if known.is_none() {
            check_events(self.events.len() + 1)?;
            self.events.push(EventStacks {
                event: header.event.to_vec(),
                has_periods: header.period.is_some(),
                ..EventStacks::default()
            });
        }
        self.sample = Some(OpenSample {
            event: known.unwrap_or(self.events.len() - 1),
            weight: header.period.unwrap_or(1.0).min(1e30),
        });
        if let Some(frame) = Frame::parse(header.rest) {
            self.push(&frame)?;
        }
        Ok(())
    }

    /// With `-F +srcline`, the mark of an inlined frame stands on the line below it.
    fn source_line(&mut self, line: &str) -> bool {
        let unmarked = line.trim_end().strip_suffix("(inlined)");
        if unmarked.is_some() && self.frames.len() == 1 {
            self.leaf_is_inlined = true;
        }
        row_name::is_source_line(unmarked.unwrap_or(line).trim())
    }

    /// Says whether the frame had a sample to belong to.
    fn push(&mut self, frame: &Frame) -> Result<bool, String> {
        let Some(sample) = self.sample else {
            return Ok(false);
        };
        // As in `perf report`, inlined code's time is that of the outermost function at its address.
        if self.frames.len() == 1 && self.leaf_is_inlined && self.leaf_address == frame.address {
            self.frames.clear();
        }
        let is_inlined = frame.module == b"inlined";
        if self.frames.is_empty() {
            frame.address.clone_into(&mut self.leaf_address);
            self.leaf_is_inlined = is_inlined;
        }
        let stacks = &mut self.events[sample.event].stacks;
        let is_nameless = frame.symbol.is_empty() || frame.symbol == UNKNOWN.as_bytes();
        self.frames.push(if is_nameless && !is_inlined {
            stacks.frame(unknown_in(&String::from_utf8_lossy(frame.module)).as_bytes())
        } else {
            stacks.frame(frame.symbol)
        });
        check_size(self.frames.len(), stacks.distinct())?;
        Ok(true)
    }

    fn end_sample(&mut self) {
        let Some(sample) = self.sample.take() else {
            return;
        };
        let event = &mut self.events[sample.event];
        if self.frames.is_empty() {
            self.frames.push(event.stacks.frame(UNKNOWN.as_bytes()));
        }
        self.frames.reverse();
        event.stacks.add(&self.frames, sample.weight);
        event.samples += 1;
        self.frames.clear();
    }

    pub fn finish(mut self) -> Vec<Part> {
        self.end_sample();
        let events = self.events.into_iter();
        let mut parts: Vec<Part> = events.map(EventStacks::into_part).collect();
        // Which event fires first is chance, so one that measures time takes the first place.
        parts.sort_by_key(|part| !measures_time(&part.event));
        parts
    }
}
