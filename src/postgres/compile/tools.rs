//! The programs that compiling needs, and the packages that hold them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::unistd::{AccessFlags, access};

use crate::error::{Error, Result, bad_input};

/// Programs whose package has another name: the program, Debian's package and Red Hat's.
const PACKAGES: &[(&str, &str, &str)] = &[
    ("cc", "gcc", "gcc"),
    ("ld.lld", "lld (13 or later)", "lld"),
    ("ninja", "ninja-build", "ninja-build"),
];

const OLDEST_LLD: u32 = 13;

pub fn find(program: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    // Joining an absolute path replaces the folder, so a path is found as well as a name.
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(runs)
        .and_then(|path| std::path::absolute(path).ok())
}

pub fn require(program: &str) -> Result<PathBuf> {
    find(program).ok_or_else(|| missing(program))
}

pub fn missing(program: &str) -> Error {
    let (_, debian, red_hat) = PACKAGES
        .iter()
        .find(|(name, ..)| *name == program)
        .copied()
        .unwrap_or((program, program, program));
    bad_input!(
        "{program} is needed and is not on PATH; install the package {debian} on Debian or \
         Ubuntu, or {red_hat} on Red Hat or Fedora"
    )
}

/// What a program prints, if it runs and succeeds.
pub fn ask(program: &Path, arguments: &[&str]) -> Option<String> {
    // In a project's folder, rustup would download the toolchain that the project names.
    let output = Command::new(program)
        .args(arguments)
        .current_dir("/")
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_string())
}

/// Rustup's lld is preferred, as a distribution's may be too old to shuffle with a seed.
pub fn lld() -> Option<PathBuf> {
    let of_rustup = || {
        let libraries = ask(&find("rustc")?, &["--print", "target-libdir"])?;
        let lld = Path::new(&libraries).with_file_name("bin/gcc-ld/ld.lld");
        Some(lld).filter(|lld| lld.is_file())
    };
    let takes_a_seed = |lld: &PathBuf| {
        let version = lld_version(lld).unwrap_or_default();
        let major = version.split('.').next().and_then(|n| n.parse().ok());
        major.is_some_and(|major: u32| major >= OLDEST_LLD)
    };
    of_rustup().or_else(|| find("ld.lld").filter(takes_a_seed))
}

/// `14.0.6` in `Debian LLD 14.0.6 (compatible with GNU linkers)`.
pub fn lld_version(lld: &Path) -> Option<String> {
    let banner = ask(lld, &["--version"])?;
    let (_, rest) = banner.split_once("LLD ")?;
    rest.split_whitespace().next().map(String::from)
}

/// Runs a short command to its end. If it fails, the error is what it said.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.output().map_err(|cause| cause.to_string())?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = [output.stderr, output.stdout].concat();
    Err(String::from_utf8_lossy(&said).trim().to_string())
}

/// One word for a shell.
pub fn quoted(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=/.,:+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_tool_is_named_with_its_packages() {
        let Error::Input(message) = missing("ninja") else {
            panic!("a missing tool is the user's to mend");
        };
        assert!(message.contains("ninja-build on Debian"), "{message}");
        assert!(message.contains("ninja-build on Red Hat"), "{message}");
    }

    #[test]
    fn a_quoted_word_stays_one_word() {
        for word in ["", "CFLAGS=-O2 -g", "it's", "$(date)", "a\nb"] {
            assert_eq!(shlex::split(&quoted(word)).unwrap(), [word]);
        }
    }
}
