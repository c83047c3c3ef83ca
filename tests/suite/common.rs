//! Running the binary in a folder of its own, and reading what it says.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use spgbench::testing::engine::{Rows, ValueType};
use tempfile::TempDir;

pub use crate::shared::{build_index, number};

pub const BINARY: &str = env!("CARGO_BIN_EXE_spgbench");

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Says that a test is skipped, past the harness's capture. In CI nothing may be.
pub fn skip<T>(lacking: &str) -> Option<T> {
    assert!(
        std::env::var_os("CI").is_none(),
        "CI must provide {lacking}"
    );
    let test = std::thread::current()
        .name()
        .unwrap_or("a test")
        .to_string();
    std::io::stderr()
        .write_all(format!("SKIPPED {test}: it needs {lacking}\n").as_bytes())
        .unwrap();
    None
}

pub fn program(name: &str) -> Option<PathBuf> {
    let found = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    found.or_else(|| skip(name))
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// With one space for each stretch of white space, so that wrapping and padding do not count.
pub fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A working folder with a TMPDIR of its own, so that leftovers show.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Ran {
            code: output.status.code(),
            out: text(output.stdout),
            err: text(output.stderr),
        };
        assert!(!ran.err.contains("panicked"), "{ran:?}");
        ran
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(
            self.out.contains(text)
                || unwrapped(&self.out).contains(text)
                || self.err.contains(text),
            "no {text:?} in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).out).unwrap()
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let open_to_servers = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        let sandbox = Sandbox(
            tempfile::Builder::new()
                .permissions(open_to_servers)
                .tempdir()
                .unwrap(),
        );
        std::fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Sandbox {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn listing(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<String> = entries
            .map(|entry| entry.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// A line of shell, in which `spgbench` is the binary under test.
    pub fn shell(&self, line: &str) -> Command {
        let folders = [Path::new(BINARY).parent().unwrap().to_path_buf()].into_iter();
        let path = std::env::join_paths(
            folders.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
        )
        .unwrap();
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-c", line])
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("TMPDIR", self.path("tmp"))
            // The tests share their blank clusters, and leave the user's cache alone.
            .env(
                "SPGBENCH_CACHE",
                concat!(env!("CARGO_TARGET_TMPDIR"), "/test-cache"),
            );
        command
            .env_remove("COLUMNS")
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("GITHUB_BASE_REF")
            .env_remove("CI_DEFAULT_BRANCH")
            .env_remove("CI_MERGE_REQUEST_DIFF_BASE_SHA")
            .env_remove("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
            .stdin(std::process::Stdio::null());
        command
    }

    pub fn sh(&self, line: &str) -> Ran {
        self.shell(line).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.sh(&format!("exec spgbench {arguments}"))
    }

    pub fn start(&self, arguments: &str) -> std::process::Child {
        let piped = std::process::Stdio::piped;
        self.shell(&format!("exec spgbench {arguments}"))
            .stdout(piped())
            .stderr(piped())
            .spawn()
            .unwrap()
    }

    /// The processes whose working folder is in here, with their titles.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let process = |entry: std::fs::DirEntry| {
            std::fs::read_link(entry.path().join("cwd"))
                .ok()
                .filter(|folder| folder.starts_with(self.0.path()))?;
            Some((
                entry.file_name().to_str()?.parse().ok()?,
                std::fs::read_to_string(entry.path().join("cmdline")).ok()?,
            ))
        };
        std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(process)
            .collect()
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.listing("tmp"), [""; 0]);
        wait_until("no process is left", || self.processes().is_empty());
    }
}

#[track_caller]
pub fn named<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item[key] == name)
        .unwrap_or_else(|| panic!("no {name} in {list}"))
}

#[track_caller]
pub fn variant<'a>(run: &'a Value, name: &str) -> &'a Value {
    named(&run["variants"], "name", name)
}

pub fn mentions(list: &Value, words: &str) -> bool {
    list.to_string().contains(words)
}

pub fn share(variant: &Value, symbol: &str) -> f64 {
    let top = variant["profile"]["top"].as_array().unwrap();
    top.iter()
        .find(|entry| entry["symbol"] == symbol)
        .map_or(0.0, |entry| number(&entry["self_percent"]))
}

pub fn rows_of(value_type: ValueType, texts: impl IntoIterator<Item = Option<String>>) -> Rows {
    let (mut rows, mut buffer) = (Rows::new(value_type), Vec::new());
    for text in texts {
        rows.push(
            text.as_ref()
                .map(|text| value_type.parse(text).unwrap().encode(&mut buffer)),
        );
    }
    rows
}
