//! Linking again. Under `--reproduce`, lld writes an archive of all that a link read and of its
//! arguments, so a link can be replayed whichever build system ran it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;

use super::digest::{build_id, code_digest};
use super::files::{self, files_under, has_extension};
use super::tools::{self, output_of};
use crate::error::{Context, MachineFault, Result};
use crate::os::disk::WorkFolder;
use crate::os::process;
use crate::os::stop::Stop;

/// A patch moves constants and variables as well as code. Other sections have a fixed order.
const SHUFFLED: [&str; 4] = [".text*", ".rodata*", ".data*", ".bss*"];

/// A link that the compiler's stand-in recorded.
pub struct RecordedLink {
    archive: PathBuf,
    output: PathBuf,
    build_id: Vec<u8>,
}

impl RecordedLink {
    pub fn all_in(folder: &Path) -> Vec<RecordedLink> {
        let read = |note: PathBuf| {
            let output = PathBuf::from(fs::read_to_string(&note).ok()?);
            Some(RecordedLink {
                archive: note.with_extension("tar"),
                build_id: build_id(&output)?,
                output,
            })
        };
        let notes = files_under(folder).filter(|file| has_extension(file, &["output"]));
        notes.filter_map(read).collect()
    }

    /// Installing may rename or strip a file, but keeps its build id.
    pub fn of<'a>(file: &Path, all: &'a [RecordedLink]) -> Option<&'a RecordedLink> {
        let id = build_id(file)?;
        all.iter().find(|link| link.build_id == id)
    }

    /// Unpacks it for `replay`, and says whether a replay gives the code that the build made.
    pub fn unpack(&self, replay: &Replay, stop: Stop) -> Result<bool> {
        files::make_folder(replay.inputs).or_fail("cannot write to the cache")?;
        let mut tar = Command::new(tools::require("tar")?);
        tar.current_dir(replay.inputs)
            .args(["--extract", "--strip-components=1", "--file"])
            .arg(&self.archive);
        output_of(&mut tar).or_fail("cannot unpack the inputs of a link")?;
        let arguments = fs::read_to_string(replay.inputs.join("response.txt"));
        let arguments = arguments.or_fail("cannot read the arguments of a link")?;
        let arguments: String = arguments.lines().map(with_absolute_rpath).collect();
        fs::write(replay.inputs.join(replay.arguments), arguments)
            .or_fail("cannot write to the cache")?;

        let trial = replay.inputs.join("trial");
        replay.run(None, &trial, stop)?;
        let is_same = code_digest(&trial) == code_digest(&self.output);
        files::remove(&trial).or_fail("cannot write to the cache")?;
        Ok(is_same)
    }
}

/// lld makes every path relative to its archive, even one that the output is to search at run time.
fn with_absolute_rpath(line: &str) -> String {
    let (option, value) = line.split_once(' ').unwrap_or((line, ""));
    let path = value.trim_matches('"');
    if option.trim_matches(['-', '=']) == "rpath" && !path.starts_with(['/', '$']) {
        format!("-rpath \"/{path}\"\n")
    } else {
        format!("{line}\n")
    }
}

/// What a profile can tell of a binary. The code is the same either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symbols {
    /// Leaving the debug information out makes a link several times quicker.
    NamesOnly,
    WithLines,
}

/// The functions, and the data of each object, in the order that `seed` gives.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub seed: u64,
    pub symbols: Symbols,
}

pub struct Replay<'a> {
    pub lld: &'a Path,
    /// Shared by the links of one entry, as they read the same system libraries.
    pub inputs: &'a Path,
    /// The name of a file among the inputs.
    pub arguments: &'a str,
}

impl Replay<'_> {
    /// Without a layout, the order is that of the build.
    pub fn run(&self, layout: Option<Layout>, output: &Path, stop: Stop) -> Result<()> {
        let log = tempfile::NamedTempFile::new().or_fail("cannot write a temporary file")?;
        let mut lld = Command::new(self.lld);
        lld.current_dir(self.inputs)
            .arg(format!("@{}", self.arguments))
            .arg("-o")
            .arg(output)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.reopen().or_fail("cannot write a temporary file")?);
        if let Some(Layout { seed, symbols }) = layout {
            if symbols == Symbols::NamesOnly {
                lld.arg("--strip-debug");
            }
            // lld takes 31 bits, and reads 0 as a wish for a new order each time.
            let seed = seed.clamp(1, i32::MAX as u64);
            for sections in SHUFFLED {
                lld.arg(format!("--shuffle-sections={sections}={seed}"));
            }
        }
        let child = process::end_with_parent(&mut lld, Signal::SIGKILL).spawn();
        let status = process::wait(&mut child.or_fail("cannot run lld")?, stop)?;
        if status.success() {
            return Ok(());
        }
        let said = fs::read_to_string(log.path()).unwrap_or_default();
        let first = said.lines().find(|line| line.contains("error"));
        let message = format!("lld failed ({status}): {}", first.unwrap_or(said.trim()));
        // lld writes through a mapping, so a full disk may end it with SIGBUS and no words.
        let is_full = WorkFolder::temporary().is_full();
        let fault = MachineFault::reported_in(&said).or(is_full.then_some(MachineFault::FULL_DISK));
        Err(match fault {
            Some(fault) => fault.error(message),
            None => process::ended_badly(status, message),
        })
    }
}
