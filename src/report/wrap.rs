//! Breaks lines of code so that they mean the same when they are copied. A word or a quoted string
//! that is longer than the line stays whole.

/// A comment goes on as a comment, and a meta-command of psql must stay on its line.
pub fn sql(line: &str, width: usize) -> Vec<String> {
    if line.trim_start().starts_with('\\') {
        return vec![line.to_string()];
    }
    let mut lines: Vec<String> = Vec::new();
    let mut in_comment = false;
    let indent = &line[..line.len() - line.trim_start().len()];
    for word in words(line, Some("--")) {
        match lines.last_mut() {
            Some(last) if fits(last, word.text, width) => *last += &format!(" {}", word.text),
            None => lines.push(word.text.to_string()),
            _ if in_comment => lines.push(format!("{indent}-- {}", word.text)),
            _ => lines.push(format!("{indent}{}", word.text)),
        }
        in_comment = word.ends_in_comment;
    }
    lines
}

/// Every line but the last ends in a backslash.
pub fn shell(line: &str, width: usize) -> Vec<String> {
    const GOES_ON: &str = " \\";
    let width = width.saturating_sub(GOES_ON.len());
    let mut lines: Vec<String> = Vec::new();
    for Word { text, .. } in words(line, None) {
        match lines.last_mut() {
            None => lines.push(text.to_string()),
            Some(last) if fits(last, text, width) => *last += &format!(" {text}"),
            Some(last) => {
                *last += GOES_ON;
                lines.push(format!("  {text}"));
            }
        }
    }
    lines
}

fn fits(line: &str, word: &str, width: usize) -> bool {
    line.trim().is_empty() || line.chars().count() + 1 + word.chars().count() <= width
}

struct Word<'a> {
    text: &'a str,
    ends_in_comment: bool,
}

/// Splits at each space outside quotes. In a comment, quotes mean nothing.
fn words<'a>(line: &'a str, comment_mark: Option<&str>) -> Vec<Word<'a>> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut in_comment = false;
    for (at, character) in line.char_indices() {
        if open_quote.is_some() {
            open_quote.take_if(|quote| *quote == character);
        } else if character == ' ' {
            words.push(Word {
                text: &line[start..at],
                ends_in_comment: in_comment,
            });
            start = at + 1;
        } else if comment_mark.is_some_and(|mark| line[at..].starts_with(mark)) {
            in_comment = true;
        } else if !in_comment && matches!(character, '\'' | '"') {
            open_quote = Some(character);
        }
    }
    words.push(Word {
        text: &line[start..],
        ends_in_comment: in_comment,
    });
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_comment_stays_a_comment() {
        let lines = sql("SELECT 1; -- don't drop table t", 20);
        assert_eq!(lines, ["SELECT 1; -- don't", "-- drop table t"]);
    }

    #[test]
    fn a_string_is_not_broken() {
        let lines = sql("SELECT 'a -- b c d' AS x", 12);
        assert_eq!(lines, ["SELECT", "'a -- b c d'", "AS x"]);
    }

    #[test]
    fn a_broken_command_goes_on_after_a_backslash() {
        let lines = shell("./configure CFLAGS='-O2 -g' -q", 22);
        assert_eq!(lines, ["./configure \\", "  CFLAGS='-O2 -g' -q"]);
    }
}
