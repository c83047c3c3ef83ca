//! Exact calls and instructions through Valgrind.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::error::{Context, Error, Result, bad_input, failure};
use crate::profile::read;
use crate::profile::work::Costs;

/// Options in `VALGRIND_OPTS` or a `.valgrindrc` are meant for other tools, or would change counts.
const OWN_OPTIONS_ONLY: &str = "--command-line-only=yes";

/// A file of Callgrind's, and what it says.
pub struct Counted {
    pub text: String,
    pub costs: Costs,
}

fn ask_version() -> std::io::Result<String> {
    let mut valgrind = Command::new("valgrind");
    let said = valgrind.args([OWN_OPTIONS_ONLY, "--version"]).output()?;
    Ok(String::from_utf8_lossy(&said.stdout).into_owned())
}

/// `None` if Valgrind is not installed.
pub fn version() -> Option<&'static str> {
    static VERSION: LazyLock<Option<String>> = LazyLock::new(|| ask_version().ok());
    VERSION.as_deref()
}

pub fn require() -> Result<()> {
    ask_version().map(drop).map_err(|cause| {
        bad_input!("--count-instructions needs valgrind, which did not start ({cause}); install it")
    })
}

/// Counts only inside the functions that match `pattern`. `run` is given what goes before its
/// command.
pub fn count(
    pattern: &str,
    counts_file: &Path,
    run: impl FnOnce(&[OsString]) -> Result<()>,
) -> Result<Counted> {
    let log_file = counts_file.with_extension("log");
    match run(&wrapper(pattern, counts_file, &log_file)) {
        Ok(()) => read_counts(counts_file),
        Err(error) if error.ends_run() => Err(error),
        Err(error) => {
            let log = std::fs::read(&log_file).unwrap_or_default();
            Err(explain(error, &String::from_utf8_lossy(&log)))
        }
    }
}

/// Adds what Valgrind has logged. An instruction that it lacks is no failure of the variant.
fn explain(error: Error, log: &str) -> Error {
    // Each line begins with the number of the process, as `==7== `.
    let texts = log
        .lines()
        .map(|line| line.split_once("== ").map_or(line, |(_, text)| text).trim());
    let texts: Vec<&str> = texts.filter(|text| !text.is_empty()).collect();
    let Some(at) = texts
        .iter()
        .position(|text| text.contains("Unrecognised instruction"))
    else {
        return match texts.first() {
            Some(first) => error.then(&format!("Valgrind says: {first}")),
            None => error,
        };
    };
    // The stack follows, as `at 0x4A11B2: function (file)`.
    let frame = texts.get(at + 1).and_then(|frame| frame.split_once(": "));
    let place = frame.map_or("the build", |(_, function)| function);
    bad_input!(
        "Valgrind cannot run an instruction in {place} (\"unhandled instruction\"), most likely \
         one of AVX-512, which -march=native brings in; to count instructions, compile without \
         that flag (for pgvector, --make 'make install OPTFLAGS=')"
    )
}

fn wrapper(pattern: &str, counts_file: &Path, log_file: &Path) -> Vec<OsString> {
    // In these options, `%` starts a placeholder.
    let [counts_file, log_file] =
        [counts_file, log_file].map(|file| file.to_string_lossy().replace('%', "%%"));
    let words = [
        "valgrind",
        OWN_OPTIONS_ONLY,
        "--tool=callgrind",
        "--quiet",
        // --quiet turns this off.
        "--sigill-diagnostics=yes",
        &format!("--log-file={log_file}"),
        "--collect-atstart=no",
        // Our own reader of binaries gives each address its line, as it does for samples.
        "--dump-instr=yes",
        "--dump-line=no",
        "--demangle=no",
        // Two callers tell who is behind a call through the function manager, and cost nothing.
        // Whole stacks would double the time.
        "--separate-callers=2",
        &format!("--toggle-collect={pattern}"),
        &format!("--callgrind-out-file={counts_file}"),
    ];
    words.into_iter().map(OsString::from).collect()
}

pub fn read_counts(counts_file: &Path) -> Result<Counted> {
    let bytes = std::fs::read(counts_file).or_fail("cannot read Valgrind's counts")?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let costs = read::counts(&text)?;
    if costs.total() == 0 {
        return Err(failure!(
            "Valgrind counted no instructions; the binary may lack function names"
        ));
    }
    Ok(Counted { text, costs })
}
