//! Temporary folders that the next run clears away if this one is killed.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::TempDir;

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
        let create = || {
            let mut builder = tempfile::Builder::new();
            builder
                .prefix(PREFIX)
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = builder.tempdir_in(&parent)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            File::create(folder.path().join(MARKER))?;
            Ok::<_, std::io::Error>(Scratch {
                folder,
                _lock: lock,
            })
        };
        create().or_fail(format_args!(
            "cannot make a temporary folder in {} (set TMPDIR)",
            parent.display()
        ))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn sweep(parent: &Path) {
    let us = nix::unistd::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry
                .metadata()
                .is_ok_and(|folder| folder.is_dir() && folder.uid() == us)
            && entry.path().join(MARKER).exists();
        if is_ours && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            // Whatever cannot go now is tried again by the next run.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
