//! Running git so that nothing around us redirects it, and so that it writes nothing unasked.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::tools;

pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    forget_repository(&mut command);
    command
        .current_dir(folder)
        .env("LC_ALL", "C")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_LITERAL_PATHSPECS", "1")
        .args(["-c", "core.hooksPath=/dev/null"])
        .args(["-c", "core.fsmonitor=false"])
        .args(["-c", "core.splitIndex=false"]);
    command
}

/// Inside a hook or an alias, these variables point at the user's repository.
fn forget_repository(command: &mut Command) {
    for name in [
        "GIT_DIR",
        "GIT_COMMON_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    ] {
        command.env_remove(name);
    }
}

pub fn text_of(command: &mut Command) -> Result<String, String> {
    let output = tools::output_of(command)?;
    Ok(String::from_utf8_lossy(output.trim_ascii_end()).into_owned())
}

pub fn path_of(command: &mut Command) -> Result<PathBuf, String> {
    let output = tools::output_of(command)?;
    Ok(OsStr::from_bytes(output.strip_suffix(b"\n").unwrap_or(&output)).into())
}

/// The list that a command prints under `-z`.
pub fn paths_of(command: &mut Command) -> Result<Vec<PathBuf>, String> {
    let output = tools::output_of(command)?;
    let names = output.split(|byte| *byte == 0);
    Ok(names
        .filter(|name| !name.is_empty())
        .map(|name| OsStr::from_bytes(name).into())
        .collect())
}
