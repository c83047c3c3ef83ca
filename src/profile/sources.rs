//! The source text around a profile's lines, which a run keeps so that it can be read anywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::lines::{BinaryStamp, SourceLine};

/// So many lines are kept before and after one that has samples.
pub const CONTEXT_LINES: u32 = 2;
const LONGEST_LINE: usize = 200;
const LARGEST_FILE: u64 = 16 << 20;
/// Debug information can name any file, and a report is made to be passed on.
const SOURCE_EXTENSIONS: [&str; 14] = [
    "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "tcc", "inc", "rs", "y", "l", "S", "zig",
];

/// By the file's name in the profile's lines.
pub type Sources = BTreeMap<String, Excerpt>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Excerpt {
    /// Where two variants have the same version of a file, equal numbers mean the same line.
    pub version: String,
    /// By number. Empty if the file was not found.
    pub lines: BTreeMap<u32, String>,
}

/// `binaries` has the binary that each file went into. `read` gives a file's content as it was
/// when that was compiled, if that can be had.
pub fn excerpts<'a>(
    lines: impl Iterator<Item = &'a SourceLine>,
    binaries: &BTreeMap<String, BinaryStamp>,
    read: impl Fn(&str, &BinaryStamp) -> Option<Vec<u8>>,
) -> Sources {
    let mut wanted: BTreeMap<&str, (&BinaryStamp, BTreeSet<u32>)> = BTreeMap::new();
    for at in lines {
        if let Some(binary) = binaries.get(&at.file) {
            let (_, numbers) = wanted.entry(&at.file).or_insert((binary, BTreeSet::new()));
            numbers.insert(at.line);
        }
    }
    let mut sources = Sources::new();
    for (file, (binary, numbers)) in wanted {
        let excerpt = match read(file, binary) {
            Some(content) => Excerpt::of(&content, &numbers),
            None => Excerpt {
                version: binary.id.clone(),
                ..Excerpt::default()
            },
        };
        sources.insert(file.into(), excerpt);
    }
    sources
}

impl Excerpt {
    pub fn has_text(&self) -> bool {
        !self.lines.is_empty()
    }

    fn of(content: &[u8], numbers: &BTreeSet<u32>) -> Excerpt {
        let mut lines = BTreeMap::new();
        for (number, line) in (1u32..).zip(content.split(|byte| *byte == b'\n')) {
            let around = number.saturating_sub(CONTEXT_LINES)..=number + CONTEXT_LINES;
            if numbers.range(around).next().is_some() {
                let text = String::from_utf8_lossy(line)
                    .trim_end()
                    .replace('\t', "    ");
                lines.insert(number, text.chars().take(LONGEST_LINE).collect());
            }
        }
        Excerpt {
            version: format!("{:016x}", xxh3_64(content)),
            lines,
        }
    }
}

/// The file where the compiler found it. One that was changed since would show the wrong lines.
pub fn read_unchanged(file: &str, binary: &BinaryStamp) -> Option<Vec<u8>> {
    // A link with a harmless name could lead anywhere.
    let path = Path::new(file).canonicalize().ok()?;
    if !file.starts_with('/') || !SOURCE_EXTENSIONS.contains(&path.extension()?.to_str()?) {
        return None;
    }
    let found = path.metadata().ok()?;
    if !found.is_file() || found.len() > LARGEST_FILE || found.modified().ok()? > binary.modified {
        return None;
    }
    std::fs::read(path).ok()
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn an_excerpt_has_the_lines_around_those_asked_for() {
        let excerpt = Excerpt::of(b"1\r\n\t2\r\n3\r\n4\r\n5\r\n", &[1].into());
        assert_eq!(Vec::from_iter(excerpt.lines.values()), ["1", "    2", "3"]);
    }

    #[test]
    fn only_source_that_is_older_than_its_binary_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name: &str, modified: SystemTime| {
            let path = folder.path().join(name);
            std::fs::write(&path, "text").unwrap();
            let id = String::new();
            read_unchanged(path.to_str().unwrap(), &BinaryStamp { id, modified })
        };
        let (now, minute) = (SystemTime::now(), Duration::from_secs(60));
        assert_eq!(read("a.c", now + minute), Some(b"text".into()));
        assert_eq!(read("a.c", now - minute), None);
        assert_eq!(read("a.pgpass", now + minute), None);
        std::os::unix::fs::symlink("a.pgpass", folder.path().join("link.c")).unwrap();
        assert_eq!(read("link.c", now + minute), None);
    }
}
