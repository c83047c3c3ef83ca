//! `perf script`: a header for each sample, with its frame on the same line or its stack below.

use std::sync::LazyLock;

use regex::Regex;

use super::bounds::check_size;
use super::event::{is_clock, on_any_core};
use super::paste;
use crate::profile::model::Profile;
use crate::profile::names::UNKNOWN;
use crate::profile::stacks::{FrameId, Stacks};
use crate::text::decode_line;

/// Whether a line can only be a sample's header or one of its frames.
pub fn starts_sample(line: &str) -> bool {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        let timed = r"\s\d+\.\d{3,9}:(\s+\d+)?(\s+\S+:)?";
        let untimed = r"\s\d+\s+(cpu-clock|task-clock|cycles|instructions)\S*:";
        Regex::new(&format!(
            r"^\s*[^#\s][^;%]*({timed}|{untimed})(\s*$|\s+[0-9a-f]+ \S)"
        ))
        .expect("a valid pattern")
    });
    line.contains(':') && HEADER.is_match(line)
}

#[derive(Default)]
pub struct ScriptReader {
    stacks: Stacks,
    /// Leaf first.
    frames: Vec<FrameId>,
    /// The line of an inlined leaf, until the next shows whether it has a function around it.
    inlined_leaf: Option<Vec<u8>>,
    /// The weight of the sample being read, unless it is one to pass over.
    weight: Option<f64>,
    /// Periods of different events do not add up, so the first event counts.
    event: Option<Vec<u8>>,
    samples: u64,
    has_periods: bool,
}

struct SampleHeader<'a> {
    period: Option<f64>,
    event: &'a [u8],
    rest: &'a [u8],
}

fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(
        text.iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(text.len()),
    )
}

fn integer(word: &[u8]) -> Option<f64> {
    if word.is_empty() || !word.iter().all(u8::is_ascii_digit) {
        return None;
    }
    str::from_utf8(word).ok()?.parse().ok()
}

impl<'a> SampleHeader<'a> {
    fn parse(line: &'a [u8]) -> Option<SampleHeader<'a>> {
        // The first colons may be in the process's name.
        memchr::memchr_iter(b':', line)
            .filter(|at| line.get(at + 1).is_none_or(u8::is_ascii_whitespace))
            .find_map(|colon| SampleHeader::around(line, colon))
    }

    fn around(line: &'a [u8], colon: usize) -> Option<SampleHeader<'a>> {
        let rest = &line[colon + 1..];
        let mut words_before = line[..colon]
            .rsplit(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        let last = words_before.next()?;
        if last.contains(&b'.') && last.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.')) {
            return Some(SampleHeader::after_time(rest));
        }
        // No time was printed. One number is then the thread's id, and a second is the period.
        let number = integer(words_before.next()?)?;
        let before_it = words_before.next().unwrap_or_default();
        let has_thread = matches!(before_it.last(), Some(b'0'..=b'9' | b']'));
        Some(SampleHeader {
            period: has_thread.then_some(number),
            event: last,
            rest,
        })
    }

    /// `[period] [event:] [address symbol]`
    fn after_time(text: &'a [u8]) -> SampleHeader<'a> {
        let header = |period, event, rest| SampleHeader {
            period,
            event,
            rest,
        };
        let (first, after_first) = first_word(text);
        if let Some(event) = first.strip_suffix(b":") {
            return header(None, event, after_first);
        }
        if let Some(period) = integer(first) {
            let (second, after_second) = first_word(after_first);
            if let Some(event) = second.strip_suffix(b":") {
                return header(Some(period), event, after_second);
            }
            // Otherwise the number was an address that happens to have no letter.
            if second.iter().all(u8::is_ascii_hexdigit) {
                return header(Some(period), b"", after_first);
            }
        }
        header(None, b"", text)
    }
}

/// The symbol in `7f12ab name+0x1c (library)`.
fn symbol(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii();
    let digits = line
        .iter()
        .position(|byte| !byte.is_ascii_hexdigit())
        .filter(|at| *at > 0 && line[*at] == b' ')?;
    let mut name = &line[digits..];
    if name.ends_with(b")") {
        // The library's own name can hold brackets, as in `(/tmp/x (deleted))`.
        let mut depth = 0;
        let opening = memchr::memrchr2_iter(b'(', b')', name).find(|at| {
            depth += if name[*at] == b')' { 1 } else { -1 };
            depth == 0
        });
        name = opening
            .filter(|at| name[at - 1] == b' ')
            .map_or(name, |at| &name[..at]);
    }
    let offset = memchr::memrchr(b'+', name).filter(|at| name[*at..].starts_with(b"+0x"));
    Some(name[..offset.unwrap_or(name.len())].trim_ascii())
}

impl ScriptReader {
    pub fn feed(&mut self, line: &[u8]) -> Result<(), String> {
        // Nearly every line of a large file is a frame after a tab, as perf wrote it.
        if let Some(frame) = line.strip_prefix(b"\t").and_then(symbol) {
            return self.push(frame, line);
        }
        if line.is_ascii() && !line.starts_with(b">") && !line.contains(&0x1B) {
            self.feed_clean(line)
        } else {
            self.feed_clean(paste::clean(&decode_line(line)).as_bytes())
        }
    }

    fn feed_clean(&mut self, line: &[u8]) -> Result<(), String> {
        if line.trim_ascii().is_empty() {
            self.end_sample();
        } else if !line.starts_with(b"#")
            && let Some(header) = SampleHeader::parse(line)
        {
            self.end_sample();
            let event = on_any_core(header.event);
            if self.event.get_or_insert_with(|| event.to_vec()) == event {
                self.has_periods = header.period.is_some();
                self.weight = Some(header.period.unwrap_or(1.0).min(1e30));
            }
            if let Some(frame) = symbol(header.rest) {
                return self.push(frame, header.rest);
            }
        } else if let Some(frame) = symbol(line) {
            return self.push(frame, line);
        }
        Ok(())
    }

    /// As in `perf report`, the time of inlined code is that of the outermost function at its address.
    fn push(&mut self, symbol: &[u8], line: &[u8]) -> Result<(), String> {
        if self.weight.is_none() {
            return Ok(());
        }
        self.inlined_leaf
            .take_if(|leaf| first_word(leaf).0 == first_word(line).0);
        self.keep_inlined_leaf();
        if self.frames.is_empty() && line.trim_ascii_end().ends_with(b"(inlined)") {
            self.inlined_leaf = Some(line.to_vec());
        } else {
            self.frames.push(self.stacks.frame(symbol));
        }
        check_size(self.frames.len(), self.stacks.distinct())
    }

    fn keep_inlined_leaf(&mut self) {
        if let Some(name) = self.inlined_leaf.take().as_deref().and_then(symbol) {
            self.frames.push(self.stacks.frame(name));
        }
    }

    fn end_sample(&mut self) {
        let Some(weight) = self.weight.take() else {
            return;
        };
        self.keep_inlined_leaf();
        if self.frames.is_empty() {
            self.frames.push(self.stacks.frame(UNKNOWN.as_bytes()));
        }
        self.frames.reverse();
        self.stacks.add(&self.frames, weight);
        self.frames.clear();
        self.samples += 1;
    }

    pub fn finish(mut self) -> Option<Profile> {
        self.end_sample();
        let event = self.event?;
        let in_nanoseconds = self.has_periods && is_clock(&event);
        let seconds = in_nanoseconds.then(|| self.stacks.total() / 1e9);
        Some(Profile {
            seconds,
            samples: Some(self.samples),
            ..Profile::of_stacks("", self.stacks)
        })
    }
}
