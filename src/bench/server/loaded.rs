//! One variant on a server, and what is known of it so far.

use std::path::PathBuf;

use super::build::{FinishedBuild, Observation, ReadyBuild};
use super::code::{Binaries, CodeLog, Symbols, binary_digest, own_files};
use super::count::WholeCount;
use super::database::TestDatabase;
use super::digests::digest_build;
use super::querying::query_rebuilt_index;
use crate::bench::recorder::Sampling;
use crate::error::{Error, Result};
use crate::measure::{Facts, LayoutSupply, RunContext, Timing, WarmupBuild};
use crate::os::stop::Stop;
use crate::postgres::compile::hashed;
use crate::postgres::indexes::{IndexInfo, total_pages};
use crate::postgres::queries::{CheckedQueries, SearchableKey};
use crate::profile::Recording;
use crate::profile::sample::{BinaryCache, SERVER_HZ};
use crate::record::{HashedFile, Warning};

pub struct LoadedVariant {
    pub name: String,
    /// Declared before `binaries`, so that its server stops before they are removed.
    pub database: TestDatabase,
    pub binaries: Binaries,
    /// What its warm-up built, largest first.
    pub indexes: Vec<IndexInfo>,
    /// How its index can be searched, where a dry run has shown that before the warm-up.
    pub dry_run_key: Option<SearchableKey>,
    pub queries: CheckedQueries,
    /// Whether it also times the writes on the table without its index.
    pub writes_without_index: bool,
    /// Whether `--queries` or `--writes` are timed, which may load modules that its build does not.
    pub runs_users_statements: bool,
    /// Whether the recall of every build is wanted, and not only that of the first few.
    pub queries_every_build: bool,
    /// Whether the pages of its builds are wanted as digests, and can be read.
    pub takes_digests: bool,
    pub facts: Facts,
    pub hashes: Vec<HashedFile>,
    pub warmup_timing: Option<Timing>,
    /// From `--count-instructions`.
    pub whole_count: Option<WholeCount>,
    code: CodeLog,
    pub sees_backend: bool,
}

impl LoadedVariant {
    pub fn new(name: &str, database: TestDatabase, binaries: Binaries) -> LoadedVariant {
        let mut facts = Facts {
            notices: database.set_up.notices.clone(),
            source: binaries.source(),
            ..Facts::default()
        };
        facts.remarks.notes.clone_from(&database.set_up.notes);
        facts.remarks.warnings.clone_from(&database.set_up.warnings);
        if let Some(why) = binaries
            .compiled()
            .and_then(|compiled| compiled.fixed_layout())
        {
            facts.remarks.warnings.push(Warning::OneLayout {
                variant: name.into(),
                why: why.to_string(),
            });
        }
        LoadedVariant {
            name: name.into(),
            database,
            binaries,
            indexes: Vec::new(),
            dry_run_key: None,
            queries: CheckedQueries::default(),
            writes_without_index: false,
            runs_users_statements: false,
            queries_every_build: false,
            takes_digests: false,
            facts,
            hashes: Vec::new(),
            warmup_timing: None,
            whole_count: None,
            code: CodeLog::default(),
            sees_backend: false,
        }
    }

    pub fn ready(&mut self, doing: &str, context: &RunContext) -> Result<ReadyBuild> {
        context.ui.doing(&format!("{}: {doing}", self.name));
        ReadyBuild::new(&mut self.database, &self.name)
    }

    /// The untimed first build. It is sampled, so that a build that never ends leaves a profile.
    pub fn warmup(&mut self, is_sampled: bool, context: &RunContext) -> Result<WarmupBuild> {
        let is_own_server = self.database.is_temporary();
        let ready = self.ready("building", context)?;
        let binaries = BinaryCache::default();
        self.facts.first_build = is_sampled.then(Recording::default);
        let observation = Observation {
            sampling: self.facts.first_build.as_mut().map(|recording| Sampling {
                hz: SERVER_HZ,
                binaries: &binaries,
                recording,
            }),
            timeline: &mut self.facts.timeline,
            turn: None,
        };
        let FinishedBuild {
            timing,
            builder,
            processes,
        } = ready.run_observed(observation, context.ui)?;
        self.sees_backend = processes.is_some();
        if let Some(processes) = processes {
            let files = own_files(processes.backend);
            self.code.first = binary_digest(&files);
            self.hashes = files.iter().filter_map(|file| hashed(file).ok()).collect();
            match &mut self.binaries {
                Binaries::Compiled { .. } if files.is_empty() => {
                    self.facts.remarks.warnings.push(Warning::UncheckedCode {
                        variant: self.name.clone(),
                    })
                }
                Binaries::Compiled { compiled, .. } => {
                    compiled.check_loaded(&files)?;
                    if !self.runs_users_statements {
                        compiled.relink_only(&files);
                    }
                }
                _ => {}
            }
        }
        self.database.release(builder);
        self.warmup_timing = Some(timing.clone());
        Ok(WarmupBuild {
            timing,
            is_own_server,
            layouts: self.binaries.supply(),
        })
    }

    /// It takes effect at the next restart.
    pub fn use_layout(&mut self, layout: usize, symbols: Symbols, stop: Stop) -> Result<()> {
        match self.database.cluster() {
            Some(cluster) => self.binaries.use_layout(layout, symbols, cluster, stop),
            None => Ok(()),
        }
    }

    /// Restarts in the layout of the warm-up.
    pub fn restore_layout(&mut self) -> Result<()> {
        if let Some(cluster) = self.database.cluster() {
            self.binaries.restore_layout(cluster)?;
        }
        self.database.restart()
    }

    /// Notes which code a timed build ran, and how its index differs from the other builds'.
    pub fn after_timed_build(
        &mut self,
        built: FinishedBuild,
        layout: Option<usize>,
    ) -> Result<Timing> {
        let FinishedBuild {
            timing,
            mut builder,
            processes,
        } = built;
        let code = match layout {
            Some(layout) if self.binaries.supply() != LayoutSupply::One => {
                let files = processes
                    .map(|processes| own_files(processes.backend))
                    .unwrap_or_default();
                self.hash_pooled_files(&files);
                binary_digest(&files).unwrap_or(layout as u64)
            }
            _ => 0,
        };
        self.code.timed.insert(code);
        let built = self.database.built_indexes(&mut builder)?;
        self.database.release(builder);
        if let Some(index) = &mut self.facts.index {
            index.rebuilt_pages.push(total_pages(&built) as u64);
            digest_build(self, &built)?;
            query_rebuilt_index(self, &built)?;
        }
        Ok(timing)
    }

    /// Unlike a layout of ours, a folder of the user's cannot be made again from a seed.
    fn hash_pooled_files(&mut self, files: &[PathBuf]) {
        let (LayoutSupply::Pooled(_), Some(server)) =
            (self.binaries.supply(), &mut self.facts.server)
        else {
            return;
        };
        for file in files.iter().filter_map(|file| hashed(file).ok()) {
            if !server.binaries.contains(&file) {
                server.binaries.push(file);
            }
        }
    }

    /// Adds what only our own cluster can tell of a failure: its signal, and the folder of a pool.
    pub fn explain(&mut self, mut error: Error) -> Error {
        let Some(cluster) = self.database.cluster().filter(|_| !error.is_stop()) else {
            return error;
        };
        if matches!(error, Error::Failure(_))
            && let Some(signal) = cluster.fatal_signal()
        {
            error = error.then(&format!("the server's log names {signal}"));
        }
        if let LayoutSupply::Pooled(_) = self.binaries.supply() {
            error = error.at(cluster.installation.bindir.display());
        }
        error
    }

    pub fn facts_so_far(&self) -> Facts {
        Facts {
            code: self.code.identity(&self.binaries),
            server: self.facts.server.clone(),
            index: self.facts.index.clone(),
            queries: self.facts.queries.clone(),
            ..Facts::default()
        }
    }

    pub fn take_facts(&mut self) -> Facts {
        if let Some(recording) = &mut self.facts.first_build {
            self.binaries.keep_sources(recording);
        }
        Facts {
            code: self.code.identity(&self.binaries),
            ..std::mem::take(&mut self.facts)
        }
    }
}
