//! What a server says beside its results.

use std::time::Instant;

use super::libpq::Diagnostic;

#[derive(Debug, Clone)]
pub struct Notice {
    pub at: Instant,
    /// Meant for the user, as against the log and debug lines that we asked for.
    pub is_for_user: bool,
    pub text: String,
    /// The server's function that raised it. Unlike the text, this is never translated.
    pub routine: String,
}

impl From<Diagnostic> for Notice {
    fn from(notice: Diagnostic) -> Notice {
        Notice {
            at: notice.at,
            is_for_user: !is_log_line(&notice),
            text: notice.sentences.join(" "),
            routine: notice.routine,
        }
    }
}

pub(super) fn is_log_line(notice: &Diagnostic) -> bool {
    const SEVERITIES: [&str; 2] = ["LOG", "DEBUG"];
    if !notice.untranslated_severity.is_empty() {
        return SEVERITIES.contains(&notice.untranslated_severity.as_str());
    }
    // PostgreSQL 9.5 sends only the translated severity, so the lines that we ask for are also
    // known by where they come from.
    let is_ours =
        ["tuplesort.c", "fd.c"].contains(&notice.file.as_str()) || notice.routine == "index_build";
    let is_warning = notice.sqlstate != "00000";
    SEVERITIES.contains(&notice.severity.as_str()) || (is_ours && !is_warning)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_for_user(severity: &str, untranslated: &str, file: &str) -> bool {
        let notice = Notice::from(Diagnostic {
            at: Instant::now(),
            severity: severity.into(),
            untranslated_severity: untranslated.into(),
            sqlstate: "00000".into(),
            sentences: Vec::new(),
            file: file.into(),
            routine: String::new(),
        });
        notice.is_for_user
    }

    #[test]
    fn a_translated_severity_does_not_decide() {
        assert!(!is_for_user("СООБЩЕНИЕ", "LOG", "pl_exec.c"));
        assert!(is_for_user("ЗАМЕЧАНИЕ", "NOTICE", "pl_exec.c"));
    }

    #[test]
    fn without_an_untranslated_severity_the_origin_decides() {
        assert!(!is_for_user("СООБЩЕНИЕ", "", "tuplesort.c"));
        assert!(!is_for_user("LOG", "", "pl_exec.c"));
        assert!(is_for_user("ЗАМЕЧАНИЕ", "", "pl_exec.c"));
    }
}
