//! The files that a run measures on and that its spec holds only by name. Two runs are of the same
//! thing only if these are the same too.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use xxhash_rust::xxh3::Xxh3;

use super::run::Spec;
use super::variant::ServerSource;
use super::workload::WorkloadSpec;
use crate::error::{Context, Result};
use crate::postgres::cluster::Installation;
use crate::record::hex_digest;
use crate::record::sweep::Inputs;
use crate::workload::sql::Statement;

/// By the name that each has in a message, which is the same on every machine.
#[derive(Default)]
pub struct InputFiles(BTreeMap<String, PathBuf>);

impl InputFiles {
    pub fn add_those_of(&mut self, spec: &Spec) -> Result<()> {
        if let WorkloadSpec::Data { path, .. } = &spec.workload {
            self.0.insert("the file of --data".into(), path.clone());
        }
        let script = spec.workload.script()?;
        let setup = script.iter().flat_map(|script| &script.setup);
        let writes = spec.writes.iter().flat_map(|writes| &writes.statements);
        for file in setup.chain(writes).filter_map(file_copied_by) {
            self.0.insert(format!("the file {file}"), file.into());
        }
        for variant in spec.servers() {
            for (at, server) in installations_of(&variant.source).iter().enumerate() {
                let name = format!("the binaries of {} (folder {})", variant.name, at + 1);
                self.0.insert(name, server.bindir.join("postgres"));
            }
        }
        Ok(())
    }

    /// Reads each of them. What is no file here is left out: a pipe can be read only once, and a
    /// running server copies from its own machine.
    pub fn digests(&self) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for (name, file) in self.0.iter().filter(|(_, file)| file.is_file()) {
            inputs.insert(name.clone(), &digest_of_file(file).or_unreadable(file)?);
        }
        Ok(inputs)
    }
}

/// The user's own folders that a variant runs from.
pub fn installations_of(source: &ServerSource) -> &[Installation] {
    match source {
        ServerSource::Folders(pool) => pool,
        ServerSource::Git(git) => git.options.server.as_slice(),
        ServerSource::Running(_) => &[],
    }
}

/// The path in `COPY t FROM '/path'`.
fn file_copied_by(statement: &Statement) -> Option<String> {
    static SOURCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bFROM\s*'(/(?:[^']|'')*)'").expect("a valid pattern"));
    if !statement.starts_with(&["COPY"]) {
        return None;
    }
    Some(SOURCE.captures(&statement.text)?[1].replace("''", "'"))
}

fn digest_of_file(file: &Path) -> io::Result<String> {
    let (mut file, mut chunk) = (File::open(file)?, vec![0; 1 << 20]);
    let mut digest = Xxh3::new();
    loop {
        match file.read(&mut chunk)? {
            0 => return Ok(hex_digest(digest.digest())),
            length => digest.update(&chunk[..length]),
        }
    }
}
