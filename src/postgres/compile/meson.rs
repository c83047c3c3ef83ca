//! Making and installing some parts of PostgreSQL with meson, whose own install wants all of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, has_extension, name_of};
use super::shell::{BuildShell, jobs};
use super::tools::quoted;
use crate::error::{Context, Result};

/// Optimisation and symbols come from the toolchain's own flags.
pub const SETUP: &str =
    "meson setup ../build -Dbuildtype=plain -Dauto_features=disabled -Drpath=false -Dlibdir=lib";

pub fn install(shell: &BuildShell, parts: &[PathBuf], stage: &Path) -> Result<()> {
    let source = &shell.workspace.checkout.folder;
    let build = shell.workspace.path("build");
    // This brings the list of files up to date too.
    shell.run("configuring", &build, "exec ninja build.ninja")?;
    let list = fs::read(build.join("meson-info/intro-installed.json"));
    let list = list.or_fail("cannot read meson's list of files")?;
    let mut destinations: BTreeMap<PathBuf, PathBuf> =
        serde_json::from_slice(&list).or_fail("cannot read meson's list of files")?;
    destinations.retain(|file, destination| {
        let relative = file.strip_prefix(&build).or(file.strip_prefix(source));
        let is_wanted = relative.is_ok_and(|file| parts.iter().any(|part| file.starts_with(part)));
        is_wanted && is_needed_to_run(destination)
    });

    let targets = destinations
        .keys()
        .filter_map(|f| f.strip_prefix(&build).ok());
    let targets: Vec<String> = targets.map(quoted).collect();
    let line = format!("exec ninja {} {}", jobs(), targets.join(" "));
    shell.run("compiling", &build, &line)?;

    for (file, destination) in &destinations {
        let mut copy = files::moved(destination, "/".as_ref(), stage);
        // Programs ask for libpq.so.5, which meson would make a link to libpq.so.5.17.
        if name_of(&copy).starts_with("libpq.so.5.") {
            copy.set_file_name("libpq.so.5");
        }
        files::copy(file, &copy).or_fail(format_args!("cannot install {}", file.display()))?;
    }
    Ok(())
}

fn is_needed_to_run(destination: &Path) -> bool {
    let is_header = destination.iter().any(|part| part == "include");
    let is_link = name_of(destination) == "libpq.so" || name_of(destination) == "libpq.so.5";
    !is_header && !is_link && !has_extension(destination, &["a", "pc"])
}
