//! The way from a revision to an installation: look in the cache, else compile and store.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::cache::{self, Cache, CacheKind, CacheLabel};
use super::compiled::Compiled;
use super::digest::other_compiler_of;
use super::entry::{DraftEntry, HeldEntry};
use super::environment::BuildEnvironment;
use super::extension::{ExtensionBuild, rust_flags};
use super::files::{self, files_under, has_extension};
use super::options::CompileOptions;
use super::revision::Revision;
use super::server_tree::ServerBuild;
use super::shell::BuildShell;
use super::source_tree::{Checkout, SourceTree};
use super::stale::{self, Staleness};
use super::toolchain::Toolchain;
use super::workspace::BuildWorkspace;
use crate::error::{Context, Error, MachineFault, Result, failure};
use crate::os::disk::WorkFolder;
use crate::os::stop::Stop;

/// Part of every key. Raise it when entries or workspaces of older releases must not be used.
const CACHE_FORMAT: u32 = 1;

/// A revision that does not configure or compile is an `Error::Failure`, unless the machine is at
/// fault.
pub fn compile(
    options: &CompileOptions,
    revision: &Revision,
    stop: Stop,
    progress: &dyn Fn(&str),
) -> Result<Compiled> {
    compile_into(
        &Cache::from_environment()?,
        options,
        revision,
        stop,
        progress,
    )
}

/// As `compile`, with another cache than the environment's.
pub fn compile_into(
    cache: &Cache,
    options: &CompileOptions,
    revision: &Revision,
    stop: Stop,
    progress: &dyn Fn(&str),
) -> Result<Compiled> {
    let compiled = Compilation::new(cache, options, revision, stop, progress)
        .and_then(|compilation| compilation.installed());
    if compiled.is_err() {
        // Ctrl-C also ends git and tar, whose failure is then no fault of the revision.
        stop.check()?;
    }
    let compiled = compiled.map_err(|error| blame_full_folder(cache, error));
    if !compiled.as_ref().is_ok_and(Compiled::was_cached) {
        // What cannot be removed now is no fault of this revision, and the next compile tries again.
        let _ = cache.shrink_to(cache.most_bytes);
    }
    compiled
}

/// Compiling writes to the cache and to TMPDIR. On a full disk, a tool may fail with any words or
/// none.
fn blame_full_folder(cache: &Cache, mut error: Error) -> Error {
    let cache = WorkFolder {
        variable: "SPGBENCH_CACHE",
        path: cache.folder.clone(),
    };
    let temporary = WorkFolder::temporary();
    let fuller = std::cmp::min_by_key(cache, temporary, |folder| {
        folder.free_space().unwrap_or(u64::MAX)
    });
    if matches!(error, Error::Failure(_)) && fuller.is_full() {
        error = MachineFault::FULL_DISK.error(error);
    }
    fuller.name_if_full(error)
}

enum Project<'a> {
    Server(ServerBuild<'a>),
    Extension(ExtensionBuild<'a>),
}

struct Compilation<'a> {
    cache: &'a Cache,
    options: &'a CompileOptions,
    revision: &'a Revision,
    tree: SourceTree,
    project: Project<'a>,
    environment: BuildEnvironment,
    stop: Stop,
    progress: &'a dyn Fn(&str),
}

/// All that shapes the code besides the source. Builds that agree in it can share objects.
#[derive(Serialize)]
struct HowCompiled {
    cache_format: u32,
    toolchain: String,
    environment: String,
    /// The commands, and for an extension its server.
    build: String,
}

struct CacheKeys {
    workspace: String,
    entry: String,
}

impl<'a> Compilation<'a> {
    fn new(
        cache: &'a Cache,
        options: &'a CompileOptions,
        revision: &'a Revision,
        stop: Stop,
        progress: &'a dyn Fn(&str),
    ) -> Result<Compilation<'a>> {
        cache.check_path()?;
        options.refuse_harmful_make()?;
        let tree = SourceTree::of(&options.repository, revision)?;
        let project = if options.repository.is_postgres() {
            Project::Server(ServerBuild::new(options, &tree)?)
        } else {
            Project::Extension(ExtensionBuild::new(options, &tree)?)
        };
        Ok(Compilation {
            cache,
            options,
            revision,
            tree,
            project,
            environment: BuildEnvironment::for_command(options.make.as_deref()),
            stop,
            progress,
        })
    }

    fn installed(self) -> Result<Compiled> {
        let server = match &self.project {
            Project::Server(_) => None,
            Project::Extension(build) => Some(&build.server),
        };
        let lld = self.toolchain().lld.clone();
        let entry = self.entry()?;
        Compiled::install(entry, self.revision, self.tree, server, lld)
    }

    fn entry(&self) -> Result<HeldEntry> {
        let keys = self.keys()?;
        let kind = match self.project {
            Project::Server(_) => CacheKind::Server,
            Project::Extension(_) => CacheKind::Extension,
        };
        let place = self.cache.place(kind, &keys.entry);
        if let Some(entry) = HeldEntry::open(&place) {
            return Ok(entry);
        }
        let workspace = BuildWorkspace::take(
            &self.cache.place(CacheKind::Workspace, &keys.workspace),
            &self.label(CacheKind::Workspace),
            self.stop,
            self.progress,
        )?;
        // The run that we waited for may have compiled the same.
        if let Some(entry) = HeldEntry::open(&place) {
            return Ok(entry);
        }
        let root = match self.build(&workspace) {
            Err(Error::Failure(cause)) => return Err(self.with_log(&cause, &workspace, &keys)?),
            built => built?,
        };
        let entry = self
            .draft(&workspace, &root)?
            .publish(&place, self.label(kind));
        cache::mark_used(&workspace.folder);
        entry
    }

    fn keys(&self) -> Result<CacheKeys> {
        let how = HowCompiled {
            cache_format: CACHE_FORMAT,
            toolchain: self.toolchain().identity(),
            environment: self.environment.identity(),
            build: match &self.project {
                Project::Server(build) => build.workspace_key(&self.tree),
                Project::Extension(build) => build.workspace_key()?,
            },
        };
        let how = serde_json::to_string(&how).or_fail("cannot make the cache's key")?;
        let source = &self.tree.id;
        Ok(match self.project {
            Project::Server(_) => {
                let contrib = BTreeSet::from_iter(&self.options.extensions);
                CacheKeys {
                    entry: format!("{how} {source} {contrib:?}"),
                    workspace: how,
                }
            }
            // Two extensions would only overwrite each other's objects.
            Project::Extension(_) => CacheKeys {
                entry: format!("{how} {source}"),
                workspace: format!("{how} {:?}", self.options.repository.project()),
            },
        })
    }

    /// Returns the root of the installed files.
    fn build(&self, workspace: &BuildWorkspace) -> Result<PathBuf> {
        workspace.begin(&self.tree, |checkout| self.staleness(checkout))?;
        let mut built = self.run_commands(workspace);
        if matches!(built, Err(Error::Failure(_))) && workspace.is_doubtful() {
            workspace.begin(&self.tree, |_| Ok(Staleness::Everything))?;
            built = self.run_commands(workspace);
        }
        built
    }

    fn run_commands(&self, workspace: &BuildWorkspace) -> Result<PathBuf> {
        let shell = BuildShell::new(workspace, &self.environment, self.stop, self.progress);
        let built = match &self.project {
            Project::Server(build) => build.run(shell),
            Project::Extension(build) => build.run(shell),
        };
        // A build that was cut short stays marked, since it may have left half a file.
        if !built.as_ref().is_err_and(Error::ends_run) {
            workspace.end(built.is_ok())?;
        }
        built
    }

    fn staleness(&self, checkout: &Checkout) -> Result<Staleness> {
        let changes = self.tree.changes_from(checkout)?;
        Ok(match &self.project {
            // Ninja follows commands as well as files.
            Project::Server(build) if build.uses_meson => Staleness::Nothing,
            Project::Server(_) => stale::in_postgres(&changes),
            Project::Extension(_) => stale::in_extension(&changes, &self.tree),
        })
    }

    fn draft(&self, workspace: &BuildWorkspace, root: &Path) -> Result<DraftEntry> {
        (self.progress)("storing the compiled files");
        let installed = match &self.project {
            Project::Server(_) => files_under(root)
                .filter(|file| !file.starts_with(root.join("include")))
                .filter(|file| !has_extension(file, &["a", "pc"]))
                .collect(),
            Project::Extension(build) => build.server.installed_in(root),
        };
        let mut draft = DraftEntry::new(workspace.path("draft"), root, &installed)?;
        let manifest = &mut draft.manifest;
        manifest.compiler.clone_from(&self.toolchain().version);
        manifest.flags = self.toolchain().usual_flags(&workspace.journal());
        match &self.project {
            Project::Server(build) => {
                manifest.recipe = build.recipe();
                manifest.main_files = vec!["bin/postgres".into()];
            }
            Project::Extension(build) => {
                manifest.recipe = build.recipe();
                let libraries = installed.iter().filter(|f| has_extension(f, &["so"]));
                let relative = |file: &PathBuf| files::moved(file, root, Path::new(""));
                manifest.main_files = libraries.map(relative).collect();
                if build.rust_version.is_some() {
                    manifest.flags = rust_flags();
                }
            }
        }
        manifest.recipe.insert_str(0, &self.environment.exports());
        let mut main_files = manifest.main_files.iter();
        if let Some(compiler) = main_files.find_map(|file| other_compiler_of(&root.join(file))) {
            manifest.compiler = compiler;
        }
        let lld = self.toolchain().lld.as_deref();
        draft.keep_links(&workspace.path("links"), lld, self.stop)?;
        Ok(draft)
    }

    /// The error of a failed build, whose log is kept where the next build will not replace it.
    fn with_log(&self, cause: &str, workspace: &BuildWorkspace, keys: &CacheKeys) -> Result<Error> {
        let folder = self.cache.place(CacheKind::Log, &keys.entry);
        let _lock = cache::own(&folder, self.stop, self.progress)?;
        let log = folder.join("compile.log");
        self.label(CacheKind::Log)
            .write(&folder)
            .and_then(|()| fs::copy(workspace.path("log"), &log))
            .or_fail(format_args!("{cause}\nand the log cannot be kept"))?;
        Ok(failure!("{cause}\nthe whole log is {}", log.display()))
    }

    fn toolchain(&self) -> &Toolchain {
        match &self.project {
            Project::Server(build) => &build.toolchain,
            Project::Extension(build) => &build.toolchain,
        }
    }

    fn label(&self, kind: CacheKind) -> CacheLabel {
        CacheLabel {
            kind,
            commit: self.revision.commit.clone(),
            subject: self.revision.subject_with_patches(),
            repository: self.options.repository.project().display().to_string(),
            bytes: None,
        }
    }
}
