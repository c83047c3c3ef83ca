//! Temporary folders that the next run clears away if this one is killed.

use std::fs::{self, DirEntry, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

use super::disk::WorkFolder;
use crate::error::{Context, Result};

const PREFIX: &str = "spgbench-";
/// Written once the folder is locked: a folder that has it and no lock has lost its run.
const MARKER: &str = ".scratch";

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Scratch> {
        let parent = std::env::temp_dir();
        sweep(&parent);
        let created = Scratch::create_in(&parent).or_fail(format_args!(
            "cannot make a temporary folder in {} (set TMPDIR)",
            parent.display()
        ));
        created.map_err(|error| WorkFolder::temporary().name_if_full(error))
    }

    fn create_in(parent: &Path) -> std::io::Result<Scratch> {
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        File::create(folder.path().join(MARKER))?;
        Ok(Scratch {
            folder,
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn sweep(parent: &Path) {
    let Ok(entries) = fs::read_dir(parent) else {
        return;
    };
    for entry in entries.flatten().filter(is_ours) {
        let has_lost_its_run = File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok());
        if has_lost_its_run {
            // Whatever cannot go now is tried again by the next run.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_ours(entry: &DirEntry) -> bool {
    let us = nix::unistd::geteuid().as_raw();
    entry.file_name().to_string_lossy().starts_with(PREFIX)
        && entry
            .metadata()
            .is_ok_and(|folder| folder.is_dir() && folder.uid() == us)
        && entry.path().join(MARKER).exists()
}
