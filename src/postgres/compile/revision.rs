//! A commit, and the patches on top of it.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::digest::sha256;
use super::patch_file::plain_text;
use crate::error::{Context, Result, bad_input};
use crate::record::HashedFile;
use crate::text::printable;
use crate::{limits, units};

/// The name of the patch that holds what is not committed.
const WORKING_TREE: &str = "working tree";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Revision {
    pub commit: String,
    pub subject: String,
    pub(super) patches: Vec<Patch>,
}

impl Revision {
    /// The file is read now, and applied when the revision is compiled.
    pub fn with_patch(&self, file: &Path) -> Result<Revision> {
        let mut content = Vec::new();
        File::open(file)
            .and_then(|open| open.take(limits::PATCH_BYTES + 1).read_to_end(&mut content))
            .or_unreadable(file)?;
        if content.len() as u64 > limits::PATCH_BYTES {
            let most = units::bytes(limits::PATCH_BYTES);
            return Err(bad_input!("{}: a patch may hold {most}", file.display()));
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut revision = self.clone();
        revision.patches.push(Patch {
            name: name.into_owned(),
            sha256: sha256(&content),
            content: plain_text(content)
                .map_err(|error| error.at(file.display()))?
                .into(),
            working_tree: None,
        });
        Ok(revision)
    }

    /// What was not committed, for the run folder. Unlike a patch file, it exists nowhere else.
    pub fn working_tree_changes(&self) -> Option<Vec<u8>> {
        Some(self.patches.last()?.working_tree.as_ref()?.as_patch())
    }

    pub(super) fn has_untracked_file_with(&self, content: &[u8]) -> bool {
        let hash = sha256(content);
        let trees = self.patches.iter().flat_map(|patch| &patch.working_tree);
        let mut untracked = trees.flat_map(|tree| &tree.untracked);
        untracked.any(|file| file.sha256 == hash)
    }

    pub fn hashed_patches(&self) -> Vec<HashedFile> {
        self.patches.iter().map(Patch::hashed).collect()
    }

    pub(super) fn subject_with_patches(&self) -> String {
        let patches = self
            .patches
            .iter()
            .map(|patch| format!(" + {}", patch.name));
        format!("{}{}", self.subject, patches.collect::<String>())
    }

    /// For messages: `1a2b3c4d5e with fix.patch`.
    pub(super) fn short_name(&self) -> String {
        let commit = units::short_commit(&self.commit);
        match self.patches.last() {
            Some(patch) => format!("{commit} with {}", patch.name),
            None => commit,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Patch {
    pub name: String,
    pub content: Arc<[u8]>,
    /// The hash of its file as the user has it, which may be packed.
    sha256: String,
    working_tree: Option<Arc<WorkingTree>>,
}

/// What may be passed on of a working tree. An untracked file can hold anything, such as a
/// password or a dump, so only its name and its hash are here.
#[derive(PartialEq)]
pub struct WorkingTree {
    pub tracked_changes: Vec<u8>,
    pub untracked: Vec<UntrackedFile>,
}

#[derive(PartialEq)]
pub struct UntrackedFile {
    pub path: PathBuf,
    pub sha256: String,
}

impl WorkingTree {
    /// Git and patch pass over the text before a diff.
    fn as_patch(&self) -> Vec<u8> {
        let mut heading = String::new();
        if !self.untracked.is_empty() {
            heading += "This patch leaves out the untracked files. Their SHA-256 and names:\n";
            for UntrackedFile { path, sha256 } in &self.untracked {
                heading += &format!("{sha256}  {}\n", printable(&path.to_string_lossy()));
            }
            heading += "\n";
        }
        [heading.as_bytes(), &self.tracked_changes].concat()
    }
}

impl Patch {
    /// `changes` is the diff of all files, the untracked ones too.
    pub fn of_working_tree(changes: Vec<u8>, working_tree: WorkingTree) -> Patch {
        Patch {
            name: WORKING_TREE.into(),
            sha256: sha256(&changes),
            content: changes.into(),
            working_tree: Some(working_tree.into()),
        }
    }

    fn hashed(&self) -> HashedFile {
        HashedFile {
            file: self.name.clone(),
            sha256: self.sha256.clone(),
        }
    }
}

impl fmt::Debug for Patch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.hashed().fmt(formatter)
    }
}

impl Serialize for Patch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.hashed().serialize(serializer)
    }
}
