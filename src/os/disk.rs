//! The folders that we work in: how much room they have, and naming the one that is full.

use std::fmt;
use std::path::{Path, PathBuf};

use nix::sys::statvfs::statvfs;

use crate::error::{Error, MachineFault};

/// A server removes a WAL segment that it could not finish, so a full disk may have this much free.
const TOO_LITTLE_SPACE: u64 = 20 << 20;

/// A folder that the user can move with an environment variable.
pub struct WorkFolder {
    pub variable: &'static str,
    pub path: PathBuf,
}

impl WorkFolder {
    pub fn temporary() -> WorkFolder {
        WorkFolder {
            variable: "TMPDIR",
            path: std::env::temp_dir(),
        }
    }

    /// In bytes. A folder that is yet to be made has the room of the one above it.
    pub fn free_space(&self) -> Option<u64> {
        let is_there = |folder: &&Path| folder.exists();
        let disk = statvfs(self.path.ancestors().find(is_there)?).ok()?;
        // Some file systems count no files at all, and some no blocks.
        if disk.files() > 0 && disk.files_available() == 0 {
            return Some(0);
        }
        Some(disk.blocks_available() * disk.fragment_size()).filter(|_| disk.blocks() > 0)
    }

    pub fn is_full(&self) -> bool {
        self.free_space()
            .is_some_and(|free| free < TOO_LITTLE_SPACE)
    }

    /// Adds this folder and the way out to an error that says only that some disk is full.
    pub fn name_if_full(&self, error: Error) -> Error {
        if error.machine_fault() != Some(MachineFault::FULL_DISK) {
            return error;
        }
        MachineFault::FullDisk { is_named: true }.error(format_args!(
            "{error}; {self} is full, or too small for this run; make room there, or set {} to \
             another folder",
            self.variable
        ))
    }
}

impl fmt::Display for WorkFolder {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.variable, self.path.display())
    }
}

/// What is left for the dynamic shared memory of this machine's servers.
pub fn free_shared_memory() -> Option<u64> {
    let disk = statvfs("/dev/shm").ok().filter(|disk| disk.blocks() > 0)?;
    Some(disk.blocks_available() * disk.fragment_size())
}
