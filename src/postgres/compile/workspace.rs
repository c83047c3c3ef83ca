//! A checkout in the cache that keeps its objects, so that a further revision is an incremental
//! build. One run at a time has it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::cache::{self, CacheLabel, CacheLock};
use super::files;
use super::source_tree::{Checkout, SourceTree};
use super::stale::Staleness;
use crate::error::{Context, Result};
use crate::os::stop::Stop;

/// Exists while a build runs. Found later, its time says which files may be cut short.
const BUILDING: &str = "building";
/// No step of a build leaves its output half written for this long, nor does the kernel's cache.
const LONGEST_WRITE: Duration = Duration::from_secs(60);
/// Exists from a change that make may not follow until the next build that succeeds.
const DOUBTFUL: &str = "doubtful";
const CONFIGURED: &str = "build/.configured";
const UNUSABLE: &str = "cannot prepare the cache's workspace";

pub struct BuildWorkspace {
    pub folder: PathBuf,
    pub checkout: Checkout,
    log: CacheLock,
    _lock: CacheLock,
}

impl BuildWorkspace {
    pub fn take(
        folder: &Path,
        label: &CacheLabel,
        stop: Stop,
        progress: &dyn Fn(&str),
    ) -> Result<BuildWorkspace> {
        let lock = cache::own(folder, stop, progress)?;
        // Make and the compiler see the path with its links resolved.
        let folder = folder.canonicalize().or_fail(UNUSABLE)?;
        label.write(&folder).or_fail(UNUSABLE)?;
        let mut appending = File::options();
        let log = appending.create(true).append(true).open(folder.join("log"));
        let log = log.or_fail(UNUSABLE)?;
        // The compilers of a run that was killed may still be writing objects.
        let log = cache::wait_for(log, stop, progress)?;
        Ok(BuildWorkspace {
            checkout: Checkout {
                folder: folder.join("source"),
                index: folder.join("index"),
            },
            folder,
            log,
            _lock: lock,
        })
    }

    /// Commands write here, and so inherit its lock.
    pub fn log(&self) -> &File {
        &self.log.0
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Brings the checkout to `tree`, less the objects that `judge` finds stale.
    pub fn begin(
        &self,
        tree: &SourceTree,
        judge: impl Fn(&Checkout) -> Result<Staleness>,
    ) -> Result<()> {
        self.undo_interrupted_build().or_fail(UNUSABLE)?;
        self.make_folders().or_fail(UNUSABLE)?;
        File::create(self.path(BUILDING)).or_fail(UNUSABLE)?;
        self.log().set_len(0).or_fail(UNUSABLE)?;
        let staleness = if self.checkout.index.exists() {
            judge(&self.checkout)?
        } else {
            Staleness::Everything
        };
        self.remove_stale(staleness).or_fail(UNUSABLE)?;
        tree.check_out(&self.checkout)
    }

    /// After a build that ran to its end, well or badly.
    pub fn end(&self, succeeded: bool) -> Result<()> {
        if succeeded {
            files::remove(&self.path(DOUBTFUL)).or_fail(UNUSABLE)?;
        }
        files::remove(&self.path(BUILDING)).or_fail(UNUSABLE)
    }

    /// Whether a failure may be due to leftovers of other revisions.
    pub fn is_doubtful(&self) -> bool {
        self.path(DOUBTFUL).exists()
    }

    pub fn configure_once(&self, configure: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.path(CONFIGURED).exists() {
            configure()?;
            File::create(self.path(CONFIGURED)).or_fail(UNUSABLE)?;
        }
        Ok(())
    }

    /// A line for each compiled file: its name, a tab, and the compiler's arguments.
    pub fn journal(&self) -> String {
        let journal = fs::read(self.path("journal")).unwrap_or_default();
        String::from_utf8_lossy(&journal).into_owned()
    }

    fn make_folders(&self) -> io::Result<()> {
        for name in ["source", "build", "links"] {
            files::make_folder(&self.path(name))?;
        }
        Ok(())
    }

    /// Make would trust a file that was cut short, so what such a build wrote last must go.
    fn undo_interrupted_build(&self) -> io::Result<()> {
        let Ok(began) = self.path(BUILDING).metadata().and_then(|m| m.modified()) else {
            return Ok(());
        };
        File::create(self.path(DOUBTFUL))?;
        files::remove(&self.path("index.lock"))?;
        let written = ["source", "build"].map(|name| files::files_under(&self.path(name)));
        let mut by_time = Vec::new();
        for file in written.into_iter().flatten() {
            by_time.push((file.symlink_metadata()?.modified()?, file));
        }
        let ended = by_time.iter().map(|(time, _)| *time).fold(began, Ord::max);
        let doubtful_from = began.max(ended - LONGEST_WRITE);
        for (time, file) in by_time {
            if time >= doubtful_from {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }

    fn remove_stale(&self, staleness: Staleness) -> io::Result<()> {
        match staleness {
            Staleness::Nothing => Ok(()),
            Staleness::ObjectsUnder(folders) => {
                File::create(self.path(DOUBTFUL))?;
                for folder in folders {
                    remove_objects(&self.checkout.folder.join(folder))?;
                }
                Ok(())
            }
            Staleness::Everything => {
                // Without the index, a removal that is interrupted starts again.
                for name in ["index", "source", "build", "journal", DOUBTFUL] {
                    files::remove(&self.path(name))?;
                }
                self.make_folders()
            }
        }
    }
}

fn remove_objects(folder: &Path) -> io::Result<()> {
    files::files_under(folder)
        .filter(|file| files::has_extension(file, &["o", "a", "so", "Po"]))
        .try_for_each(fs::remove_file)
}
