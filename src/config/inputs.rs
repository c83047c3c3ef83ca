//! The files that a run measures on and that its config holds only by name. Two runs are of the same
//! thing only if these are the same too.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::digest::digest_of;
use super::run::RunConfig;
use super::variant::ServerSource;
use super::workload::WorkloadConfig;
use crate::error::{Context, Result};
use crate::postgres::cluster::Installation;
use crate::record::hex_digest;
use crate::record::sweep::Inputs;
use crate::workload::sql::Statement;

/// By the name that each has in a message, which is the same on every machine.
#[derive(Default)]
pub struct InputFiles(BTreeMap<String, PathBuf>);

impl InputFiles {
    pub fn add_those_of(&mut self, config: &RunConfig) -> Result<()> {
        if let WorkloadConfig::Data { path, .. } = &config.workload {
            self.0.insert("the file of --data".into(), path.clone());
        }
        let script = config.workload.script()?;
        let setup = script.iter().flat_map(|script| &script.statements);
        let writes = config.writes.iter().flat_map(|writes| &writes.statements);
        for file in setup.chain(writes).filter_map(Statement::copied_file) {
            self.0.insert(format!("the file {file}"), file.into());
        }
        for variant in config.servers() {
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
fn installations_of(source: &ServerSource) -> &[Installation] {
    match source {
        ServerSource::Folders(pool) => pool,
        ServerSource::Git(git) => git.options.server.as_slice(),
        ServerSource::Running(_) => &[],
    }
}

pub fn digest_of_file(file: &Path) -> io::Result<String> {
    let (mut file, mut chunk) = (File::open(file)?, vec![0; 1 << 20]);
    let mut digest = Xxh3::new();
    loop {
        match file.read(&mut chunk)? {
            0 => return Ok(hex_digest(digest.digest())),
            length => digest.update(&chunk[..length]),
        }
    }
}

/// Equal as long as these runs would measure the same thing on this machine.
pub fn digest_with_inputs(configs: &[RunConfig]) -> Result<String> {
    let mut files = InputFiles::default();
    for config in configs {
        files.add_those_of(config)?;
    }
    // The runs of one study have the same servers.
    let variants = configs[0].servers();
    let servers = variants
        .iter()
        .flat_map(|own| installations_of(&own.source));
    let modules: Vec<_> = servers.map(Installation::file_times).collect();
    Ok(digest_of(&(configs, files.digests()?, modules)))
}
