//! A commit, and the patches on top of it.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::digest::sha256;
use crate::error::{Context, Result, bad_input};
use crate::record::HashedFile;
use crate::{limits, units};

/// The name of the patch that holds what is not committed.
pub(super) const WORKING_TREE: &str = "working tree";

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
            content: content.into(),
        });
        Ok(revision)
    }

    /// What was not committed, as a diff. Unlike a patch file, it exists nowhere else.
    pub fn working_tree_changes(&self) -> Option<&[u8]> {
        let patch = self.patches.last()?;
        Some(&*patch.content).filter(|_| patch.name == WORKING_TREE)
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
        let commit = self.commit.get(..10).unwrap_or(&self.commit);
        match self.patches.last() {
            Some(patch) => format!("{commit} with {}", patch.name),
            None => commit.into(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Patch {
    pub name: String,
    pub content: Arc<[u8]>,
}

impl Patch {
    fn hashed(&self) -> HashedFile {
        HashedFile {
            file: self.name.clone(),
            sha256: sha256(&self.content),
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
