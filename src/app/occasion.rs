//! When, where and by which command a run is made.

use crate::measure::Occasion;
use crate::os::machine;
use crate::postgres::connect::redact;
use crate::record::Machine;

pub fn now() -> Occasion {
    Occasion {
        command: command_line(),
        started: jiff::Timestamp::now().strftime("%FT%TZ").to_string(),
        machine: Machine {
            processor: machine::processor(),
            cores: machine::cores(),
            kernel: machine::kernel(),
        },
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
