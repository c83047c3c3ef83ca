//! What a fresh process is asked to do, and how it is started.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::ops::Range;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::build::Task;
use super::files;
use crate::engine::counter::Counts;
use crate::engine::toggle::Toggles;
use crate::error::{Context, MachineFault, Result};
use crate::os::clock::Elapsed;
use crate::os::disk::WorkFolder;
use crate::os::process;
use crate::os::scratch::Scratch;
use crate::os::stop::Stop;
use crate::profile::sample::own::{OwnFrame, SampledStack};
use crate::record::Phase;
use crate::workload::Dataset;

/// The hidden subcommand that runs a job.
pub const COMMAND: &str = "internal-worker";
const ROWS_FILE: &str = "rows";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RowRange {
    pub rows: Range<usize>,
    /// The index before these rows, unless it is empty.
    pub snapshot: Option<PathBuf>,
}

impl RowRange {
    pub fn from_nothing(rows: Range<usize>) -> RowRange {
        RowRange {
            rows,
            snapshot: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LegJob {
    pub range: RowRange,
    pub variants: Vec<Toggles>,
    pub layout: usize,
    pub slices: usize,
    /// Where to leave each variant's pages.
    pub index_files: Vec<Option<PathBuf>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProfileJob {
    pub ranges: Vec<RowRange>,
    pub toggles: Toggles,
    /// Each range is cut into this many, so that even one build passes through all layouts.
    pub slices: usize,
    /// The calls are counted on the first of this many parts of each range.
    pub counted_parts: usize,
    pub samples: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Job {
    /// Replies with a `Built` for each variant.
    Leg(LegJob),
    /// Replies with a `ProfileReply`.
    Profile(ProfileJob),
    /// Builds once, for Valgrind to count.
    Count {
        pieces: Vec<RowRange>,
        toggles: Toggles,
    },
}

#[derive(Serialize, Deserialize)]
pub struct JobMessage {
    pub task: Task,
    pub rows_file: PathBuf,
    pub job: Job,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Built {
    pub time: Elapsed,
    pub counts: Counts,
    pub phases: Vec<Phase>,
    pub pages: usize,
    pub depth: Option<u32>,
    pub digest: u64,
}

#[derive(Serialize, Deserialize)]
pub enum ProfileReply {
    Sampled {
        /// The stacks of each layout.
        layouts: Vec<Vec<SampledStack>>,
        /// CPU time under the sampler.
        seconds: f64,
        /// The calls of one pass through the ranges.
        calls: Vec<CountedCall>,
    },
    /// The program has no names for its functions.
    Stripped,
}

#[derive(Serialize, Deserialize)]
pub struct CountedCall {
    /// At the call.
    pub caller: OwnFrame,
    pub callee: String,
    pub calls: u64,
}

/// Starts the processes of one run, and owns the scratch folder that they share.
pub struct Launcher {
    task: Task,
    scratch: Scratch,
    stop: Stop,
}

impl Launcher {
    pub fn new(dataset: &Dataset, stop: Stop) -> Result<Launcher> {
        let launcher = Launcher {
            task: Task::of(dataset),
            scratch: Scratch::new()?,
            stop,
        };
        files::write_rows(&launcher.file(ROWS_FILE), &dataset.rows)?;
        Ok(launcher)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Runs a job in a new process, under `wrapper` if that is not empty.
    pub fn run<Reply: DeserializeOwned>(&self, job: Job, wrapper: &[OsString]) -> Result<Reply> {
        let message = JobMessage {
            task: self.task.clone(),
            rows_file: self.file(ROWS_FILE),
            job,
        };
        let folder = self.scratch.path();
        // Files, not pipes: nothing can fill up and block while we poll for a stop.
        let mut output = tempfile::tempfile_in(folder).or_fail("cannot start a build process")?;
        let start = || {
            let mut input = tempfile::tempfile_in(folder)?;
            input.write_all(&serde_json::to_vec(&message)?)?;
            input.rewind()?;
            let mut command = process::wrapped(wrapper, std::env::current_exe()?);
            // pprof leaves a temporary file behind.
            command
                .arg(COMMAND)
                .env("TMPDIR", folder)
                .stdin(input)
                .stdout(output.try_clone()?);
            process::end_with_parent(&mut command, Signal::SIGKILL).spawn()
        };
        let mut child = start().or_fail("cannot start a build process")?;
        let status = process::wait(&mut child, self.stop)?;
        output
            .rewind()
            .or_fail("cannot read the result of a build process")?;
        match serde_json::from_reader(std::io::BufReader::new(output)) {
            Ok(reply) => reply,
            Err(_) => {
                let message = format!(
                    "a build process ended without a result ({status}); \
                     it may have run out of memory or disk"
                );
                if WorkFolder::temporary().is_full() {
                    return Err(MachineFault::FULL_DISK.error(message));
                }
                Err(process::ended_badly(status, message))
            }
        }
    }
}
