//! What a mail says above a profile.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::printable;

const LONGEST_LABEL: usize = 40;
/// Without a colon or a heading's marks, more words are a sentence.
const MOST_BARE_WORDS: usize = 3;
/// The entries of a call graph are indented further.
const DEEPEST_PROSE: usize = 4;

/// The text since the last line of a profile.
#[derive(Debug, Clone, Default)]
pub struct Preamble {
    /// Its last line, if that is one like `master:` or `## With the patch`.
    pub label: Option<String>,
    /// Whether that line ends in a colon or is a heading, which `-- snip --` and `etc` do not.
    pub is_surely_label: bool,
    /// Whether a person wrote any of it.
    pub has_prose: bool,
    is_in_paragraph: bool,
}

impl Preamble {
    /// Takes a line that is no part of a profile, and says whether it is a label.
    pub fn see(&mut self, line: &str) -> bool {
        static FROM_A_TOOL: LazyLock<Regex> = LazyLock::new(|| {
            let comments = r"#(\s*$| .*[:.'(]|\s{2})";
            let commands = r"```|~~~|\$ |(sudo )?perf |[\[<(]";
            let headings =
                r"Flat profile|Each sample|%|CPU: |Counted |Profiling |Symbol\b|Object\b";
            Regex::new(&format!("^({comments}|{commands}|{headings})")).expect("a valid pattern")
        });
        let text = line.trim();
        let is_indented = line.len() - line.trim_start().len() > DEEPEST_PROSE;
        if is_indented || !text.contains(char::is_alphabetic) || FROM_A_TOOL.is_match(text) {
            self.is_in_paragraph = false;
            return false;
        }
        // A call graph that lost its indentation, as in `---main`.
        let is_branch = text.starts_with('|') || (text.starts_with("--") && !text.contains(' '));
        self.label = label_in(text, self.is_in_paragraph).filter(|_| !is_branch);
        let is_announced = text.trim_end_matches('*').ends_with(':') || text.starts_with('#');
        self.is_surely_label = self.label.is_some() && is_announced;
        self.has_prose = true;
        self.is_in_paragraph = true;
        self.label.is_some()
    }
}

fn label_in(text: &str, is_in_paragraph: bool) -> Option<String> {
    let plain = text.trim_matches(['#', '*', '=', '-', '_', '`', ':', ' ']);
    let is_marked = plain.len() < text.len();
    let stands_alone = !is_in_paragraph && plain.split_whitespace().count() <= MOST_BARE_WORDS;
    let is_sentence = plain.ends_with(['.', ',', '!', '?']) || plain.ends_with("wrote");
    let fits = plain.chars().count() <= LONGEST_LABEL && !plain.contains([';', '%']);
    let is_label = (is_marked || stands_alone) && fits && !is_sentence;
    is_label.then(|| printable(plain).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label_of(text: &str) -> Option<String> {
        let mut preamble = Preamble::default();
        for line in text.lines() {
            preamble.see(line);
        }
        preamble.label
    }

    #[test]
    fn a_label_is_found_however_it_is_marked() {
        for text in [
            "Hi,\n\nv2 patch:\n",
            "## v2 patch\n```text",
            "**v2 patch:**",
            "v2 patch\n--------",
            "=== v2 patch ===\n$ perf report\n# Total Lost Samples: 0\n#",
        ] {
            assert_eq!(label_of(text).as_deref(), Some("v2 patch"), "{text}");
        }
    }

    #[test]
    fn a_sentence_or_a_signature_is_no_label() {
        for text in [
            "master:\nIt is slow.",
            "Regards,\nAnn",
            "Ann wrote:",
            "---scan\nmain",
        ] {
            assert_eq!(label_of(text), None, "{text}");
        }
    }
}
