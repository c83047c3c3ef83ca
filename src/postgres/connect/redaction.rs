//! Keeps the values of rows out of a server's errors and notices.
//!
//! Any function may quote its argument, in any wording. So a message stays only where its source
//! is known to name nothing but objects and sizes.

use super::libpq::Diagnostic;

/// The starts of the names of source files: those of index methods, of sorting, of amcheck, of
/// `CREATE EXTENSION` and of looking up an operator.
const FILES_WITHOUT_VALUES: [&str; 16] = [
    "brin",
    "gin",
    "gist",
    "hash",
    "hnsw",
    "ivf",
    "nbt",
    "spg",
    "execIndexing",
    "indexcmds",
    "indextuple",
    "tuplesort",
    "verify_",
    "extension",
    "parse_oper",
    "dfmgr",
];
/// The starts of SQLSTATEs: connections, read-only transactions, rollbacks, privileges, resources,
/// locks and cancelled statements.
const STATES_WITHOUT_VALUES: [&str; 7] = ["08", "25006", "40", "42501", "53", "55P03", "57"];
/// The detail of a violated constraint has the key.
const CONSTRAINT_VIOLATION: &str = "23";

/// Words of our own for the starts of SQLSTATEs. The first that matches counts.
const CONDITIONS: [(&str, &str); 11] = [
    ("22003", "a number is out of range"),
    ("22012", "division by zero"),
    ("22P02", "a text is not valid input for its type"),
    ("22", "a value was refused"),
    ("23", "a row violates a constraint"),
    ("42883", "a function does not exist"),
    ("42P01", "a table does not exist"),
    ("42", "a name or the syntax was refused"),
    ("54", "a value exceeds a limit of the server"),
    ("P0", "a function raised an error"),
    ("", "the server raised an error"),
];

fn is_free_of_values(message: &Diagnostic) -> bool {
    // A function in a procedural language chooses its own SQLSTATE.
    let is_from_user_code = message.file.starts_with("pl");
    let starts = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    starts(&message.file, &FILES_WITHOUT_VALUES)
        || starts(&message.sqlstate, &STATES_WITHOUT_VALUES) && !is_from_user_code
}

fn left_out(message: &Diagnostic) -> String {
    format!(
        "The server's own words, from {}(), are left out, since they may quote a row",
        message.routine
    )
}

pub fn redact_error(mut error: Diagnostic) -> Diagnostic {
    if !is_free_of_values(&error) {
        let known = CONDITIONS
            .iter()
            .find(|(start, _)| error.sqlstate.starts_with(start));
        let (_, condition) = known.expect("the last condition matches all");
        error.sentences = vec![condition.to_string(), left_out(&error)];
    } else if error.sqlstate.starts_with(CONSTRAINT_VIOLATION) {
        error.sentences.truncate(1);
    }
    error
}

pub fn redact_notice(mut notice: Diagnostic) -> Diagnostic {
    if !is_free_of_values(&notice) {
        notice.sentences = vec!["there was a notice.".into(), left_out(&notice)];
    }
    notice
}
