//! The folder where compiled code, blank clusters and counts are kept between runs.
//!
//! Each thing in it is a folder with a label file, and is locked for as long as a run uses it.
//! Nothing without a label is ever removed.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::digest::sha256;
use super::files::{self, name_of};
use crate::error::{Context, Result, bad_input, failure};
use crate::os::stop::Stop;

const LABEL: &str = "spgbench-label.json";
const DEFAULT_BYTES: u64 = 5 << 30;

pub fn folder() -> Result<PathBuf> {
    let variable = |name| {
        let value = std::env::var_os(name).filter(|value| !value.is_empty());
        value.map(PathBuf::from)
    };
    let folder = variable("SPGBENCH_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("spgbench")))
        .or_else(|| Some(std::env::home_dir()?.join(".cache/spgbench")))
        .ok_or_else(|| bad_input!("there is no home folder for the cache; set SPGBENCH_CACHE"))?;
    std::path::absolute(&folder).or_unreadable(&folder)
}

/// The most recently used comes first.
pub fn list() -> Result<Vec<CacheEntry>> {
    Ok(Cache::from_environment()?.list())
}

/// Returns what was removed, which is all that no run is using.
pub fn clear() -> Result<Vec<CacheEntry>> {
    Cache::from_environment()?.clear()
}

#[derive(Debug, Clone, Serialize)]
pub struct CacheEntry {
    pub commit: String,
    pub subject: String,
    pub repository: String,
    pub kind: CacheKind,
    pub bytes: u64,
    /// In UTC, as in `2026-01-31T12:00:00Z`.
    pub last_used: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheKind {
    /// One compiled revision of PostgreSQL.
    Server,
    /// One compiled revision of an extension.
    Extension,
    /// A checkout with its objects, from which the next revision is compiled.
    Workspace,
    /// What a failed compile printed.
    Log,
    /// A cluster as `initdb` leaves it.
    Cluster,
    /// The calls and instructions of one build.
    Counts,
}

impl CacheKind {
    pub fn name(self) -> &'static str {
        match self {
            CacheKind::Server => "server",
            CacheKind::Extension => "extension",
            CacheKind::Workspace => "workspace",
            CacheKind::Log => "log",
            CacheKind::Cluster => "cluster",
            CacheKind::Counts => "counts",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct CacheLabel {
    pub kind: CacheKind,
    pub commit: String,
    pub subject: String,
    pub repository: String,
    /// Of a thing that never changes. It spares each listing a walk through its files.
    pub bytes: Option<u64>,
}

impl CacheLabel {
    pub fn read(folder: &Path) -> Option<CacheLabel> {
        serde_json::from_slice(&fs::read(folder.join(LABEL)).ok()?).ok()
    }

    /// The file's time is the time of last use.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(LABEL), serde_json::to_vec(self)?)
    }
}

#[derive(Debug, Clone)]
pub struct Cache {
    /// An absolute path.
    pub folder: PathBuf,
    pub most_bytes: u64,
}

struct Listed {
    folder: PathBuf,
    used: SystemTime,
    entry: CacheEntry,
}

impl Cache {
    pub fn from_environment() -> Result<Cache> {
        let most_bytes = match std::env::var("SPGBENCH_CACHE_SIZE") {
            Ok(text) if !text.is_empty() => parse_size(&text).ok_or_else(|| {
                bad_input!("SPGBENCH_CACHE_SIZE: {text:?} is not a size such as 500MB or 10GB")
            })?,
            _ => DEFAULT_BYTES,
        };
        Ok(Cache {
            folder: folder()?,
            most_bytes,
        })
    }

    pub(super) fn check_path(&self) -> Result<()> {
        if self.folder.to_string_lossy().contains(char::is_whitespace) {
            return Err(bad_input!(
                "the cache's path, {}, has a space, which PostgreSQL's makefiles cannot handle; \
                 set SPGBENCH_CACHE to another folder",
                self.folder.display()
            ));
        }
        Ok(())
    }

    pub fn list(&self) -> Vec<CacheEntry> {
        let listed = self.newest_first().into_iter();
        listed.map(|listed| listed.entry).collect()
    }

    pub fn clear(&self) -> Result<Vec<CacheEntry>> {
        self.shrink_to(0)
    }

    /// Removes the least recently used, and returns them.
    pub(super) fn shrink_to(&self, most_bytes: u64) -> Result<Vec<CacheEntry>> {
        let all = self.newest_first();
        let mut bytes: u64 = all.iter().map(|listed| listed.entry.bytes).sum();
        let mut removed = Vec::new();
        for Listed { folder, entry, .. } in all.into_iter().rev() {
            if bytes > most_bytes && remove_unless_used(&folder)? {
                bytes -= entry.bytes;
                removed.push(entry);
            }
        }
        Ok(removed)
    }

    /// The folder for a thing that is determined by `key`.
    pub(super) fn place(&self, kind: CacheKind, key: &str) -> PathBuf {
        let digest = sha256(key.as_bytes());
        self.folder.join(format!("{}-{digest:.24}", kind.name()))
    }

    fn newest_first(&self) -> Vec<Listed> {
        let children = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut all: Vec<Listed> = children.filter_map(|c| describe(c.path())).collect();
        all.sort_by_key(|listed| std::cmp::Reverse(listed.used));
        all
    }
}

fn describe(folder: PathBuf) -> Option<Listed> {
    let file = folder.join(LABEL);
    let label = CacheLabel::read(&folder)?;
    if folder.is_symlink() || !name_of(&folder).starts_with(label.kind.name()) {
        return None;
    }
    let used = file.metadata().ok()?.modified().ok()?;
    let entry = CacheEntry {
        commit: label.commit,
        subject: label.subject,
        repository: label.repository,
        kind: label.kind,
        bytes: label.bytes.unwrap_or_else(|| files::bytes_under(&folder)),
        last_used: format!("{:.0}", jiff::Timestamp::try_from(used).ok()?),
    };
    Some(Listed {
        folder,
        used,
        entry,
    })
}

pub(super) fn mark_used(folder: &Path) {
    // A cache that we may only read still serves.
    let _ = File::open(folder.join(LABEL)).and_then(|file| file.set_modified(SystemTime::now()));
}

/// A locked file or folder.
pub(super) struct CacheLock(pub File);

impl Drop for CacheLock {
    fn drop(&mut self) {
        // Closing is not enough while a child has the file, as a daemon such as sccache may.
        let _ = self.0.unlock();
    }
}

/// Keeps a folder from being removed, if it is there.
pub(super) fn share(folder: &Path) -> Option<CacheLock> {
    let lock = File::open(folder).ok()?;
    lock.lock_shared().ok()?;
    Some(CacheLock(lock)).filter(|lock| still_names(folder, lock))
}

/// Makes a folder if need be, and waits until no other run has it.
pub(super) fn own(folder: &Path, stop: Stop, progress: &dyn Fn(&str)) -> Result<CacheLock> {
    let unusable = format!("cannot use {} (set SPGBENCH_CACHE)", folder.display());
    loop {
        fs::create_dir_all(folder).or_fail(&unusable)?;
        let lock = match File::open(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
            opened => opened.or_fail(&unusable)?,
        };
        let lock = wait_for(lock, stop, progress)?;
        if still_names(folder, &lock) {
            return Ok(lock);
        }
    }
}

pub(super) fn wait_for(file: File, stop: Stop, progress: &dyn Fn(&str)) -> Result<CacheLock> {
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(CacheLock(file)),
            Err(TryLockError::WouldBlock) => progress("waiting for another run's compile"),
            Err(cause) => return Err(failure!("cannot lock the cache: {cause}")),
        }
        stop.check()?;
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Another run may remove a folder between our opening and our locking it.
fn still_names(folder: &Path, lock: &CacheLock) -> bool {
    match (folder.metadata(), lock.0.metadata()) {
        (Ok(named), Ok(locked)) => named.ino() == locked.ino(),
        _ => false,
    }
}

pub(super) fn remove_unless_used(folder: &Path) -> Result<bool> {
    let Ok(lock) = File::open(folder).map(CacheLock) else {
        return Ok(false);
    };
    if lock.0.try_lock().is_err() || !still_names(folder, &lock) {
        return Ok(false);
    }
    // Renamed first, so that no run can take what an interrupted removal leaves for whole. The
    // label goes last, so that the next removal finds those remains.
    let remains = folder.with_extension(lock.0.metadata().map_or(0, |m| m.ino()).to_string());
    let remove = || {
        fs::rename(folder, &remains)?;
        for child in fs::read_dir(&remains)? {
            let child = child?.path();
            if name_of(&child) != LABEL {
                files::remove(&child)?;
            }
        }
        fs::remove_dir_all(&remains)
    };
    remove().or_fail(format_args!("cannot remove {}", folder.display()))?;
    Ok(true)
}

/// Units count in 1024s, as PostgreSQL's do.
fn parse_size(text: &str) -> Option<u64> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_ascii_lowercase();
    let shift = match unit.trim_end_matches("ib").trim_end_matches('b') {
        "" => 0,
        "k" => 10,
        "m" => 20,
        "g" => 30,
        "t" => 40,
        _ => return None,
    };
    number.trim().parse::<u64>().ok()?.checked_mul(1 << shift)
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_the_usual_units() {
        assert_eq!(parse_size("0"), Some(0));
        assert_eq!(parse_size("500MB"), Some(500 << 20));
        assert_eq!(parse_size(" 2 GiB"), Some(2 << 30));
        assert_eq!(parse_size("10g"), Some(10 << 30));
        for bad in ["GB", "-1", "5 parsecs", "99999999999TB", "1é"] {
            assert_eq!(parse_size(bad), None, "{bad}");
        }
    }
}
