//! Writes a folder of results all or nothing.
//!
//! Files are staged in a hidden subfolder. One rename marks them complete; only then do they
//! replace an earlier run's. Whoever next opens the folder finishes a move that a kill cut short.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::document::{Kind, Record, StoredJson};
use super::run::Run;
use crate::error::{Context, Result, bad_input};
use crate::{limits, text};

pub const RUN_FILE: &str = "run.json";
/// Where results go that were given no folder.
pub const DEFAULT_PARENT: &str = "reports";
const STAGING: &str = ".spgbench-staging";
const COMPLETE: &str = ".spgbench-complete";
/// In the complete subfolder: the earlier run's files that the new run does not replace.
const OUTDATED: &str = ".outdated";

/// A folder claimed for writing. Dropped without `commit`, it leaves nothing behind.
pub struct Output {
    path: PathBuf,
    created: bool,
    _lock: File,
}

impl Output {
    /// `names` are the files that may be written.
    pub fn claim(path: &Path, names: &[String], overwrite: bool) -> Result<Output> {
        let created = !path.exists();
        let unwritable = |cause: io::Error| {
            bad_input!(
                "cannot write to {}: {cause}; choose another --out",
                path.display()
            )
        };
        fs::create_dir_all(path).map_err(unwritable)?;
        let lock = File::open(path).map_err(unwritable)?;
        // Where a file system cannot lock a folder, as NFS may not, the run goes on without.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(bad_input!(
                "another run is writing to {}; choose another --out",
                path.display()
            ));
        }
        finish_move(path).map_err(unwritable)?;
        if !overwrite && let Some(name) = names.iter().find(|name| path.join(name).exists()) {
            return Err(bad_input!(
                "{} already holds {name}; pass --overwrite to replace it, or choose another --out",
                path.display()
            ));
        }
        ignore_missing(fs::remove_dir_all(path.join(STAGING)))
            .and_then(|()| fs::create_dir(path.join(STAGING)))
            .map_err(unwritable)?;
        Ok(Output {
            path: path.to_path_buf(),
            created,
            _lock: lock,
        })
    }

    /// A new folder under `reports/`, named after the time and `subject`.
    pub fn fresh(subject: &str) -> Result<Output> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        Output::new_folder(
            Path::new(DEFAULT_PARENT),
            &format!("{time}-{}", file_safe(subject)),
        )
    }

    /// For results that were cut short. If this folder holds an earlier result of this `kind`, they must not
    /// replace it, and go to a new folder beside it.
    pub fn sparing_earlier(self, kind: Kind) -> Result<Output> {
        if !self.path.join(kind.file()).exists() {
            return Ok(self);
        }
        // A path such as `.` has no name of its own.
        let path = match self.path.file_name() {
            Some(_) => self.path.clone(),
            None => self.path.canonicalize().or_unreadable(&self.path)?,
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Output::new_folder(
            path.parent().unwrap_or(&path),
            &format!("{name}-unfinished"),
        )
    }

    /// `stem`, or `stem-2` and so on if that is taken.
    fn new_folder(parent: &Path, stem: &str) -> Result<Output> {
        let unwritable = |cause| {
            bad_input!(
                "cannot write to {}/: {cause}; choose a folder with --out",
                parent.display()
            )
        };
        fs::create_dir_all(parent).map_err(unwritable)?;
        let mut path = parent.join(stem);
        for attempt in 2.. {
            match fs::create_dir(&path) {
                Ok(()) => break,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    path = parent.join(format!("{stem}-{attempt}"));
                }
                Err(error) => return Err(unwritable(error)),
            }
        }
        let mut output = Output::claim(&path, &[], false)?;
        output.created = true;
        Ok(output)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where a file waits until `commit`.
    pub fn staged(&self, name: &str) -> PathBuf {
        self.path.join(STAGING).join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.write_from(name, &mut content.as_ref())
    }

    pub fn write_from(&self, name: &str, content: &mut impl io::Read) -> Result<()> {
        let written =
            File::create(self.staged(name)).and_then(|mut file| io::copy(content, &mut file));
        written.or_fail(format_args!(
            "cannot write {}",
            self.path.join(name).display()
        ))?;
        Ok(())
    }

    /// Puts one file in its place now, whole or not at all, without waiting for `commit`.
    pub fn write_at_once(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.write(name, content)?;
        let path = self.path.join(name);
        fs::rename(self.staged(name), &path)
            .or_fail(format_args!("cannot write {}", path.display()))
    }

    pub fn unstage_all(&self) -> Result<()> {
        for name in self.staged_names() {
            fs::remove_file(self.staged(&name))
                .or_fail(format_args!("cannot write to {}", self.path.display()))?;
        }
        Ok(())
    }

    pub fn staged_names(&self) -> Vec<String> {
        let mut names = names_in(&self.path.join(STAGING)).unwrap_or_default();
        names.sort();
        names
    }

    /// Writes the record with a list of the staged files, and moves them all into place. The files
    /// of a record that it replaces go. Returns the folder.
    pub fn commit_record<R: Record>(self, record: &mut R) -> Result<PathBuf> {
        let staged = self.staged_names();
        let earlier = StoredJson::read(&self.path, R::KIND).and_then(|json| json.metadata());
        let mut outdated = earlier.map(|earlier| earlier.files).unwrap_or_default();
        outdated.retain(|name| !staged.contains(name));
        self.write(OUTDATED, outdated.join("\n"))?;
        record.metadata_mut().files = staged;
        let file = R::KIND.file();
        self.write(&file, to_json(record)?)?;
        let synced = File::open(self.staged(&file)).and_then(|file| file.sync_all());
        synced.or_fail(format_args!("cannot write to {}", self.path.display()))?;
        self.commit()
    }

    /// Moves the staged files into place. Returns the folder.
    pub fn commit(self) -> Result<PathBuf> {
        fs::rename(self.path.join(STAGING), self.path.join(COMPLETE))
            .and_then(|()| finish_move(&self.path))
            .or_fail(format_args!("cannot write to {}", self.path.display()))?;
        Ok(self.path.clone())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // After a commit there is nothing to remove, and a folder with files in it stays.
        let _ = fs::remove_dir_all(self.path.join(STAGING));
        if self.created {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect()
}

pub(super) fn finish_move(folder: &Path) -> io::Result<()> {
    let complete = folder.join(COMPLETE);
    let Ok(mut names) = names_in(&complete) else {
        return Ok(());
    };
    for name in fs::read_to_string(complete.join(OUTDATED))
        .unwrap_or_default()
        .lines()
        .filter(|name| is_plain_name(name))
    {
        ignore_missing(fs::remove_file(folder.join(name)))?;
    }
    // The record comes last, so that it never names a file that is missing.
    names.sort_by_key(|name| Kind::ALL.iter().any(|kind| kind.file() == *name));
    for name in names.iter().filter(|name| *name != OUTDATED) {
        ignore_missing(fs::rename(complete.join(name), folder.join(name)))?;
    }
    ignore_missing(fs::remove_dir_all(complete))
}

/// A name from a `run.json` must not lead out of its folder.
pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.contains('/') && !name.starts_with('.')
}

/// Text as a file name, or as part of one. Letters and digits of any script stay, with their accents.
pub fn file_safe(text: &str) -> String {
    const MOST_CHARACTERS: usize = 60;
    /// A file's name may have 255, and this leaves room for what is added to it.
    const MOST_BYTES: usize = 180;
    static UNSAFE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[^\p{L}\p{M}\p{N}._+-]").expect("a valid pattern"));
    let safe = UNSAFE.replace_all(text.trim_start_matches(['.', '-']), "_");
    let safe = &safe[..safe.floor_char_boundary(MOST_BYTES)];
    safe.chars().take(MOST_CHARACTERS).collect()
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value).or_fail("cannot write JSON")?;
    Ok(json + "\n")
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let json = text::read(path, limits::RUN_JSON_BYTES)?.content;
    serde_json::from_str(&json).or_unreadable(path)
}

/// Removes what a run wrote, as far as it can, and the folder unless it holds other files.
pub fn remove_run(folder: &Path) {
    let Ok(run) = Run::read(folder) else { return };
    let own = run
        .metadata
        .files
        .iter()
        .map(String::as_str)
        .filter(|name| is_plain_name(name));
    for name in own.chain([RUN_FILE]) {
        let _ = fs::remove_file(folder.join(name));
    }
    let _ = fs::remove_dir(folder);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(folder: &Path) -> Vec<String> {
        let mut names = names_in(folder).unwrap();
        names.sort();
        names
    }

    #[test]
    fn a_kill_before_the_rename_keeps_the_old_files_and_one_after_it_gives_the_new() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("report.md"), "old").unwrap();
        for (subfolder, expected) in [(STAGING, "old"), (COMPLETE, "new")] {
            fs::create_dir(folder.path().join(subfolder)).unwrap();
            fs::write(folder.path().join(subfolder).join("report.md"), "new").unwrap();
            drop(Output::claim(folder.path(), &[], true).unwrap());
            assert_eq!(
                fs::read_to_string(folder.path().join("report.md")).unwrap(),
                expected
            );
            assert_eq!(listing(folder.path()), ["report.md"]);
        }
    }

    #[test]
    fn a_folder_in_use_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let _first = Output::claim(folder.path(), &[], true).unwrap();
        assert!(
            Output::claim(folder.path(), &[], true)
                .err()
                .unwrap()
                .to_string()
                .starts_with("another run is writing")
        );
    }
}
