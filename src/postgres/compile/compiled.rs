//! A private installation of one compiled revision.

use std::path::{Path, PathBuf};

use super::entry::HeldEntry;
use super::files::{self, name_of};
use super::links::Layout;
use super::patch_subject::patch_subject;
use super::revision::Revision;
use super::server_copy::PgConfig;
use super::source_tree::SourceTree;
use super::tools;
use crate::error::{Context, Result, bad_input, failure};
use crate::os::scratch::Scratch;
use crate::os::stop::Stop;
use crate::postgres::cluster::Installation;
use crate::record::Source;

/// The installation is removed on drop. Until then its entry stays in the cache.
pub struct Compiled {
    installation: Installation,
    revision: Revision,
    tree: SourceTree,
    entry: HeldEntry,
    /// The files that each layout links again, from the root.
    relinked: Vec<PathBuf>,
    lld: Option<PathBuf>,
    root: PathBuf,
    _scratch: Scratch,
}

impl Compiled {
    /// `server` is given for an extension.
    pub(super) fn install(
        entry: HeldEntry,
        revision: &Revision,
        tree: SourceTree,
        server: Option<&PgConfig>,
        lld: Option<PathBuf>,
    ) -> Result<Compiled> {
        let scratch = Scratch::new()?;
        let copy = || {
            let root = scratch.path().canonicalize()?.join("server");
            files::make_passable(scratch.path())?;
            files::copy(&entry.installed(), &root)?;
            Ok::<_, std::io::Error>(root)
        };
        let root = copy().or_fail("cannot copy the compiled files to TMPDIR")?;
        let mut bindir = root.join("bin");
        if let Some(server) = server {
            server.copy_for_running(&root)?;
            bindir = server.path_in(&root, "BINDIR");
        }
        Ok(Compiled {
            installation: Installation::find(&bindir)
                .or_fail("the compiled server does not run")?,
            revision: revision.clone(),
            tree,
            relinked: entry.manifest.linked.clone(),
            entry,
            lld,
            root,
            _scratch: scratch,
        })
    }

    pub fn installation(&self) -> &Installation {
        &self.installation
    }

    pub(super) fn was_cached(&self) -> bool {
        !self.entry.is_new
    }

    /// A file of the source by its path from the root, unless it is untracked.
    pub fn source_file(&self, path: &str) -> Option<Vec<u8>> {
        self.tree.tracked_content(path)
    }

    /// From now on, layouts leave out the modules that are not among the files which a backend has
    /// `mapped`.
    pub fn relink_only(&mut self, mapped: &[PathBuf]) {
        let main_files = &self.entry.manifest.main_files;
        let is_run =
            |file: &PathBuf| main_files.contains(file) || mapped.contains(&self.root.join(file));
        self.relinked.retain(is_run);
    }

    /// Why it cannot be linked again, if so.
    pub fn fixed_layout(&self) -> Option<&str> {
        self.entry.manifest.fixed_layout.as_deref()
    }

    /// Replaces the program and its modules, or the extension's libraries, by ones in this layout.
    /// The server must be stopped.
    pub fn relink(&mut self, layout: Layout, stop: Stop) -> Result<()> {
        if let Some(why) = self.fixed_layout() {
            let name = self.revision.short_name();
            return Err(bad_input!("{name} cannot be linked again: {why}"));
        }
        let lld = self.lld.as_ref().ok_or_else(|| tools::missing("ld.lld"))?;
        self.entry
            .relink(lld, layout, &self.relinked, &self.root, stop)
    }

    /// Goes back to the layout that the build gave. The server must be stopped.
    pub fn restore_layout(&mut self) -> Result<()> {
        self.entry.restore(&self.relinked, &self.root)
    }

    /// The folder that holds the installation.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its `layouts` and `first_seed` are the caller's to fill in.
    pub fn source(&self) -> Source {
        let manifest = &self.entry.manifest;
        Source {
            commit: Some(self.revision.commit.clone()),
            subject: Some(self.revision.subject.clone()),
            patches: self.revision.hashed_patches(),
            patch_subject: (self.revision.patches.last()).and_then(|it| patch_subject(&it.content)),
            layouts: 1,
            compiler: Some(manifest.compiler.clone()),
            flags: manifest.flags.clone(),
            recipe: Some(manifest.recipe.clone()),
            linker: self
                .lld
                .as_deref()
                .and_then(tools::lld_version)
                .map(|v| format!("lld {v}")),
            first_seed: None,
        }
    }

    /// Equal for identical code, whatever the layout, paths, debug information and build ids.
    pub fn code_digest(&self) -> u64 {
        self.entry.manifest.code_digest
    }

    /// Checks, from the files that a backend has mapped, that it runs the code compiled here.
    pub fn check_loaded(&self, mapped: &[PathBuf]) -> Result<()> {
        let main_files = self.entry.manifest.main_files.iter();
        let ours: Vec<PathBuf> = main_files.map(|file| self.root.join(file)).collect();
        let name = self.revision.short_name();
        let is_namesake = |file: &&PathBuf| {
            !ours.contains(file) && ours.iter().any(|own| own.file_name() == file.file_name())
        };
        if let Some(other) = mapped.iter().find(is_namesake) {
            return Err(failure!(
                "the server loaded {}, and not the copy compiled from {name}; the workload, the \
                 settings and the extension's scripts must name the library without its folder",
                other.display()
            ));
        }
        if ours.is_empty() || ours.iter().any(|own| mapped.contains(own)) {
            return Ok(());
        }
        let names: Vec<&str> = ours.iter().map(|file| name_of(file)).collect();
        Err(bad_input!(
            "the index build never loaded {}, so it would measure nothing of {name}; the \
             workload's index must use the extension, and --measure chooses among those of a script",
            names.join(" or ")
        ))
    }
}
