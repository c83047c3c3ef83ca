//! Exact instruction counts through Valgrind.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Result, bad_input, failure};

/// How much longer a build takes under Valgrind, for forecasts.
pub const SLOWDOWN: f64 = 40.0;

pub fn require() -> Result<()> {
    let found = Command::new("valgrind")
        .arg("--version")
        .stdout(Stdio::null())
        .status();
    found.map(drop).map_err(|cause| {
        bad_input!("--count-instructions needs valgrind, which did not start ({cause}); install it")
    })
}

/// What goes before a command to count only inside the functions that match `pattern`.
pub fn wrapper(pattern: &str, counts_file: &Path) -> Vec<OsString> {
    let mut out = OsString::from("--callgrind-out-file=");
    out.push(counts_file);
    let words = [
        "valgrind",
        "--tool=callgrind",
        "--quiet",
        "--collect-atstart=no",
        &format!("--toggle-collect={pattern}"),
    ];
    words.into_iter().map(OsString::from).chain([out]).collect()
}

pub fn read_count(counts_file: &Path) -> Result<u64> {
    let text = std::fs::read_to_string(counts_file).unwrap_or_default();
    let total = text.lines().find_map(|line| {
        line.strip_prefix("summary: ")
            .or(line.strip_prefix("totals: "))?
            .trim()
            .parse()
            .ok()
    });
    total.filter(|total| *total > 0).ok_or_else(|| {
        failure!("Valgrind counted no instructions; the binary may lack function names")
    })
}
