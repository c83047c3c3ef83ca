//! Private copies of the server that an extension is compiled against.
//!
//! PostgreSQL finds its folders relative to its programs, so a copy repeats the original's whole
//! paths under a root of its own. The copy that a build installs into has no link to the original.
//! The copy that runs links to all that the extension does not replace.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;
use xxhash_rust::xxh3::Xxh3;

use super::files::{self, files_under, has_extension, name_of};
use super::tools;
use crate::error::{Context, Result, bad_input};
use crate::postgres::cluster::Installation;

/// What `pg_config` calls the folders that a build may install into.
const FOLDERS: [&str; 11] = [
    "BINDIR",
    "DOCDIR",
    "INCLUDEDIR",
    "PKGINCLUDEDIR",
    "INCLUDEDIR-SERVER",
    "LIBDIR",
    "PKGLIBDIR",
    "LOCALEDIR",
    "MANDIR",
    "SHAREDIR",
    "SYSCONFDIR",
];
const PROGRAMS: [&str; 3] = ["postgres", "initdb", "pg_config"];
const UNCOPIED: &str = "cannot copy the server";

/// What an installation's `pg_config` says.
pub struct PgConfig(BTreeMap<String, String>);

impl PgConfig {
    fn ask(bindir: &Path) -> Option<PgConfig> {
        let said = tools::ask(&bindir.join("pg_config"), &[])?;
        let pairs = said.lines().filter_map(|line| line.split_once(" = "));
        Some(PgConfig(pairs.map(|(k, v)| (k.into(), v.into())).collect()))
    }

    /// Fails unless the server has what compiling an extension takes.
    pub fn of(server: &Installation) -> Result<PgConfig> {
        let is_complete = |config: &PgConfig| {
            let header = config.path("INCLUDEDIR-SERVER").join("postgres.h");
            header.is_file() && config.path("PGXS").is_file()
        };
        let major = server.version / 10_000;
        let config = PgConfig::ask(&server.bindir).filter(is_complete);
        config.ok_or_else(|| {
            bad_input!(
                "--server {}: pg_config, PGXS or the server's headers are missing; install the \
                 package postgresql-server-dev-{major} on Debian or Ubuntu, or \
                 postgresql{major}-devel on Red Hat or Fedora",
                server.bindir.display()
            )
        })
    }

    pub fn value(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn path(&self, name: &str) -> &Path {
        Path::new(self.value(name))
    }

    /// Where one of its folders is in the copy at `root`.
    pub fn path_in(&self, root: &Path, name: &str) -> PathBuf {
        files::moved(self.path(name), "/".as_ref(), root)
    }

    /// Changes when the server is upgraded or compiled again.
    pub fn identity(&self) -> Result<String> {
        let program = self.path("BINDIR").join("postgres");
        let headers = files_under(self.path("INCLUDEDIR-SERVER"));
        let headers = headers.filter(|file| !file.iter().any(|part| part == "extension"));
        let mut digest = Xxh3::new();
        for file in headers.chain([program]) {
            digest.update(&fs::read(&file).or_unreadable(&file)?);
        }
        Ok(format!("{:?}", (&self.0, digest.digest())))
    }

    /// When each of the original's libraries and extension scripts was last written.
    pub fn file_times(&self) -> BTreeSet<(PathBuf, Option<SystemTime>)> {
        let scripts = files_under(&self.path("SHAREDIR").join("extension"));
        let libraries = files_under(self.path("PKGLIBDIR"));
        let with_time = |file: PathBuf| {
            let time = file.metadata().and_then(|found| found.modified());
            (file, time.ok())
        };
        libraries.chain(scripts).map(with_time).collect()
    }

    /// Programs, headers and PGXS, with empty folders to install into.
    pub fn copy_for_compiling(&self, root: &Path) -> Result<()> {
        files::make_empty(root).or_fail(UNCOPIED)?;
        self.copy_programs(root)?;
        let copy = || {
            let headers = self.path_in(root, "INCLUDEDIR-SERVER");
            files::copy(self.path("INCLUDEDIR-SERVER"), &headers)?;
            // Installed extensions keep their headers here, an older copy of this one among them.
            files::remove(&headers.join("extension"))?;
            let pgxs = self.path_in(root, "PKGLIBDIR").join("pgxs");
            files::copy(&self.path("PKGLIBDIR").join("pgxs"), &pgxs)?;
            files::make_folder(&self.path_in(root, "SHAREDIR").join("extension"))
        };
        copy().or_fail(UNCOPIED)
    }

    /// The files that a build has put into a copy for compiling, and that a server can use.
    pub fn installed_in(&self, root: &Path) -> Vec<PathBuf> {
        let libraries = self.path_in(root, "PKGLIBDIR");
        let mut installed: Vec<PathBuf> = files_under(&libraries)
            .chain(files_under(&self.path_in(root, "SHAREDIR")))
            .filter(|file| !file.starts_with(libraries.join("pgxs")))
            .filter(|file| !file.starts_with(libraries.join("bitcode")))
            .collect();
        installed.sort();
        installed.dedup();
        installed
    }

    /// Completes a server around the extension's files, which are already under `root`.
    pub fn copy_for_running(&self, root: &Path) -> Result<()> {
        let controls = files_under(root).filter(|file| has_extension(file, &["control"]));
        let scripts: Vec<String> = controls
            .map(|file| name_of(&file).replace(".control", "--"))
            .collect();
        // Neither an older version's scripts nor its code, which JIT would inline, may show.
        let is_hidden =
            |name: &str| name == "bitcode" || scripts.iter().any(|start| name.starts_with(start));
        self.copy_programs(root)?;
        for folder in ["PKGLIBDIR", "SHAREDIR", "LIBDIR"] {
            let copy = self.path_in(root, folder);
            link_missing(self.path(folder), &copy, &is_hidden).or_fail(UNCOPIED)?;
        }
        Ok(())
    }

    /// Refuses a copy that would still use the original's folders, as a build would install there.
    fn copy_programs(&self, root: &Path) -> Result<()> {
        let bindir = self.path_in(root, "BINDIR");
        for program in PROGRAMS {
            let original = self.path("BINDIR").join(program);
            files::copy(&original, &bindir.join(program)).or_fail(UNCOPIED)?;
        }
        if !self.has_moved_to(root) {
            for program in PROGRAMS {
                self.rewrite_paths(&bindir.join(program), root)
                    .or_fail(UNCOPIED)?;
            }
        }
        if self.has_moved_to(root) {
            return Ok(());
        }
        Err(bad_input!(
            "--server {}: a copy of this installation still uses the original's folders, so an \
             extension cannot be installed privately; name a server that can be moved, such as \
             a distribution's package or one that you compiled",
            self.value("BINDIR")
        ))
    }

    fn has_moved_to(&self, root: &Path) -> bool {
        let Some(copy) = PgConfig::ask(&self.path_in(root, "BINDIR")) else {
            return false;
        };
        let has_moved = |name: &&str| copy.path(name) == self.path_in(root, name);
        FOLDERS.iter().all(has_moved)
    }

    /// Conda writes its prefix over a long placeholder in each program, after which the program
    /// can no longer work out where it is. The rest of the placeholder leaves room for our root.
    fn rewrite_paths(&self, program: &Path, root: &Path) -> io::Result<()> {
        let mut bytes = fs::read(program)?;
        for name in FOLDERS {
            let copy = self.path_in(root, name);
            let new = [copy.as_os_str().as_encoded_bytes(), b"\0"].concat();
            for ending in ["", "/"] {
                let mut old = format!("{}{ending}", self.value(name)).into_bytes();
                old.resize(new.len().max(old.len() + 1), 0);
                let starts: Vec<usize> = memmem::find_iter(&bytes, &old).collect();
                for start in starts {
                    // Two folders may be one, whose path has been rewritten already.
                    if !bytes[..start].ends_with(root.as_os_str().as_encoded_bytes()) {
                        bytes[start..start + new.len()].copy_from_slice(&new);
                    }
                }
            }
        }
        files::write_runnable(program, bytes.as_slice())
    }
}

/// Links to each thing under `original` that `copy` lacks.
fn link_missing(original: &Path, copy: &Path, is_hidden: &dyn Fn(&str) -> bool) -> io::Result<()> {
    if copy.is_symlink() {
        return Ok(());
    }
    if !copy.exists() {
        files::make_folder(copy.parent().unwrap_or(copy))?;
        return symlink(original, copy);
    }
    if copy.is_dir() && original.is_dir() {
        for child in fs::read_dir(original)? {
            let name = child?.file_name();
            if !is_hidden(&name.to_string_lossy()) {
                link_missing(&original.join(&name), &copy.join(&name), is_hidden)?;
            }
        }
    }
    Ok(())
}
