//! When, where and by which command a result is made.

use crate::postgres::connect::redact;
use crate::record::{FORMAT, Kind, Machine, Metadata, TOOL};

pub fn now(kind: Kind) -> Metadata {
    Metadata {
        format: FORMAT,
        kind,
        tool: TOOL.into(),
        command: command_line(),
        started: Some(jiff::Timestamp::now().strftime("%FT%TZ").to_string()),
        machine: Some(Machine::this_one()),
        ..Metadata::default()
    }
}

/// This process's command line without passwords, quoted for a shell.
fn command_line() -> String {
    let mut words = vec!["spgbench".to_string()];
    for argument in std::env::args_os().skip(1) {
        let text = redact(&argument.to_string_lossy());
        let is_plain = text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_=+,./:".contains(c));
        words.push(match shlex::try_quote(&text) {
            Ok(quoted) if !is_plain || text.is_empty() => quoted.into_owned(),
            _ => text,
        });
    }
    words.join(" ")
}
