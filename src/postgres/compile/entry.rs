//! One compiled revision in the cache: the installed files, and the inputs of their links.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::cache::{self, CacheLabel, CacheLock};
use super::digest::code_digest;
use super::files::{self, files_under, name_of};
use super::links::{Layout, RecordedLink, Replay};
use super::tools;
use crate::error::{Context, Error, Result, failure};
use crate::os::stop::Stop;

const MANIFEST: &str = "manifest.json";
const INSTALLED: &str = "installed";
const INPUTS: &str = "inputs";
const UNWRITTEN: &str = "cannot write to the cache";

/// Paths in it are relative to the installation's root.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub compiler: String,
    pub flags: Option<String>,
    pub recipe: String,
    /// The server's program, or the extension's libraries.
    pub main_files: Vec<PathBuf>,
    /// The file that link `n` writes.
    pub linked: Vec<PathBuf>,
    pub fixed_layout: Option<String>,
    pub code_digest: u64,
    /// The size of the installed files and the inputs. It shows an entry that has lost any.
    pub bytes: u64,
}

/// A whole entry, which no run can remove while this lives.
pub struct HeldEntry {
    pub manifest: Manifest,
    /// Whether this run has compiled it.
    pub is_new: bool,
    folder: PathBuf,
    _lock: CacheLock,
}

impl HeldEntry {
    pub fn open(folder: &Path) -> Option<HeldEntry> {
        let lock = cache::share(folder)?;
        let manifest = fs::read(folder.join(MANIFEST)).ok()?;
        let manifest: Manifest = serde_json::from_slice(&manifest).ok()?;
        if manifest.bytes != content_bytes(folder) {
            return None;
        }
        cache::mark_used(folder);
        Some(HeldEntry {
            manifest,
            is_new: false,
            folder: folder.into(),
            _lock: lock,
        })
    }

    pub fn installed(&self) -> PathBuf {
        self.folder.join(INSTALLED)
    }

    /// Links these `files` of the manifest's again, in the installation at `root`.
    pub fn relink(
        &self,
        lld: &Path,
        layout: Layout,
        files: &[PathBuf],
        root: &Path,
        stop: Stop,
    ) -> Result<()> {
        let linked = self.manifest.linked.iter().enumerate();
        for (number, file) in linked.filter(|(_, file)| files.contains(file)) {
            let replay = Replay {
                lld,
                inputs: &self.folder.join(INPUTS),
                arguments: &arguments_file(number),
            };
            replace(root, file, |fresh| replay.run(Some(layout), fresh, stop))?;
        }
        Ok(())
    }

    /// Undoes `relink`.
    pub fn restore(&self, files: &[PathBuf], root: &Path) -> Result<()> {
        for file in files {
            let original = self.installed().join(file);
            let copy =
                |fresh: &Path| files::copy(&original, fresh).or_fail("cannot copy to TMPDIR");
            replace(root, file, copy)?;
        }
        Ok(())
    }
}

/// If `make` fails or is stopped, the old file stays.
fn replace(root: &Path, file: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (fresh, old) = (root.join("relinked"), root.join(file));
    make(&fresh)?;
    // Renaming over a file would make ext4 write the new one to disk.
    files::open_to_all(&fresh)
        .and_then(|()| files::remove(&old))
        .and_then(|()| fs::rename(&fresh, &old))
        .or_fail(format_args!("cannot replace {}", name_of(file)))
}

/// An entry in the making. It takes its place in the cache in one step.
pub struct DraftEntry {
    pub manifest: Manifest,
    folder: PathBuf,
}

impl DraftEntry {
    /// Copies `installed`, which are files under `root`.
    pub fn new(folder: PathBuf, root: &Path, installed: &[PathBuf]) -> Result<DraftEntry> {
        files::make_empty(&folder).or_fail(UNWRITTEN)?;
        let mut digest = Xxh3::new();
        for file in installed {
            let copy = files::moved(file, root, &folder.join(INSTALLED));
            files::copy(file, &copy).or_fail(UNWRITTEN)?;
            // An extension's SQL is code too.
            let of_text = || xxh3_64(&fs::read(file).unwrap_or_default());
            digest.update(name_of(file).as_bytes());
            digest.update(&code_digest(file).unwrap_or_else(of_text).to_le_bytes());
        }
        let manifest = Manifest {
            code_digest: digest.digest(),
            ..Manifest::default()
        };
        Ok(DraftEntry { manifest, folder })
    }

    /// Keeps what linking again takes, or notes why that cannot be done.
    pub fn keep_links(&mut self, records: &Path, lld: Option<&Path>, stop: Stop) -> Result<()> {
        match self.unpack_links(records, lld, stop) {
            Ok(linked) => self.manifest.linked = linked,
            Err(Unlinkable::Always(why)) => self.manifest.fixed_layout = Some(why),
            Err(Unlinkable::ThisTime(error)) => return Err(error),
        }
        Ok(())
    }

    fn unpack_links(
        &self,
        records: &Path,
        lld: Option<&Path>,
        stop: Stop,
    ) -> Result<Vec<PathBuf>, Unlinkable> {
        if self.manifest.main_files.is_empty() {
            return Err(Unlinkable::Always("it installs no library".into()));
        }
        let lld = lld.ok_or_else(|| Unlinkable::Always(tools::missing("ld.lld").to_string()))?;
        let records = RecordedLink::all_in(records);
        let root = self.folder.join(INSTALLED);
        let mut linked = Vec::new();
        for file in files_under(&root) {
            let relative = files::moved(&file, &root, Path::new(""));
            let name = name_of(&file);
            let Some(record) = RecordedLink::of(&file, &records) else {
                if self.manifest.main_files.contains(&relative) {
                    return Err(Unlinkable::Always(format!(
                        "{name} was linked with -flto, or by a compiler that the build names by \
                         its path"
                    )));
                }
                continue;
            };
            let replay = Replay {
                lld,
                inputs: &self.folder.join(INPUTS),
                arguments: &arguments_file(linked.len()),
            };
            if !record.unpack(&replay, stop).map_err(Unlinkable::ThisTime)? {
                let why = format!("linking the objects of {name} again gives other code");
                return Err(Unlinkable::Always(why));
            }
            linked.push(relative);
        }
        Ok(linked)
    }

    pub fn publish(mut self, place: &Path, mut label: CacheLabel) -> Result<HeldEntry> {
        self.manifest.bytes = content_bytes(&self.folder);
        let manifest = serde_json::to_vec(&self.manifest).or_fail(UNWRITTEN)?;
        fs::write(self.folder.join(MANIFEST), manifest).or_fail(UNWRITTEN)?;
        label.bytes = Some(self.manifest.bytes);
        label.write(&self.folder).or_fail(UNWRITTEN)?;
        let _held = cache::share(&self.folder);
        // What is there is damaged, or another run has just compiled the same.
        cache::remove_unless_used(place)?;
        let renamed = fs::rename(&self.folder, place);
        let held = HeldEntry::open(place).map(|held| HeldEntry {
            is_new: true,
            ..held
        });
        held.ok_or_else(|| match renamed {
            Ok(()) => failure!("{UNWRITTEN}: {} is not whole", place.display()),
            Err(cause) => failure!("{UNWRITTEN}: {}: {cause}", place.display()),
        })
    }
}

/// Only a lasting reason may be stored with the entry.
enum Unlinkable {
    Always(String),
    ThisTime(Error),
}

fn arguments_file(number: usize) -> String {
    format!("link-{number}.txt")
}

fn content_bytes(folder: &Path) -> u64 {
    files::bytes_under(&folder.join(INSTALLED)) + files::bytes_under(&folder.join(INPUTS))
}
