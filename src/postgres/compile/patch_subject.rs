//! The subject of a patch that `git format-patch` wrote.

/// Without its `[PATCH 1/3]`. `None` for a plain diff, and for a subject that is encoded for mail.
pub(super) fn patch_subject(patch: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(patch);
    let header = text.lines().take_while(|line| !line.is_empty());
    let mut lines = header.skip_while(|line| !line.starts_with("Subject: "));
    let mut subject = lines.next()?.strip_prefix("Subject: ")?.to_string();
    subject.extend(lines.take_while(|line| line.starts_with(' ')));
    let tagged = subject.strip_prefix('[').and_then(|it| it.split_once("] "));
    let subject = tagged.map_or(&*subject, |(_, rest)| rest);
    (!subject.contains("=?")).then(|| subject.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folded_subject_is_joined_and_loses_its_tag() {
        let mail = "From: a\nSubject: [PATCH v2 1/3] gin: Inline f()\n in g()\n\n body\n";
        let subject = patch_subject(mail.as_bytes());
        assert_eq!(subject.as_deref(), Some("gin: Inline f() in g()"));
        assert_eq!(patch_subject(b"--- a/x\n+++ b/x\n\nSubject: text\n"), None);
    }
}
