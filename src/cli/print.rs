//! Standard output, standard error and the exit code.

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use crate::app::{Ending, Reply};
use crate::error::{Context, Error, Result, bad_input};
use crate::postgres::connect::redact;
use crate::text::printable;

pub fn reply(reply: Result<Reply>) -> ExitCode {
    let ending = reply.and_then(|reply| to_stdout(&reply.output).map(|()| reply.ending));
    match ending {
        Ok(Ending::Success) => ExitCode::SUCCESS,
        Ok(Ending::Noted(notes)) => {
            for note in notes {
                to_stderr(&format!("note: {note}"));
            }
            ExitCode::SUCCESS
        }
        Ok(Ending::ProblemFound) => ExitCode::from(1),
        Ok(Ending::Regression) => ExitCode::from(3),
        Ok(Ending::Inconclusive) => ExitCode::from(4),
        Ok(Ending::Failed(error)) | Err(error) => failure(&error),
    }
}

/// A misplaced argument is echoed, and may be a URL or hold anything at all.
pub fn usage_error(error: &clap::Error) -> ExitCode {
    for line in error.to_string().lines() {
        to_stderr(line);
    }
    ExitCode::from(2)
}

/// A message may go on over several lines, such as a compiler's.
fn failure(error: &Error) -> ExitCode {
    let message = redact(&error.to_string());
    let mut lines = message.split('\n');
    to_stderr(&format!("error: {}", lines.next().unwrap_or_default()));
    for line in lines {
        to_stderr(&format!("  {line}"));
    }
    ExitCode::from(error.exit_code())
}

/// If this fails, there is nowhere left to say so.
pub fn to_stderr(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&redact(line)));
}

/// A reader that has gone, as `head` does, is no error.
fn to_stdout(output: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    if out.is_terminal() && str::from_utf8(output).is_err() {
        return Err(bad_input!(
            "this format is not text; send it to a file with `> FILE`"
        ));
    }
    match out.write_all(output).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.or_fail("cannot write the output"),
    }
}
