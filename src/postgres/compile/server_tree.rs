//! Compiling PostgreSQL's own tree.

use std::fs;
use std::path::{Path, PathBuf};

use super::options::CompileOptions;
use super::shell::{BuildShell, jobs};
use super::source_tree::SourceTree;
use super::toolchain::Toolchain;
use super::tools::{self, quoted};
use super::{contrib, files, meson};
use crate::error::{Context, Result, bad_input};

/// The server has its prefix compiled in, so every build gets the same one. Nothing is ever put
/// there: an installation finds its files relative to its programs.
const PREFIX: &str = "/spgbench/pgsql";
const CONFIGURE: &str = "./configure --enable-depend --disable-rpath --without-readline \
    --without-zlib --without-icu";
/// What a server needs, in the order of making. `src/include` installs the catalog's data.
const PARTS: [&str; 11] = [
    "src/port",
    "src/common",
    "src/backend",
    "src/include",
    "src/backend/utils/mb/conversion_procs",
    "src/backend/snowball",
    "src/timezone",
    "src/interfaces/libpq",
    "src/bin/initdb",
    "src/bin/pg_config",
    "src/pl/plpgsql",
];

pub struct ServerBuild<'a> {
    pub toolchain: Toolchain,
    pub uses_meson: bool,
    options: &'a CompileOptions,
    configure: String,
}

impl<'a> ServerBuild<'a> {
    pub fn new(options: &'a CompileOptions, tree: &SourceTree) -> Result<ServerBuild<'a>> {
        let mut words = options.configure_words()?;
        let cc = words.iter().rev().find_map(|word| word.strip_prefix("CC="));
        let toolchain = Toolchain::new(cc.unwrap_or("cc"), tools::require)?.optimising();
        words.retain(|word| !word.starts_with("CC="));

        let uses_meson =
            words.iter().any(|word| word.starts_with("-D")) || tree.file_id("configure").is_none();
        if uses_meson && tree.file_id("meson.build").is_none() {
            return Err(bad_input!(
                "--configure: -D options are meson's, and this tree has no meson.build; give \
                 configure's options, such as CPPFLAGS=-DNAME"
            ));
        }
        let start = if uses_meson { meson::SETUP } else { CONFIGURE };
        let arguments: String = words.iter().map(|w| format!(" {}", quoted(w))).collect();
        let cc = quoted(&toolchain.cc);
        Ok(ServerBuild {
            configure: format!("CC={cc} {start}{arguments} --prefix={PREFIX}"),
            toolchain,
            uses_meson,
            options,
        })
    }

    /// Builds that agree in this can share objects. Each version has its own `configure`, so
    /// comparing two branches does not make them overwrite each other's.
    pub fn workspace_key(&self, tree: &SourceTree) -> String {
        let mut key = format!("{} {:?}", self.recipe(), tree.file_id("configure"));
        if self.uses_meson {
            // A build folder keeps the defaults that it was first set up with.
            let defaults = ["meson.build", "meson_options.txt"].map(|file| tree.file_id(file));
            key += &format!("{defaults:?}");
        }
        if key.contains("native") {
            key += &self.toolchain.native_features();
        }
        key
    }

    pub fn recipe(&self) -> String {
        let compile = match &self.options.make {
            Some(command) => command,
            None if self.uses_meson => "ninja",
            None => "make install",
        };
        format!("{} && {compile}", self.configure)
    }

    /// Returns the folder of the installation.
    pub fn run(&self, mut shell: BuildShell) -> Result<PathBuf> {
        let builders: &[&str] = if self.uses_meson {
            &["meson", "ninja"]
        } else {
            &["make"]
        };
        for tool in [builders, &["perl", "bison", "flex"]].concat() {
            tools::require(tool)?;
        }
        let workspace = shell.workspace;
        let (source, stage) = (&workspace.checkout.folder, workspace.path("stage"));
        let installed = files::moved(PREFIX.as_ref(), "/".as_ref(), &stage);
        // With this, initdb finds our libpq wherever the installation is.
        self.toolchain
            .write_stand_ins(&workspace.folder, &["-Wl,-rpath,$ORIGIN/../lib"])
            .and_then(|()| files::make_empty(&stage))
            .or_fail("cannot prepare the workspace")?;
        shell.variables.push(("DESTDIR", stage.clone().into()));
        workspace.configure_once(|| shell.run("configuring", source, &self.configure))?;

        let mut parts: Vec<PathBuf> = PARTS.map(PathBuf::from).into();
        parts.extend(contrib::folders(source, &self.options.extensions));
        match &self.options.make {
            Some(command) => shell.run("compiling", source, command)?,
            None if self.uses_meson => meson::install(&shell, &parts, &stage)?,
            None => make_install(&shell, source, &parts)?,
        }
        if !installed.join("bin/postgres").is_file() {
            return Err(bad_input!(
                "the build installed no bin/postgres; --configure must not move folders, and \
                 --make must install into $DESTDIR"
            ));
        }
        Ok(installed)
    }
}

fn make_install(shell: &BuildShell, source: &Path, parts: &[PathBuf]) -> Result<()> {
    // A parallel make that starts below the top compiles without waiting for these headers.
    let makefile = fs::read_to_string(source.join("src/backend/Makefile")).unwrap_or_default();
    if makefile.contains("\ngenerated-headers:") {
        let line = format!("exec make -s {} -C src/backend generated-headers", jobs());
        shell.run("compiling", source, &line)?;
    }
    for part in parts {
        let line = format!("exec make -s {} -C {} install", jobs(), quoted(part));
        shell.run("compiling", source, &line)?;
    }
    Ok(())
}
