//! Finds hunks without context, as `diff -U0` writes them. Only their line numbers place them, so on
//! any other version of a file they would land in the wrong place without a word.

use std::sync::LazyLock;

use regex::Regex;

/// A file of a unified diff that has a hunk without context.
pub struct FileWithoutContext {
    /// As the diff has it, with any `a/`.
    pub path: String,
    /// The start of git's name for the content that the diff was made from.
    pub old_blob: Option<String>,
    /// If not, the hunk may just be the whole of a short file, which git checks by itself.
    pub is_past_first_line: bool,
}

pub fn files_without_context(diff: &[u8]) -> Vec<FileWithoutContext> {
    static HUNK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@").expect("a valid pattern")
    });
    let diff = String::from_utf8_lossy(diff);
    let mut lines = diff.lines();
    let (mut path, mut old_blob, mut next_blob) = ("", None, None);
    let mut found: Vec<FileWithoutContext> = Vec::new();
    while let Some(line) = lines.next() {
        if line.starts_with("diff ") {
            next_blob = None;
        } else if let Some(blobs) = line.strip_prefix("index ") {
            next_blob = blobs.split_once("..").map(|(old, _)| old.to_string());
        } else if let Some(name) = line.strip_prefix("--- ") {
            path = name.split('\t').next().unwrap_or(name);
            old_blob = next_blob.take();
        } else if let Some(header) = HUNK.captures(line) {
            let number = |at| {
                header
                    .get(at)
                    .map_or(1, |n| n.as_str().parse().unwrap_or(0))
            };
            let body = lines.by_ref().filter(|line| !line.starts_with('\\'));
            if has_context(body, number(2), number(3)) || path == "/dev/null" {
                continue;
            }
            found.pop_if(|last| last.path == path);
            found.push(FileWithoutContext {
                path: path.into(),
                old_blob: old_blob.clone(),
                is_past_first_line: number(1) > 1,
            });
        }
    }
    found
}

/// Reads a hunk's body, which has `old` lines of the old file and `new` of the new one.
fn has_context<'a>(mut body: impl Iterator<Item = &'a str>, mut old: u64, mut new: u64) -> bool {
    let mut has_context = false;
    while old > 0 || new > 0 {
        let Some(line) = body.next() else {
            // Git says that it is cut short.
            return true;
        };
        let (is_old, is_new) = (!line.starts_with('+'), !line.starts_with('-'));
        old = old.saturating_sub(is_old.into());
        new = new.saturating_sub(is_new.into());
        has_context |= is_old && is_new;
    }
    has_context
}

/// The same question for a context diff, which `diff -C0` writes and which names no blob.
pub fn context_diff_lacks_context(diff: &[u8]) -> bool {
    static PAST_FIRST_LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\*\*\* ([2-9]|\d\d+)(,\d+)? \*\*\*\*").expect("a valid pattern")
    });
    let diff = String::from_utf8_lossy(diff);
    let mut hunks = diff.split("\n***************").skip(1);
    hunks.any(|hunk| PAST_FIRST_LINE.is_match(hunk) && !hunk.contains("\n  "))
}
