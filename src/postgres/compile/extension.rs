//! Compiling an extension into a private copy of a server.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::options::CompileOptions;
use super::server_copy::PgConfig;
use super::shell::{BuildShell, jobs};
use super::source_tree::SourceTree;
use super::toolchain::Toolchain;
use super::tools::{self, quoted};
use crate::error::{Context, Error, Result, bad_input, failure};

const MAKEFILES: [&str; 2] = ["Makefile", "GNUmakefile"];

pub struct ExtensionBuild<'a> {
    pub toolchain: Toolchain,
    pub server: PgConfig,
    /// The version of rustc, if the extension is written in Rust.
    pub rust_version: Option<String>,
    options: &'a CompileOptions,
    configure: Option<String>,
}

impl<'a> ExtensionBuild<'a> {
    pub fn new(options: &'a CompileOptions, tree: &SourceTree) -> Result<ExtensionBuild<'a>> {
        let Some(server) = &options.server else {
            return Err(bad_input!(
                "{} holds an extension; name the PostgreSQL to compile it against with \
                 --server BINDIR",
                options.repository.root.display()
            ));
        };
        let server = PgConfig::of(server)?;
        // A packaged server may name a compiler that only its packager has.
        let locate = |name: &str| {
            let beside_server = server.path("BINDIR").join(name);
            let found = tools::find(name).or_else(|| tools::find(beside_server.to_str()?));
            found.map_or_else(|| tools::require("cc"), Ok)
        };
        let has = |name: &str| {
            let path = options.repository.subfolder.join(name);
            tree.file_id(&path.to_string_lossy()).is_some()
        };
        let mut configure = None;
        if options.configure.is_some() {
            if !has("configure") {
                return Err(bad_input!(
                    "--configure: this extension has no configure script; give make its \
                     variables as in --make 'make install PG_CFLAGS=-O3'"
                ));
            }
            let words: Vec<String> = options.configure_words()?.iter().map(quoted).collect();
            configure = Some(format!("./configure {}", words.join(" ")));
        }
        let has_makefile = MAKEFILES.into_iter().any(has) || configure.is_some();
        if options.make.is_none() && !has_makefile {
            return Err(no_makefile(&options.repository.project()));
        }
        let rustc = tools::find("rustc").filter(|_| has("Cargo.toml"));
        Ok(ExtensionBuild {
            toolchain: Toolchain::new(server.value("CC"), locate)?,
            rust_version: rustc.and_then(|rustc| tools::ask(&rustc, &["--version"])),
            server,
            options,
            configure,
        })
    }

    /// Builds that agree in this can share objects.
    pub fn workspace_key(&self) -> Result<String> {
        // Makefiles such as pgvector's ask for this processor's instructions.
        let processor = self.toolchain.native_features();
        let subfolder = &self.options.repository.subfolder;
        let server = self.server.identity()?;
        let key = (
            self.recipe(),
            subfolder,
            server,
            &self.rust_version,
            processor,
        );
        Ok(format!("{key:?}"))
    }

    pub fn recipe(&self) -> String {
        let compile = self.options.make.as_deref();
        let steps = [self.configure.as_deref(), compile.or(Some("make install"))];
        steps.into_iter().flatten().collect::<Vec<_>>().join(" && ")
    }

    /// Returns the root of the server's copy.
    pub fn run(&self, mut shell: BuildShell) -> Result<PathBuf> {
        let workspace = shell.workspace;
        let root = workspace.path("server");
        self.server.copy_for_compiling(&root)?;
        self.toolchain
            .write_stand_ins(&workspace.folder, &[])
            .or_fail("cannot prepare the workspace")?;
        shell.path.push(self.server.path_in(&root, "BINDIR"));
        shell.variables = self.variables(&root, &workspace.path("cargo"));

        let before = self.server.file_times();
        let built = self.run_commands(&shell);
        let after = self.server.file_times();
        if let Some((file, _)) = after.symmetric_difference(&before).next() {
            return Err(bad_input!(
                "{} in your own installation changed while `{}` ran, so check that installation; \
                 the build must install only where $PG_CONFIG says",
                file.display(),
                self.recipe()
            ));
        }
        built?;
        if self.server.installed_in(&root).is_empty() {
            return Err(bad_input!(
                "`{}` installed nothing into the server that $PG_CONFIG names",
                self.recipe()
            ));
        }
        Ok(root)
    }

    fn run_commands(&self, shell: &BuildShell) -> Result<()> {
        let workspace = shell.workspace;
        let subfolder = &self.options.repository.subfolder;
        let folder = workspace.checkout.folder.join(subfolder);
        if let Some(configure) = &self.configure {
            workspace.configure_once(|| shell.run("configuring", &folder, configure))?;
        }
        if let Some(command) = &self.options.make {
            return shell.run("compiling", &folder, command);
        }
        tools::require("make")?;
        shell.run("compiling", &folder, &format!("exec make {}", jobs()))?;
        shell.run("compiling", &folder, "exec make install")
    }

    fn variables(&self, root: &Path, cargo_folder: &Path) -> Vec<(&'static str, OsString)> {
        let pg_config = self.server.path_in(root, "BINDIR").join("pg_config");
        let libraries = self.server.value("LIBDIR");
        // These overrule a Makefile's own settings, even one that names another pg_config.
        let mut settings = vec![
            format!("PG_CONFIG={}", pg_config.display()),
            format!("rpathdir={libraries}"),
            "USE_PGXS=1".into(),
            "with_llvm=no".into(),
        ];
        if self.toolchain.cc != self.server.value("CC") {
            settings.push(format!("CC={}", self.toolchain.cc));
        }
        let escaped: Vec<String> = settings.iter().map(|s| s.replace(' ', r"\ ")).collect();
        let headers = ["INCLUDEDIR", "PKGINCLUDEDIR"].map(|name| self.server.path(name));
        let headers = [headers[0].to_path_buf(), headers[1].join("internal")];
        vec![
            ("MAKEFLAGS", escaped.join(" ").into()),
            ("PG_CONFIG", pg_config.clone().into()),
            // The copy lacks the client's libraries and headers.
            (
                "LIBRARY_PATH",
                search_path("LIBRARY_PATH", &[libraries.into()]),
            ),
            ("C_INCLUDE_PATH", search_path("C_INCLUDE_PATH", &headers)),
            ("PGRX_PG_CONFIG_PATH", pg_config.into()),
            // Cargo tracks its own inputs, so its objects outlive a cleaning of the checkout.
            ("CARGO_TARGET_DIR", cargo_folder.into()),
            ("CARGO_PROFILE_RELEASE_DEBUG", "line-tables-only".into()),
        ]
    }
}

/// If the user's own folder has one, the fault is this revision's.
fn no_makefile(folder: &Path) -> Error {
    if MAKEFILES.iter().any(|name| folder.join(name).is_file()) {
        return failure!("this revision has no Makefile in {}", folder.display());
    }
    bad_input!(
        "there is no Makefile in {}; name the extension's folder with --repo, or the command that \
         installs it with --make",
        folder.display()
    )
}

pub fn rust_flags() -> Option<String> {
    std::env::var("RUSTFLAGS").ok()
}

/// The user's list of folders in a variable, followed by ours.
fn search_path(variable: &str, ours: &[PathBuf]) -> OsString {
    let users = std::env::var_os(variable).unwrap_or_default();
    let folders = std::env::split_paths(&users).filter(|folder| folder != Path::new(""));
    std::env::join_paths(folders.chain(ours.iter().cloned())).unwrap_or(users)
}
