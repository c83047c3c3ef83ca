//! The user's git repository, which we only read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use super::digest::sha256;
use super::files::{self, has_extension, name_of};
use super::git::{git, path_of, paths_of, text_of};
use super::revision::{Patch, Revision, UntrackedFile, WorkingTree};
use super::tools;
use crate::error::{Context, Result, bad_input};
use crate::os::scratch::Scratch;
use crate::record::Kind;
use crate::record::folder::RUN_FILE;
use crate::{limits, units};

const COMPILED: [&str; 6] = ["o", "lo", "a", "so", "bc", "Po"];
const SERVER_MAIN: &str = "src/backend/main/main.c";
const UNREAD: &str = "cannot read the working tree";

#[derive(Debug, Clone, Serialize)]
pub struct Repository {
    pub(super) root: PathBuf,
    /// Where an extension is compiled, relative to the root.
    pub(super) subfolder: PathBuf,
    is_postgres: bool,
}

impl Repository {
    /// Takes any folder inside a checkout.
    pub fn open(folder: &Path) -> Result<Repository> {
        tools::require("git")?;
        let folder = folder.canonicalize().or_unreadable(folder)?;
        let root = path_of(git(&folder).args(["rev-parse", "--show-toplevel"]));
        let root = root.map_err(|cause| {
            bad_input!(
                "{} is not in a git checkout ({cause}); name one with --repo",
                folder.display()
            )
        })?;
        let is_postgres = root.join(SERVER_MAIN).is_file();
        let project = if is_postgres {
            &root
        } else {
            extension_folder(&root, &folder)
        };
        Ok(Repository {
            subfolder: files::moved(project, &root, Path::new("")),
            is_postgres,
            root,
        })
    }

    /// If not, it holds an extension.
    pub fn is_postgres(&self) -> bool {
        self.is_postgres
    }

    /// Whether the folder lies in PostgreSQL's source. It does not ask git.
    pub fn is_within_postgres(folder: &Path) -> bool {
        let folder = folder.canonicalize().unwrap_or_default();
        folder.ancestors().any(|up| up.join(SERVER_MAIN).is_file())
    }

    /// Whether a file of the working tree is not as in this commit. One outside it has not changed.
    pub fn has_changed_since(&self, commit: &str, file: &Path) -> bool {
        let file = file.canonicalize().unwrap_or_default();
        let Ok(inside) = file.strip_prefix(&self.root) else {
            return false;
        };
        let object = format!("{commit}:{}", inside.display());
        let stored = text_of(
            self.git()
                .args(["rev-parse", "--verify", "--quiet", &object]),
        );
        stored
            != text_of(
                self.git()
                    .args(["hash-object", "--no-filters", "--"])
                    .arg(inside),
            )
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.git_path("shallow").is_ok_and(|file| file.exists())
    }

    pub fn commit(&self, reference: &str) -> Result<Revision> {
        let resolve = |name: &str| {
            let verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", name];
            text_of(self.git().args(verify)).ok()
        };
        // Two steps, since `:/text` would take a suffix as part of the text.
        let commit = resolve(reference)
            .filter(|object| object.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .and_then(|object| resolve(&format!("{object}^{{commit}}")));
        let listed = match commit {
            Some(commit) => self.list(&["--max-count=1", &commit])?.pop(),
            None => None,
        };
        listed.ok_or_else(|| {
            let root = self.root.display();
            let error = bad_input!("{root} has no commit, branch or tag called {reference:?}");
            if self.is_shallow() {
                return error
                    .then("it is a shallow clone, which `git fetch --unshallow` completes");
            }
            error
        })
    }

    /// `from`, then each commit after it on the way to `to`, where a merge is one step.
    pub fn range(&self, from: &str, to: &str) -> Result<Vec<Revision>> {
        let (first, last) = (self.commit(from)?, self.commit(to)?);
        if !self.is_ancestor(&first, &last) {
            let error = bad_input!("{from:?} is not an ancestor of {to:?}");
            let fork = text_of(self.git().args(["merge-base", &first.commit, &last.commit]));
            return Err(match fork {
                Ok(fork) if fork != last.commit => {
                    let fork = units::short_commit(&fork);
                    error.then(&format!("start where they part, as in {fork}..{to}"))
                }
                _ => error,
            });
        }
        let span = format!("{}..{}", first.commit, last.commit);
        let mut steps = self.list(&["--first-parent", "--reverse", &span])?;
        // If `from` is on a merged branch, the commits before that merge do not come after it.
        let before = steps.partition_point(|step| !self.is_ancestor(&first, step));
        steps.splice(..before, [first]);
        Ok(steps)
    }

    /// HEAD with one patch: what is staged, unstaged, or untracked and not ignored, as of now.
    pub fn working_tree(&self) -> Result<Revision> {
        let mut revision = self.commit("HEAD")?;
        let scratch = Scratch::new()?;
        let untracked = self.untracked().or_fail(UNREAD)?;
        self.refuse_if_large(&untracked)?;
        let changes_with = |untracked: &[PathBuf]| {
            self.changes_since(&revision.commit, untracked, scratch.path())
                .or_fail(UNREAD)
        };
        let changes = changes_with(&untracked)?;
        if changes.is_empty() {
            return Ok(revision);
        }
        let mut tree = WorkingTree {
            tracked_changes: changes_with(&[])?,
            untracked: Vec::new(),
        };
        for path in untracked {
            let sha256 = self.hash_untracked(&path).or_unreadable(&path)?;
            tree.untracked.push(UntrackedFile { path, sha256 });
        }
        revision.patches.push(Patch::of_working_tree(changes, tree));
        Ok(revision)
    }

    /// As for git, a link's content is the name that it points at.
    fn hash_untracked(&self, path: &Path) -> std::io::Result<String> {
        let file = self.root.join(path);
        Ok(match file.read_link() {
            Ok(target) => sha256(target.as_os_str().as_bytes()),
            Err(_) => sha256(&fs::read(file)?),
        })
    }

    fn refuse_if_large(&self, untracked: &[PathBuf]) -> Result<()> {
        let size = |path: &&PathBuf| {
            self.root
                .join(path)
                .symlink_metadata()
                .map_or(0, |m| m.len())
        };
        let total: u64 = untracked.iter().map(|path| size(&path)).sum();
        match untracked.iter().max_by_key(size) {
            Some(largest) if total > limits::PATCH_BYTES => Err(bad_input!(
                "the working tree's untracked files hold {}, and the limit is {}; list those that \
                 are not source in .git/info/exclude, beginning with {}",
                units::bytes(total),
                units::bytes(limits::PATCH_BYTES),
                largest.display()
            )),
            _ => Ok(()),
        }
    }

    /// A filter such as LFS's would run on every changed file, and write into the repository.
    fn git_without_filters(&self) -> Command {
        let listing = ["config", "--name-only", "--get-regexp", r"^filter\."];
        let keys = text_of(self.git().args(listing)).unwrap_or_default();
        let mut command = self.git();
        for key in keys.lines() {
            // An empty value is no command, and as `required` it is false.
            command.args(["-c", &format!("{key}=")]);
        }
        command
    }

    /// Works on a copy of the index, in which untracked files are marked as to be added.
    fn changes_since(
        &self,
        commit: &str,
        untracked: &[PathBuf],
        scratch: &Path,
    ) -> Result<Vec<u8>, String> {
        let (index, list) = (scratch.join("index"), scratch.join("untracked"));
        files::copy(&self.git_path("index")?, &index).map_err(|cause| cause.to_string())?;
        self.unmark_hidden_files(&index, &list)?;
        if !untracked.is_empty() {
            write_list(&list, untracked)?;
            let mut add = self.git_without_filters();
            add.env("GIT_INDEX_FILE", &index)
                .env("GIT_OBJECT_DIRECTORY", scratch)
                .args(["add", "--intent-to-add", "--pathspec-file-nul"])
                .arg("--pathspec-from-file")
                .arg(&list);
            tools::output_of(&mut add)?;
        }
        let mut diff = self.git_without_filters();
        diff.env("GIT_INDEX_FILE", &index)
            .args(["diff-index", "--patch", "--binary"])
            .args(["--ignore-submodules=dirty", commit, "--"]);
        tools::output_of(&mut diff)
    }

    /// Git does not look at files that are marked `assume-unchanged` or `skip-worktree`. Those that
    /// a sparse checkout lacks keep their mark.
    fn unmark_hidden_files(&self, index: &Path, list: &Path) -> Result<(), String> {
        let mut hidden = Vec::new();
        for line in paths_of(self.git().args(["ls-files", "-z", "-v"]))? {
            if let [tag, b' ', name @ ..] = line.as_os_str().as_bytes()
                && (*tag == b'S' || tag.is_ascii_lowercase())
            {
                hidden.push(PathBuf::from(OsStr::from_bytes(name)));
            }
        }
        hidden.retain(|path| self.root.join(path).exists());
        if hidden.is_empty() {
            return Ok(());
        }
        write_list(list, &hidden)?;
        for unmark in ["--no-assume-unchanged", "--no-skip-worktree"] {
            let mut update = self.git_without_filters();
            update
                .env("GIT_INDEX_FILE", index)
                .args(["update-index", unmark, "-z", "--stdin"])
                .stdin(File::open(list).map_err(|cause| cause.to_string())?);
            tools::output_of(&mut update)?;
        }
        Ok(())
    }

    /// Leaves out nested repositories, our own reports, which would differ in every run, and what
    /// the user has compiled, which make would take in place of the source.
    fn untracked(&self) -> Result<Vec<PathBuf>, String> {
        let others = ["ls-files", "-z", "--others", "--exclude-standard"];
        let mut paths = paths_of(self.git().args(others))?;
        let journals = Kind::ALL.map(Kind::journal_file);
        let runs: Vec<PathBuf> = paths
            .iter()
            .filter(|path| name_of(path) == RUN_FILE || journals.contains(&name_of(path).into()))
            .filter_map(|path| path.parent().map(Path::to_path_buf))
            .filter(|folder| !self.subfolder.starts_with(folder))
            .collect();
        paths.retain(|path| {
            let is_repository = path.as_os_str().as_bytes().ends_with(b"/");
            let is_report = path.iter().any(|part| part == "reports")
                || runs.iter().any(|run| path.starts_with(run));
            !is_repository && !is_report && !has_extension(path, &COMPILED)
        });
        Ok(paths)
    }

    fn is_ancestor(&self, earlier: &Revision, later: &Revision) -> bool {
        let question = [
            "merge-base",
            "--is-ancestor",
            &earlier.commit,
            &later.commit,
        ];
        tools::output_of(self.git().args(question)).is_ok()
    }

    fn list(&self, selection: &[&str]) -> Result<Vec<Revision>> {
        let mut command = self.git();
        command.args([
            "rev-list",
            "--oneline",
            "--no-abbrev-commit",
            "--encoding=UTF-8",
        ]);
        let listing = text_of(command.args(selection).arg("--")).or_fail("cannot list commits")?;
        let revision = |line: &str| {
            let (commit, subject) = line.split_once(' ').unwrap_or((line, ""));
            Revision {
                commit: commit.into(),
                subject: subject.into(),
                patches: Vec::new(),
            }
        };
        Ok(listing.lines().map(revision).collect())
    }

    /// The folder that is compiled.
    pub(super) fn project(&self) -> PathBuf {
        files::moved(&self.subfolder, Path::new(""), &self.root)
    }

    pub(super) fn git(&self) -> Command {
        git(&self.root)
    }

    pub(super) fn git_path(&self, name: &str) -> Result<PathBuf, String> {
        let path = path_of(self.git().args(["rev-parse", "--git-path", name]))?;
        Ok(self.root.join(path))
    }
}

/// As git reads it under `-z`.
fn write_list(file: &Path, paths: &[PathBuf]) -> Result<(), String> {
    let names: Vec<&[u8]> = paths.iter().map(|p| p.as_os_str().as_bytes()).collect();
    fs::write(file, names.join(&0)).map_err(|cause| cause.to_string())
}

/// The nearest folder, from `start` up, whose Makefile uses PGXS or that holds a control file.
fn extension_folder<'a>(root: &Path, start: &'a Path) -> &'a Path {
    let marks_an_extension = |file: PathBuf| match name_of(&file) {
        "Makefile" | "GNUmakefile" => fs::read_to_string(&file).is_ok_and(|t| t.contains("--pgxs")),
        name => name.ends_with(".control"),
    };
    let holds_an_extension = |folder: &&Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).any(marks_an_extension)
    };
    let mut folders = start.ancestors().take_while(|up| up.starts_with(root));
    folders.find(holds_an_extension).unwrap_or(start)
}
