//! A folder in the cache whose content could be made again, such as a blank cluster. Where the
//! cache cannot be read or written, the caller only loses time.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::cache::{self, Cache, CacheKind, CacheLabel, CacheLock};
use super::files;

const CONTENT: &str = "content";

pub struct CacheFolder {
    cache: Cache,
    kind: CacheKind,
    place: PathBuf,
}

impl CacheFolder {
    /// `key` holds all that the content depends on. `None` if there is no cache.
    pub fn of(kind: CacheKind, key: &str) -> Option<CacheFolder> {
        let cache = Cache::from_environment().ok()?;
        let place = cache.place(kind, key);
        Some(CacheFolder { cache, kind, place })
    }

    /// Hands the content to `read`, if it is there and whole.
    pub fn read<T>(&self, read: impl FnOnce(&Path) -> Option<T>) -> Option<T> {
        let _lock: CacheLock = cache::share(&self.place)?;
        let content = self.place.join(CONTENT);
        if CacheLabel::read(&self.place)?.bytes != Some(files::bytes_under(&content)) {
            return None;
        }
        cache::mark_used(&self.place);
        read(&content)
    }

    /// `fill` makes the content at the path that it is given. `subject` names it in a listing.
    pub fn write(&self, subject: &str, fill: impl FnOnce(&Path) -> io::Result<()>) {
        let mut label = CacheLabel {
            kind: self.kind,
            commit: String::new(),
            subject: subject.into(),
            repository: String::new(),
            bytes: None,
        };
        let write = || {
            fs::create_dir_all(&self.cache.folder)?;
            // With its label, a draft that a kill has left is removed like any old entry.
            let draft = tempfile::TempDir::with_prefix_in(self.kind.name(), &self.cache.folder)?;
            let _lock = cache::share(draft.path());
            label.write(draft.path())?;
            let content = draft.path().join(CONTENT);
            fill(&content)?;
            label.bytes = Some(files::bytes_under(&content));
            label.write(draft.path())?;
            // What is there is damaged, or another run has just made the same.
            let _ = cache::remove_unless_used(&self.place);
            fs::rename(draft.path(), &self.place)
        };
        if write().is_ok() {
            let _ = self.cache.shrink_to(self.cache.most_bytes);
        }
    }
}
