//! A file's first lines, and how a line divides into cells.

pub const SEPARATORS: [u8; 4] = *b"\t;,|";
/// For files of one column: a byte that UTF-8 never holds.
pub const NO_SEPARATOR: u8 = 0xFF;
const LINES_SEARCHED: usize = 50;

#[derive(Clone, Copy)]
pub struct HeadLine<'a> {
    /// With its end.
    pub text: &'a str,
    pub start: usize,
}

impl HeadLine<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn cells(self, separator: u8) -> Vec<String> {
        cells(self.text, separator)
    }
}

/// The first lines that hold more than spaces and separators.
pub fn head(content: &str) -> Vec<HeadLine<'_>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for text in content.split_inclusive('\n') {
        if text.contains(|c: char| !c.is_whitespace() && !",;|".contains(c)) {
            lines.push(HeadLine { text, start });
        }
        if lines.len() == LINES_SEARCHED {
            break;
        }
        start += text.len();
    }
    lines
}

pub fn reader(text: &str, separator: u8, quoting: bool) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .quoting(quoting)
        .terminator(csv::Terminator::Any(b'\n'))
        .from_reader(text.as_bytes())
}

/// Without the spaces and quotes around them.
pub fn cells(line: &str, separator: u8) -> Vec<String> {
    let Some(Ok(record)) = reader(line, separator, true).into_records().next() else {
        return Vec::new();
    };
    rejoin_brackets(&record, separator)
        .iter()
        .map(|cell| cell.trim().trim_matches('"').to_string())
        .collect()
}

/// Mends `[1,5)` and `(1,2)` that were written between commas without quotes.
pub fn rejoin_brackets(record: &csv::StringRecord, separator: u8) -> Vec<String> {
    let opened_by = |part: &str| {
        part.matches(['(', '[']).count() as isize - part.matches([')', ']']).count() as isize
    };
    let mut cells: Vec<String> = Vec::new();
    let mut open = 0;
    for part in record {
        if open > 0
            && let Some(cell) = cells.last_mut()
        {
            cell.push(',');
            cell.push_str(part);
            open += opened_by(part);
        } else {
            cells.push(part.to_string());
            let may_go_on = separator == b',' && part.trim_start().starts_with(['(', '[']);
            open = if may_go_on { opened_by(part) } else { 0 };
        }
    }
    cells
}

/// A separator, and into how many cells it divides a row.
#[derive(Clone, Copy)]
pub struct Separation {
    pub separator: u8,
    pub width: usize,
}

/// The one that most of the lines share.
pub fn likely_separation(head: &[HeadLine]) -> Separation {
    for separator in SEPARATORS {
        let widths: Vec<usize> = head
            .iter()
            .map(|line| line.cells(separator).len())
            .collect();
        let sharing = |width: usize| widths.iter().filter(|other| **other == width).count();
        let usual = widths
            .iter()
            .max_by_key(|width| (sharing(**width), **width));
        if let Some(&width) = usual
            && width > 1
            && 2 * sharing(width) >= widths.len()
        {
            return Separation { separator, width };
        }
    }
    Separation {
        separator: NO_SEPARATOR,
        width: 1,
    }
}
