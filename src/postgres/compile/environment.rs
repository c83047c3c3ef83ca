//! Which of the user's variables a build sees. One that can shape the code is part of the cache's
//! key, or a cached baseline would be compared with a commit that was compiled in another way.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use super::digest::sha256;
use super::tools::quoted;

/// These say where things are and how to reach them. A final `*` stands for any ending.
const NEUTRAL: &str = "HOME USER LOGNAME SHELL XDG_* LD_LIBRARY_PATH PERL5LIB SSH_AUTH_SOCK \
    SSL_CERT_* NIX_SSL_CERT_FILE http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY CCACHE_* SCCACHE_* \
    RUSTUP_* RUSTC_WRAPPER CARGO_HOME CARGO_HTTP_* CARGO_NET_* CARGO_REGISTRIES_* PGRX_HOME";
const SHAPING: &str = "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH PKG_CONFIG_PATH \
    CMAKE_PREFIX_PATH LIBCLANG_PATH RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_PROFILE_* NIX_*";
/// We set these, or they would install elsewhere, so a command that names one gets ours or none.
const OURS: &str = "PATH PWD TMPDIR PG_CONFIG DESTDIR MAKEFLAGS";

pub struct BuildEnvironment {
    neutral: BTreeMap<String, OsString>,
    shaping: BTreeMap<String, OsString>,
    /// The variables that `--make` names. They are not recorded, since one may be a password.
    named: BTreeMap<String, OsString>,
    /// The hashes of the files outside the repository that `--make` names, such as a script.
    file_hashes: Vec<String>,
}

impl BuildEnvironment {
    pub fn for_command(make: Option<&str>) -> BuildEnvironment {
        let command = make.unwrap_or_default();
        let is_named = |name: &str| {
            command.contains(&format!("${name}")) || command.contains(&format!("${{{name}"))
        };
        let files = shlex::split(command).unwrap_or_default().into_iter();
        let files = files.filter_map(|word| outside_file(&word));
        BuildEnvironment {
            neutral: variables(|name| is_among(NEUTRAL, name)),
            shaping: variables(|name| is_among(SHAPING, name) && !is_among(NEUTRAL, name)),
            named: variables(|name| is_named(name) && !is_among(OURS, name)),
            file_hashes: files
                .filter_map(|file| Some(sha256(&fs::read(file).ok()?)))
                .collect(),
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.neutral.iter().chain(&self.shaping).chain(&self.named)
    }

    /// All in it that can change the code.
    pub fn identity(&self) -> String {
        format!("{:?} {:?} {:?}", self.shaping, self.named, self.file_hashes)
    }

    /// The shell commands that a recipe begins with. Mostly there are none.
    pub fn exports(&self) -> String {
        let export = |(name, value)| format!("export {name}={} && ", quoted(value));
        self.shaping.iter().map(export).collect()
    }
}

fn variables(is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, OsString> {
    let all = std::env::vars_os();
    all.filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .filter(|(name, _)| is_wanted(name))
        .collect()
}

fn is_among(patterns: &str, name: &str) -> bool {
    patterns
        .split_whitespace()
        .any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        })
}

fn outside_file(word: &str) -> Option<PathBuf> {
    let in_home = word.strip_prefix("~/").or(word.strip_prefix("$HOME/"));
    let path = match in_home {
        Some(rest) => std::env::home_dir()?.join(rest),
        None => PathBuf::from(word),
    };
    Some(path).filter(|path| path.is_absolute() && path.is_file())
}
