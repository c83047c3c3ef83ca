//! Exact instruction counts through Valgrind.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Result, bad_input, failure};

/// Options in `VALGRIND_OPTS` or a `.valgrindrc` are meant for other tools, or would change counts.
const OWN_OPTIONS_ONLY: &str = "--command-line-only=yes";

pub fn require() -> Result<()> {
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args([OWN_OPTIONS_ONLY, "--version"])
        .stdout(Stdio::null());
    match valgrind.status() {
        Ok(_) => Ok(()),
        Err(cause) => Err(bad_input!(
            "--count-instructions needs valgrind, which did not start ({cause}); install it"
        )),
    }
}

/// What goes before a command to count only inside the functions that match `pattern`.
pub fn wrapper(pattern: &str, counts_file: &Path) -> Vec<OsString> {
    // In this option, `%` starts a placeholder.
    let counts_file = counts_file.to_string_lossy().replace('%', "%%");
    let words = [
        "valgrind",
        OWN_OPTIONS_ONLY,
        "--tool=callgrind",
        "--quiet",
        "--collect-atstart=no",
        &format!("--toggle-collect={pattern}"),
        &format!("--callgrind-out-file={counts_file}"),
    ];
    words.into_iter().map(OsString::from).collect()
}

pub fn read_count(counts_file: &Path) -> Result<u64> {
    let text = std::fs::read_to_string(counts_file).unwrap_or_default();
    let total = text.lines().find_map(|line| {
        let number = line
            .strip_prefix("summary: ")
            .or(line.strip_prefix("totals: "))?;
        number.trim().parse().ok()
    });
    match total {
        Some(total) if total > 0 => Ok(total),
        _ => Err(failure!(
            "Valgrind counted no instructions; the binary may lack function names"
        )),
    }
}
