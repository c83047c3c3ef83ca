//! A folder of PostgreSQL's programs.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::error::{Context, Result, bad_input};
use crate::postgres::{Version, major};

const OLDEST: Version = 90500;
/// Debian's and Red Hat's, each with how the name of a version's folder begins.
const DISTRIBUTION_FOLDERS: [(&str, &str); 2] = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-")];

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Installation {
    pub bindir: PathBuf,
    /// The major version alone: 90500, 180000.
    pub version: Version,
    /// One word, which may hold whatever `--with-extra-version` added.
    pub version_text: String,
}

impl Installation {
    /// Takes the folder of `postgres` and `initdb`, or the one above it.
    pub fn find(path: &Path) -> Result<Installation> {
        let has_programs =
            |folder: &PathBuf| folder.join("postgres").is_file() && folder.join("initdb").is_file();
        let Some(bindir) = [path.into(), path.join("bin")]
            .into_iter()
            .find(has_programs)
        else {
            return Err(bad_input!(
                "--server {}: this is neither a URL nor a folder that holds postgres and initdb",
                path.display()
            ));
        };
        let bindir = std::path::absolute(&bindir).or_unreadable(&bindir)?;
        let postgres = bindir.join("postgres");
        let output = Command::new(&postgres).arg("--version").output();
        let output = output.or_unreadable(&postgres)?;
        let banner = String::from_utf8_lossy(&output.stdout);
        let version_text = version_word(&banner).unwrap_or_default().to_string();
        let version = major_version(&version_text).filter(|version| *version >= OLDEST);
        let Some(version) = version else {
            let said = format!("{banner}{}", String::from_utf8_lossy(&output.stderr));
            return Err(bad_input!(
                "--server {}: PostgreSQL 9.5 or later is needed, \
                 and `postgres --version` says {:?}",
                path.display(),
                said.trim()
            ));
        };
        Ok(Installation {
            bindir,
            version,
            version_text,
        })
    }

    /// One on the `PATH` or where distributions put it: of this major version, or else the newest.
    pub fn nearest_to(wanted: Version) -> Option<Installation> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut folders: Vec<PathBuf> = std::env::split_paths(&path).collect();
        for (parent, prefix) in DISTRIBUTION_FOLDERS {
            let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
            let fitting =
                entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
            folders.extend(fitting.map(|entry| entry.path()));
        }
        let found = folders
            .iter()
            .filter_map(|folder| Installation::find(folder).ok());
        found.min_by_key(|found| (found.version != major(wanted), Reverse(found.version)))
    }

    pub fn bindir(&self) -> &Path {
        &self.bindir
    }

    /// The flags that the server was compiled with, if its `pg_config` is there to say.
    pub fn compiler_flags(&self) -> Option<String> {
        let flags = self.pg_config("--cflags")?;
        let flags: Vec<&str> = flags.split_whitespace().filter(changes_code).collect();
        Some(flags.join(" "))
    }

    /// Its flags, and whether it has assertions.
    pub fn how_compiled(&self) -> Option<String> {
        let mut how = self.compiler_flags()?;
        if self.pg_config("--configure")?.contains("--enable-cassert") {
            how += " --enable-cassert";
        }
        Some(how)
    }

    /// When each of its programs, modules, catalog files, dictionaries and extension scripts was written, as far
    /// as `pg_config` tells where they are. Installing anything again changes this.
    pub fn file_times(&self) -> Vec<(PathBuf, Option<SystemTime>)> {
        let folder = |option| Some(PathBuf::from(self.pg_config(option)?.trim_end()));
        let share = folder("--sharedir");
        let shared = ["", "extension", "tsearch_data"].map(|name| Some(share.as_ref()?.join(name)));
        let folders = [&[folder("--pkglibdir")][..], &shared].concat();
        let list = |folder| WalkDir::new(folder).max_depth(1).sort_by_file_name();
        let listed = folders.into_iter().flatten().flat_map(list).flatten();
        let programs = ["postgres", "initdb"].map(|name| self.bindir.join(name));
        let files = programs.into_iter().chain(listed.map(|it| it.into_path()));
        files.filter(|file| file.is_file()).map(with_time).collect()
    }

    fn pg_config(&self, option: &str) -> Option<String> {
        let mut command = Command::new(self.bindir.join("pg_config"));
        let output = command.arg(option).output().ok();
        let output = output.filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// When the machine's libraries, locales and time zone last changed. A server's catalogs and its
/// counted instructions depend on them.
pub fn system_times() -> Vec<(PathBuf, Option<SystemTime>)> {
    let files = [
        "/etc/ld.so.cache",
        "/etc/localtime",
        "/usr/lib/locale",
        "/usr/lib/locale/locale-archive",
    ];
    files.map(|file| with_time(file.into())).into()
}

fn with_time(file: PathBuf) -> (PathBuf, Option<SystemTime>) {
    let time = file.metadata().and_then(|found| found.modified());
    (file, time.ok())
}

/// Warnings and paths do not.
fn changes_code(flag: &&str) -> bool {
    let prefixes = ["-O", "-f", "-m", "-D"];
    prefixes.iter().any(|prefix| flag.starts_with(prefix)) && !flag.contains('/')
}

/// `15.8` in `postgres (PostgreSQL) 15.8 (Debian 15.8-1)`.
fn version_word(banner: &str) -> Option<&str> {
    let (_product, rest) = banner.split_once(')')?;
    rest.split_whitespace().next()
}

fn major_version(word: &str) -> Option<Version> {
    let mut numbers = word.split(|c: char| !c.is_ascii_digit());
    let mut next = || numbers.next()?.parse::<u8>().ok().map(Version::from);
    let first = next()?;
    // Before 10, a major version had two parts.
    let second = if first < 10 { next()? } else { 0 };
    Some(first * 10_000 + second * 100)
}
