//! The two kinds of line in `perf script`'s output: a sample's header, and a frame.

use std::sync::LazyLock;

use regex::Regex;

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

pub struct SampleHeader<'a> {
    pub period: Option<f64>,
    pub event: &'a [u8],
    pub rest: &'a [u8],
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

/// The text before and after each colon that ends a word. The first may be in the process's name.
fn around_colons(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    memchr::memchr_iter(b':', line)
        .filter(|at| line.get(at + 1).is_none_or(u8::is_ascii_whitespace))
        .map(|colon| (&line[..colon], &line[colon + 1..]))
}

/// Seconds with at least three decimals, which a version in a process's name does not have.
fn ends_in_time(text: &[u8]) -> bool {
    let word = text.rsplit(u8::is_ascii_whitespace).next().unwrap_or(text);
    let is_digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    memchr::memchr(b'.', word).is_some_and(|point| {
        word.len() - point > 3 && is_digits(&word[..point]) && is_digits(&word[point + 1..])
    })
}

impl<'a> SampleHeader<'a> {
    pub fn with_time(line: &'a [u8]) -> Option<SampleHeader<'a>> {
        let (_, rest) = around_colons(line).find(|(before, _)| ends_in_time(before))?;
        Some(SampleHeader::after_time(rest))
    }

    /// One number before the event is the thread's id, and a second is the period.
    pub fn without_time(line: &'a [u8]) -> Option<SampleHeader<'a>> {
        around_colons(line).find_map(|(before, rest)| {
            let words = before.rsplit(u8::is_ascii_whitespace);
            let mut words = words.filter(|word| !word.is_empty());
            let event = words.next()?;
            let number = integer(words.next()?)?;
            let before_it = words.next().unwrap_or_default();
            let has_thread = matches!(before_it.last(), Some(b'0'..=b'9' | b']'));
            let ends_here = rest.trim_ascii().is_empty() || Frame::parse(rest).is_some();
            ends_here.then_some(SampleHeader {
                period: has_thread.then_some(number),
                event,
                rest,
            })
        })
    }

    /// `--show-task-events` and the like print records that look like samples.
    pub fn is_bookkeeping(&self) -> bool {
        [self.event, self.rest.trim_ascii_start()]
            .iter()
            .any(|text| text.starts_with(b"PERF_RECORD_"))
    }

    pub fn lost_samples(&self) -> Option<u64> {
        let count = self
            .rest
            .trim_ascii()
            .strip_prefix(b"PERF_RECORD_LOST lost ")?;
        integer(count).map(|count| count as u64)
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

/// `7f12ab name+0x1c (library)`
pub struct Frame<'a> {
    pub address: &'a [u8],
    pub symbol: &'a [u8],
    /// `inlined` for an inlined function, and empty if none was printed.
    pub module: &'a [u8],
}

impl<'a> Frame<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Frame<'a>> {
        let line = line.trim_ascii();
        let digits = line
            .iter()
            .position(|byte| !byte.is_ascii_hexdigit())
            .filter(|at| *at > 0 && line[*at] == b' ')?;
        let (address, rest) = line.split_at(digits);
        let (name, module) = split_module(rest).unwrap_or((rest, b""));
        let offset = memchr::memrchr(b'+', name).filter(|at| name[*at..].starts_with(b"+0x"));
        Some(Frame {
            address,
            symbol: name[..offset.unwrap_or(name.len())].trim_ascii(),
            module,
        })
    }
}

fn split_module(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.strip_suffix(b")")?;
    // The library's own name can hold brackets, as in `(/tmp/x (deleted))`.
    let mut depth = 0;
    let opening = memchr::memrchr2_iter(b'(', b')', text).find(|at| {
        depth += if text[*at] == b')' { 1 } else { -1 };
        depth == 0
    })?;
    let name = text[..opening].strip_suffix(b" ")?;
    Some((name, &inside[opening + 1..]))
}
