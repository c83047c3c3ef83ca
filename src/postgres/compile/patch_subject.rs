//! The subject of a patch that `git format-patch` wrote.

use std::io::{Seek, Write};

use super::git::{git, text_of};

/// Without its `[PATCH 1/3]`. `None` for a plain diff.
pub(super) fn patch_subject(patch: &[u8]) -> Option<String> {
    let lines = patch.split_inclusive(|byte| *byte == b'\n');
    let header = lines.take_while(|line| !line.trim_ascii().is_empty());
    let mut file = tempfile::tempfile().ok()?;
    file.write_all(&Vec::from_iter(header).concat()).ok()?;
    file.rewind().ok()?;
    let mut decode = git("/".as_ref());
    decode.args([
        "mailinfo",
        "-b",
        "--encoding=UTF-8",
        "/dev/null",
        "/dev/null",
    ]);
    let fields = text_of(decode.stdin(file)).ok()?;
    let subject = fields.lines().find_map(|it| it.strip_prefix("Subject: "));
    subject.map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_joined_and_decoded_and_loses_its_tag() {
        for (subject, expected) in [
            (
                "[PATCH v2 1/3] gin: Inline f()\n in g()",
                "gin: Inline f() in g()",
            ),
            (
                "[PATCH] =?UTF-8?q?Gr=C3=B6=C3=9Fe?=\n =?UTF-8?q?n?=",
                "Größen",
            ),
        ] {
            let mail = format!("From: a <a@example.org>\nSubject: {subject}\n\n body\n");
            assert_eq!(patch_subject(mail.as_bytes()).as_deref(), Some(expected));
        }
        assert_eq!(patch_subject(b"--- a/x\n+++ b/x\n\nSubject: text\n"), None);
    }
}
