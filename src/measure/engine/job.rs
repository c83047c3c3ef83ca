//! What a fresh process is asked to do, and how it is started.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nix::sys::signal::Signal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::build::Task;
use super::files;
use crate::engine::counter::Counts;
use crate::engine::rows::Rows;
use crate::engine::toggle::Toggles;
use crate::error::{Context, Error, Result, failure};
use crate::os::clock::Elapsed;
use crate::os::process;
use crate::os::stop::Stop;
use crate::record::Phase;

/// The hidden subcommand that runs a job.
pub const COMMAND: &str = "internal-worker";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stretch {
    pub rows: Range<usize>,
    /// The index before these rows, unless it is empty.
    pub snapshot: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LegJob {
    pub stretch: Stretch,
    pub variants: Vec<Toggles>,
    pub layout: usize,
    pub slices: usize,
    /// Where to leave each variant's pages.
    pub index_files: Vec<Option<PathBuf>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Job {
    /// Replies with a `Built` for each variant.
    Leg(LegJob),
    /// Replies with a `ProfileReply`.
    Profile {
        stretches: Vec<Stretch>,
        toggles: Toggles,
    },
    /// Builds once, for Valgrind to count.
    Count { stretch: Stretch, toggles: Toggles },
}

#[derive(Serialize, Deserialize)]
pub struct Request {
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
pub struct ProfileReply {
    pub stacks: Vec<(Vec<String>, f64)>,
    /// CPU time under the sampler.
    pub seconds: f64,
}

pub struct Launcher<'a> {
    pub task: &'a Task,
    pub folder: &'a Path,
    rows_file: PathBuf,
    stop: Stop,
}

impl<'a> Launcher<'a> {
    pub fn new(task: &'a Task, rows: &Rows, folder: &'a Path, stop: Stop) -> Result<Self> {
        let rows_file = folder.join("rows");
        files::write_rows(&rows_file, rows)?;
        Ok(Launcher {
            task,
            folder,
            rows_file,
            stop,
        })
    }

    /// Runs a job in a new process, under `wrapper` if that is not empty.
    pub fn run<Reply: DeserializeOwned>(&self, job: Job, wrapper: &[OsString]) -> Result<Reply> {
        let request = Request {
            task: self.task.clone(),
            rows_file: self.rows_file.clone(),
            job,
        };
        let start = || {
            // Files, not pipes: nothing can fill up and block while we poll for a stop.
            let (mut input, output) = (
                tempfile::tempfile_in(self.folder)?,
                tempfile::tempfile_in(self.folder)?,
            );
            input.write_all(&serde_json::to_vec(&request)?)?;
            input.rewind()?;
            let mut command = process::wrapped(wrapper, std::env::current_exe()?);
            // pprof leaves a temporary file behind.
            command
                .arg(COMMAND)
                .env("TMPDIR", self.folder)
                .stdin(input)
                .stdout(output.try_clone()?);
            std::io::Result::<(_, File)>::Ok((
                process::tether(&mut command, Signal::SIGKILL).spawn()?,
                output,
            ))
        };
        let (mut child, mut output) = start().or_fail("cannot start a build process")?;
        let status = process::wait(&mut child, self.stop)?;
        let reply = output
            .rewind()
            .ok()
            .and_then(|()| serde_json::from_reader(std::io::BufReader::new(output)).ok());
        reply.unwrap_or_else(|| {
            Err(failure!("a build process ended without a result ({status}); it may have run out of memory or disk"))
        })
    }
}

/// The results of the jobs up to the first that failed.
pub struct Finished<T> {
    pub done: Vec<T>,
    pub error: Option<Error>,
}

impl<T> Finished<T> {
    pub fn into_result(self) -> Result<Vec<T>> {
        self.error.map_or(Ok(self.done), Err)
    }
}

/// Runs jobs on `workers` threads. A job is taken from `jobs` only when a thread is free for it.
pub fn in_parallel<J, T: Send>(
    workers: usize,
    jobs: impl Iterator<Item = Result<J>> + Send,
    run: impl Fn(J) -> Result<T> + Sync,
) -> Finished<T> {
    const POISONED: &str = "no thread panics";
    let (queue, results) = (Mutex::new(Some(jobs.enumerate())), Mutex::new(Vec::new()));
    let take = || queue.lock().expect(POISONED).as_mut()?.next();
    std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((number, job)) = take() {
                    let result = job.and_then(&run);
                    if result.is_err() {
                        *queue.lock().expect(POISONED) = None;
                    }
                    results.lock().expect(POISONED).push((number, result));
                }
            });
        }
    });
    let mut results = results.into_inner().expect(POISONED);
    results.sort_by_key(|(number, _)| *number);
    let mut error = None;
    let done = results
        .into_iter()
        .map_while(|(_, result)| result.map_err(|failed| error = Some(failed)).ok())
        .collect();
    Finished { done, error }
}
