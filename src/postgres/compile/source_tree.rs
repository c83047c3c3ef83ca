//! A revision's files after its patches, as a tree in a temporary git repository.
//!
//! That repository borrows the user's objects, but only for commands that write none: asked to
//! write an object that a lender already has, git updates the time of the lender's file.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::files;
use super::git::{git, paths_of, text_of};
use super::patch::Patcher;
use super::repository::Repository;
use super::revision::Revision;
use super::sparse::PendingFiles;
use super::tools::output_of;
use crate::error::{Context, Result};
use crate::os::scratch::Scratch;
use crate::units::short_commit;

pub struct SourceTree {
    /// Git's name for the content, whichever commit and patches led to it.
    pub id: String,
    /// Folders of objects, quoted for git.
    lenders: Vec<String>,
    revision: Revision,
    /// What `tracked_content` has read.
    tracked: RefCell<HashMap<String, Option<Vec<u8>>>>,
    scratch: Scratch,
}

/// A folder of files, and the git index that says what was last checked out there.
pub struct Checkout {
    pub folder: PathBuf,
    pub index: PathBuf,
}

/// A file that differs between a checkout and a tree.
pub struct ChangedFile {
    pub path: PathBuf,
    pub is_removed: bool,
}

struct Submodule {
    commit: String,
    path: String,
}

impl Submodule {
    /// From `MODE OBJECT STAGE<tab>PATH`, if the mode is that of a submodule.
    fn of(entry: &Path) -> Option<Submodule> {
        let rest = entry.to_str()?.strip_prefix("160000 ")?;
        let (commit, path) = rest.split_once(" 0\t")?;
        Some(Submodule {
            commit: commit.into(),
            path: path.into(),
        })
    }
}

impl SourceTree {
    pub fn of(repository: &Repository, revision: &Revision) -> Result<SourceTree> {
        let mut tree = SourceTree {
            id: revision.commit.clone(),
            lenders: Vec::new(),
            revision: revision.clone(),
            tracked: RefCell::default(),
            scratch: Scratch::new()?,
        };
        let unreadable = format!("cannot read commit {}", revision.commit);
        tree.read_commit(repository).or_fail(&unreadable)?;
        if !revision.patches.is_empty() {
            tree.apply_patches(&repository.subfolder, revision)?;
        }
        let mut write = tree.writing(&tree.own_checkout());
        tree.id = text_of(write.args(["write-tree", "--missing-ok"])).or_fail(&unreadable)?;
        Ok(tree)
    }

    fn read_commit(&mut self, repository: &Repository) -> Result<(), String> {
        let format = text_of(repository.git().args(["rev-parse", "--show-object-format"]))?;
        let mut init = self.git();
        init.args(["init", "--bare", "--template=", "--object-format", &format]);
        output_of(&mut init)?;
        let checkout = self.own_checkout();
        files::make_folder(&checkout.folder).map_err(|cause| cause.to_string())?;
        self.borrow_from(repository)?;
        output_of(self.reading(&checkout).args(["read-tree", &self.id]))?;
        self.read_submodules(repository)
    }

    fn borrow_from(&mut self, repository: &Repository) -> Result<(), String> {
        let objects = repository.git_path("objects")?.display().to_string();
        let escaped = objects.replace('\\', r"\\").replace('"', "\\\"");
        self.lenders.push(format!("\"{escaped}\""));
        Ok(())
    }

    /// Puts the files of each submodule that the user has checked out in place of its commit.
    fn read_submodules(&mut self, repository: &Repository) -> Result<(), String> {
        let checkout = self.own_checkout();
        // A submodule's files may hold further submodules.
        while let Some(Submodule { commit, path }) = self.next_submodule(repository)? {
            let nested = Repository::open(&repository.root.join(&path));
            self.borrow_from(&nested.map_err(|cause| cause.to_string())?)?;
            let remove = ["update-index", "--force-remove", "--", &path];
            output_of(self.reading(&checkout).args(remove))?;
            let read = ["read-tree", &format!("--prefix={path}/"), &commit];
            output_of(self.reading(&checkout).args(read))
                .map_err(|cause| format!("submodule {path}: {cause}"))?;
        }
        Ok(())
    }

    fn next_submodule(&self, repository: &Repository) -> Result<Option<Submodule>, String> {
        let mut list = self.reading(&self.own_checkout());
        let entries = paths_of(list.args(["ls-files", "-z", "--stage"]))?;
        let is_checked_out =
            |found: &Submodule| repository.root.join(&found.path).join(".git").exists();
        let mut submodules = entries.iter().filter_map(|entry| Submodule::of(entry));
        Ok(submodules.find(is_checked_out))
    }

    fn apply_patches(&self, subfolder: &Path, revision: &Revision) -> Result<()> {
        let checkout = self.own_checkout();
        let all = paths_of(self.reading(&checkout).args(["ls-files", "-z"]));
        let mut pending = PendingFiles::new(all.or_fail("cannot list the source")?);
        let mut checked_out = Vec::new();
        let mut check_out = |diff: &[u8]| {
            let named = pending.take_named_in(diff);
            let done = self.for_paths(self.reading(&checkout), "checkout-index", "--index", &named);
            checked_out.extend(named);
            done.or_fail("cannot check out the source")
        };
        let patcher = Patcher {
            git: &|| self.writing(&checkout),
            checkout: &checkout.folder,
            subfolder,
            spare_folder: self.scratch.path().join("patch"),
        };
        for patch in &revision.patches {
            let commit = short_commit(&revision.commit);
            let place = format!("{} does not apply to {commit}", patch.name);
            patcher
                .apply(&patch.content, &mut check_out)
                .map_err(|cause| cause.at(place))?;
        }
        // A file that is not there was removed by a patch only if it had been checked out.
        checked_out.retain(|path| checkout.folder.join(path).symlink_metadata().is_err());
        let add = ["add", "--ignore-removal", "--force", "."];
        output_of(self.writing(&checkout).args(add))
            .and_then(|_| {
                self.for_paths(
                    self.writing(&checkout),
                    "update-index",
                    "--force-remove",
                    &checked_out,
                )
            })
            .or_fail("cannot read the patched source")
    }

    /// Runs a command of `git` on any number of paths.
    fn for_paths(
        &self,
        mut git: Command,
        command: &str,
        option: &str,
        paths: &[PathBuf],
    ) -> Result<(), String> {
        let list = self.scratch.path().join("paths");
        let ended = paths
            .iter()
            .map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat());
        let input = std::fs::write(&list, ended.flatten().collect::<Vec<u8>>())
            .and_then(|()| std::fs::File::open(&list))
            .map_err(|cause| cause.to_string())?;
        output_of(git.args([command, option, "-z", "--stdin"]).stdin(input)).map(drop)
    }

    /// Git's name for a file's content, if the tree has the file.
    pub fn file_id(&self, path: &str) -> Option<String> {
        let name = format!("{}:{path}", self.id);
        let mut command = self.reading(&self.own_checkout());
        text_of(command.args(["rev-parse", "--verify", &name])).ok()
    }

    /// `None` if the tree has no such file.
    pub fn content(&self, path: &str) -> Option<Vec<u8>> {
        let mut command = self.reading(&self.own_checkout());
        output_of(command.args(["cat-file", "blob", &format!("{}:{path}", self.id)])).ok()
    }

    /// As `content`, for what goes into a run folder, which holds nothing of an untracked file.
    pub fn tracked_content(&self, path: &str) -> Option<Vec<u8>> {
        // Debug information may spell a path in several ways, so the content decides.
        let is_tracked = |content: &Vec<u8>| !self.revision.has_untracked_file_with(content);
        let read = || self.content(path).filter(is_tracked);
        let mut tracked = self.tracked.borrow_mut();
        tracked.entry(path.into()).or_insert_with(read).clone()
    }

    /// Whether an `#include` line in the tree names a file of this name.
    pub fn includes(&self, name: &str) -> bool {
        let mut grep = self.reading(&self.own_checkout());
        grep.args(["grep", "--quiet", "--fixed-strings"])
            .args(["-e", "include", "--and", "-e", name, &self.id]);
        output_of(&mut grep).is_ok()
    }

    pub fn changes_from(&self, checkout: &Checkout) -> Result<Vec<ChangedFile>> {
        let mut diff = self.reading(checkout);
        diff.args(["diff-index", "--cached", "-z", "--name-status", &self.id]);
        let words = paths_of(&mut diff).or_fail("cannot compare with the last build's source")?;
        let change = |[status, path]: &[PathBuf; 2]| ChangedFile {
            path: path.clone(),
            // Git says how the checkout differs from the tree.
            is_removed: status == Path::new("A"),
        };
        Ok(words.as_chunks().0.iter().map(change).collect())
    }

    /// Writes only the files that differ, which so get new times.
    pub fn check_out(&self, checkout: &Checkout) -> Result<()> {
        let mut read = self.reading(checkout);
        read.args(["read-tree", "--reset", "-u", &self.id]);
        output_of(&mut read).or_fail("cannot check out the source")?;
        Ok(())
    }

    fn own_checkout(&self) -> Checkout {
        Checkout {
            folder: self.scratch.path().join("files"),
            index: self.scratch.path().join("index"),
        }
    }

    /// The user's settings, such as line endings and filters, must not change what is compiled.
    fn git(&self) -> Command {
        let mut command = git(self.scratch.path());
        command
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", self.scratch.path().join("git"));
        command
    }

    fn writing(&self, checkout: &Checkout) -> Command {
        let mut command = self.git();
        command
            .current_dir(&checkout.folder)
            .env("GIT_WORK_TREE", &checkout.folder)
            .env("GIT_INDEX_FILE", &checkout.index);
        command
    }

    fn reading(&self, checkout: &Checkout) -> Command {
        let mut command = self.writing(checkout);
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.lenders.join(":"));
        command
    }
}
