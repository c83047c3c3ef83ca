//! The binaries that a variant runs: where they come from, their layouts, and which were really
//! run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rand::RngExt;
use xxhash_rust::xxh3::xxh3_64;

use crate::bench::random::unseeded_random;
use crate::config::{ServerSource, digest_of};
use crate::error::Result;
use crate::measure::{CodeIdentity, LayoutSupply, RunContext};
use crate::os::process::Process;
use crate::os::stop::Stop;
use crate::postgres::cluster::{Cluster, Installation, system_times};
pub use crate::postgres::compile::Symbols;
use crate::postgres::compile::{Compiled, Layout, code_digest, compile};
use crate::profile::Recording;
use crate::profile::sources::read_unchanged;
use crate::record::Source;

pub enum Binaries {
    /// The binaries of a running server.
    NotOurs,
    Folders(Vec<Installation>),
    /// Each variant has seeds of its own: sharing one would not cancel any luck.
    Compiled {
        compiled: Box<Compiled>,
        first_seed: u64,
        /// The user's own, for an extension.
        server: Option<Installation>,
    },
}

impl Binaries {
    pub fn obtain(source: &ServerSource, variant: &str, context: &RunContext) -> Result<Binaries> {
        Ok(match source {
            ServerSource::Running(_) => Binaries::NotOurs,
            ServerSource::Folders(pool) => Binaries::Folders(pool.clone()),
            ServerSource::Git(git) => {
                let progress = |step: &str| context.ui.doing(&format!("{variant}: {step}"));
                let compiled = compile(&git.options, &git.revision, context.stop, &progress)?;
                let first_seed = unseeded_random().random_range(1..1 << 30);
                Binaries::Compiled {
                    compiled: Box::new(compiled),
                    first_seed,
                    server: git.options.server.clone(),
                }
            }
        })
    }

    pub fn installation(&self) -> Option<&Installation> {
        match self {
            Binaries::NotOurs => None,
            Binaries::Folders(pool) => pool.first(),
            Binaries::Compiled { compiled, .. } => Some(compiled.installation()),
        }
    }

    pub fn supply(&self) -> LayoutSupply {
        match self {
            Binaries::Folders(pool) if pool.len() > 1 => LayoutSupply::Pooled(pool.len()),
            Binaries::Compiled { compiled, .. } if compiled.fixed_layout().is_none() => {
                LayoutSupply::Unlimited
            }
            _ => LayoutSupply::One,
        }
    }

    /// Takes effect when the cluster next starts.
    pub fn use_layout(
        &mut self,
        layout: usize,
        symbols: Symbols,
        cluster: &mut Cluster,
        stop: Stop,
    ) -> Result<()> {
        match self {
            Binaries::Folders(pool) => cluster.installation = pool[layout % pool.len()].clone(),
            Binaries::Compiled {
                compiled,
                first_seed,
                ..
            } if compiled.fixed_layout().is_none() => {
                cluster.stop();
                let seed = *first_seed + layout as u64;
                compiled.relink(Layout { seed, symbols }, stop)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Goes back to the binaries of the warm-up, in which counts repeat from run to run.
    pub fn restore_layout(&mut self, cluster: &mut Cluster) -> Result<()> {
        match self {
            Binaries::Folders(pool) => cluster.installation = pool[0].clone(),
            Binaries::Compiled { compiled, .. } => {
                cluster.stop();
                compiled.restore_layout()?;
            }
            Binaries::NotOurs => {}
        }
        Ok(())
    }

    /// Equal as long as `initdb` would make the same cluster. An extension has no part in that.
    pub fn server_key(&self) -> String {
        let (installed, compiled) = match self {
            Binaries::Compiled {
                server: None,
                compiled,
                ..
            } => (None, Some(compiled.code_digest())),
            Binaries::Compiled { server, .. } => (server.as_ref(), None),
            _ => (self.installation(), None),
        };
        let times = installed.map(Installation::file_times);
        digest_of(&(times, compiled, system_times()))
    }

    /// Equal as long as the server and its extensions are the same code, in C and in SQL.
    pub fn code_key(&self) -> String {
        digest_of(&(
            self.server_key(),
            self.compiled().map(Compiled::code_digest),
        ))
    }

    /// `None` for one folder or a running server, of which we know no more than their version.
    pub fn source(&self) -> Option<Source> {
        match self {
            Binaries::Folders(pool) if pool.len() > 1 => Some(Source::default()),
            Binaries::Compiled {
                compiled,
                first_seed,
                ..
            } => Some(Source {
                first_seed: Some(*first_seed).filter(|_| compiled.fixed_layout().is_none()),
                ..compiled.source()
            }),
            _ => None,
        }
    }

    /// What we compiled names its files from the root of the revision. Others' lie on disk.
    pub fn keep_sources(&self, recording: &mut Recording) {
        recording.keep_sources(|file, binary| match self.compiled() {
            Some(compiled) if !file.starts_with('/') => compiled.source_file(file),
            // A compiler that is named by its path passes by the wrapper that shortens the names.
            Some(compiled) if file.contains("/workspace-") => {
                let (_, in_workspace) = file.rsplit_once("/workspace-")?;
                compiled.source_file(in_workspace.split_once("/source/")?.1)
            }
            _ => read_unchanged(file, binary),
        });
    }

    pub fn compiled(&self) -> Option<&Compiled> {
        match self {
            Binaries::Compiled { compiled, .. } => Some(compiled),
            _ => None,
        }
    }
}

/// The server's program, and the modules that this backend has loaded. The system's libraries have
/// a version after their `.so`. Empty if the process is closed to us.
pub fn own_files(backend: Process) -> Vec<PathBuf> {
    let mut files = backend.executable_files().into_iter();
    let program = files.next();
    let is_module = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "so");
    let modules: BTreeSet<PathBuf> = files.filter(is_module).collect();
    program.into_iter().chain(modules).collect()
}

/// Equal for two copies of the same binaries, wherever they lie.
pub fn binary_digest(files: &[PathBuf]) -> Option<u64> {
    let mut digests: Vec<u64> = files
        .iter()
        .map(|file| code_digest(file))
        .collect::<Option<_>>()?;
    digests.sort_unstable();
    Some(xxh3_64(bytemuck::cast_slice(&digests))).filter(|_| !digests.is_empty())
}

/// Which binaries the timed builds ran.
#[derive(Default)]
pub struct CodeLog {
    /// The digest of the warm-up build.
    pub first: Option<u64>,
    /// Their digests, or the layouts' numbers where the binaries cannot be read.
    pub timed: BTreeSet<u64>,
}

impl CodeLog {
    pub fn identity(&self, binaries: &Binaries) -> CodeIdentity {
        let code = binaries
            .compiled()
            .map(Compiled::code_digest)
            .or(self.first);
        CodeIdentity {
            binary: self.first,
            code,
            layouts: self.timed.len(),
        }
    }
}
