//! Finds the function's name among the other columns of a row of perf's.

use super::patterns::patterns;
use super::perf_header::PerfHeader;
use crate::profile::names::{UNKNOWN, is_unknown, unknown_in};

patterns! {
    /// What may follow a symbol: more columns, after padding.
    LATER_COLUMNS = r"(\s{2,}|\t).*$";
    LIBRARY = r"^(postgres|postmaster|\[[\w.]+\]|\S+\.so[.\d]*|/\S+)$";
    IDENTIFIER = r"^[A-Za-z_][\w.:@$]*$";
    /// `file.c:12`, or without line tables `function+34` or `binary[4a10]`.
    SOURCE_LINE = r"^(\S+\.\w+:\d+|\?\?:\d+|[\w.]+\+\d+|\S+\[[0-9a-f]+\])$";
    /// What `perf report -v` prints between the module and the mode.
    ADDRESS_AND_ORIGIN = r"\s0x[0-9a-f]+\s+\S\s*$";
}

pub fn is_source_line(word: &str) -> bool {
    SOURCE_LINE.is_match(word)
}

/// `before` and `after` are the text on the two sides of a mark such as `[.]`.
pub fn around_mode(before: &str, after: &str, header: Option<&PerfHeader>) -> Option<String> {
    let mut symbol = LATER_COLUMNS
        .find(after)
        .map_or(after, |later| &after[..later.start()]);
    let separator = header.and_then(|header| header.separator);
    if let Some(separator) = separator.filter(|_| header.is_some_and(|h| h.symbol_is_not_last)) {
        symbol = symbol.split(separator).next()?;
    }
    // With its spaces collapsed, the column after the symbol is one space away.
    if symbol.len() == after.len()
        && let Some((start, last)) = symbol.rsplit_once(' ')
        && (LIBRARY.is_match(last) || is_source_line(last))
    {
        symbol = start;
    }
    if is_unknown(symbol.trim())
        && let Some(module) = module(before, &after[symbol.len()..], header)
    {
        return Some(unknown_in(module));
    }
    Some(symbol.trim().to_string()).filter(|symbol| !symbol.is_empty())
}

/// The binary that a row names before or after its symbol.
fn module<'a>(before: &'a str, after: &'a str, header: Option<&PerfHeader>) -> Option<&'a str> {
    let before = ADDRESS_AND_ORIGIN
        .find(before)
        .map_or(before, |tail| &before[..tail.start()]);
    let words = |text: &'a str| {
        let words = text.split([' ', '\t', ',', ';']);
        words.filter(|word| word.contains(char::is_alphabetic) && !is_source_line(word))
    };
    let neighbours = [words(after).next(), words(before).next_back()];
    let mut neighbours = neighbours.into_iter().flatten();
    let library = neighbours.clone().find(|word| LIBRARY.is_match(word));
    match header {
        Some(header) if header.has_module => library.or(neighbours.next()),
        Some(_) => None,
        None => library,
    }
}

/// A row trimmed by hand, such as `12.34%  postgres  spgdoinsert`. A sentence is none.
pub fn without_mode(rest: &str) -> Option<String> {
    let mut words = rest
        .split_whitespace()
        .filter(|word| !LIBRARY.is_match(word) && word.parse::<u64>().is_err());
    let (symbol, None) = (words.next()?, words.next()) else {
        return None;
    };
    let is_symbol = IDENTIFIER.is_match(symbol) && !symbol.ends_with('.');
    (is_symbol || is_source_line(symbol)).then(|| symbol.to_string())
}

/// A row of a table without symbols goes by all its other columns.
pub fn of_other_keys(rest: &str) -> String {
    let words = rest
        .split_whitespace()
        .map(|word| word.trim_matches([',', ';']));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    // Counts of samples come first.
    match words.iter().position(|word| word.parse::<u64>().is_err()) {
        Some(start) => words[start..].join(" "),
        None => words.last().unwrap_or(&UNKNOWN).to_string(),
    }
}
