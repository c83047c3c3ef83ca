//! One variant on a server, and what is known of it so far.

use std::path::PathBuf;
use std::time::Instant;

use super::build::{FinishedBuild, Observation, ReadyBuild};
use super::code::{Binaries, CodeLog, binary_digest, own_files};
use super::count::WholeCount;
use super::database::TestDatabase;
use super::digests::digest_build;
use super::querying::query_rebuilt_index;
use crate::bench::recorder::{ELSEWHERE, Sampling};
use crate::error::{Error, Result};
use crate::measure::{Facts, LayoutSupply, RunContext, Timing, WarmupBuild};
use crate::postgres::compile::hashed;
use crate::postgres::indexes::{IndexInfo, total_pages};
use crate::postgres::queries::{CheckedQueries, SearchableKey};
use crate::profile::Recording;
use crate::profile::sample::{BinaryCache, ENOUGH_SAMPLES, SERVER_HZ};
use crate::record::{HashedFile, Warning};

const LONGEST_PROFILE_SECONDS: f64 = 20.0;
/// A build of a few milliseconds would need hundreds of repetitions. Its profile ends after this
/// long, as does any whose builds had less than `LEAST_SAMPLED_SHARE` of the time.
const LONGEST_THIN_PROFILE_SECONDS: f64 = 2.0;
const LEAST_SAMPLED_SHARE: f64 = 0.05;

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
    /// Whether the pages of its builds are wanted as digests, and can be read.
    pub takes_digests: bool,
    pub facts: Facts,
    pub hashes: Vec<HashedFile>,
    pub warmup_timing: Option<Timing>,
    /// From `--count-instructions`.
    pub whole_count: Option<WholeCount>,
    code: CodeLog,
    sees_backend: bool,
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
            takes_digests: false,
            facts,
            hashes: Vec::new(),
            warmup_timing: None,
            whole_count: None,
            code: CodeLog::default(),
            sees_backend: false,
        }
    }

    pub fn ready(&mut self, context: &RunContext) -> Result<ReadyBuild> {
        context.ui.doing(&format!("{}: building", self.name));
        ReadyBuild::new(&mut self.database, &self.name)
    }

    /// The untimed first build. It is sampled, so that a build that never ends leaves a profile.
    pub fn warmup(&mut self, is_sampled: bool, context: &RunContext) -> Result<WarmupBuild> {
        let is_own_server = self.database.is_temporary();
        let ready = self.ready(context)?;
        let binaries = BinaryCache::default();
        self.facts.first_build = is_sampled.then(Recording::default);
        let observation = Observation {
            sampling: self.facts.first_build.as_mut().map(|recording| Sampling {
                hz: SERVER_HZ,
                binaries: &binaries,
                recording,
            }),
            timeline: &mut self.facts.timeline,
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
            match self.binaries.compiled() {
                Some(_) if files.is_empty() => {
                    self.facts.remarks.warnings.push(Warning::UncheckedCode {
                        variant: self.name.clone(),
                    })
                }
                Some(compiled) => compiled.check_loaded(&files)?,
                None => {}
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

    /// Starts a new postmaster, in this layout if the run has several.
    pub fn restart(&mut self, layout: Option<usize>, context: &RunContext) -> Result<()> {
        if let (Some(layout), Some(cluster)) = (layout, self.database.cluster()) {
            self.binaries.use_layout(layout, cluster, context.stop)?;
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
            let mut session = self.database.session()?;
            query_rebuilt_index(self, &mut session, &built)?;
            self.database.release(session);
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

    pub fn take_facts(&mut self) -> Facts {
        if let Some(recording) = &mut self.facts.first_build {
            self.binaries.keep_sources(recording);
        }
        Facts {
            code: self.code.identity(&self.binaries),
            ..std::mem::take(&mut self.facts)
        }
    }

    /// Builds until there are enough samples, and in each of the `layouts` while there is time.
    pub fn profile(
        &mut self,
        samples: Option<u64>,
        layouts: Option<usize>,
        context: &RunContext,
    ) -> Result<Recording> {
        if !self.sees_backend {
            return Ok(Recording::refused(ELSEWHERE));
        }
        let mut recording = Recording::default();
        let binaries = BinaryCache::default();
        let started = Instant::now();
        for build in 0.. {
            let has_samples = recording.stacks.total() >= samples.unwrap_or(ENOUGH_SAMPLES) as f64;
            let spent = started.elapsed().as_secs_f64();
            let is_thin = recording.seconds < LEAST_SAMPLED_SHARE * spent;
            let is_late = spent > LONGEST_PROFILE_SECONDS
                || (is_thin && spent > LONGEST_THIN_PROFILE_SECONDS);
            // Samples that were asked for are worth any time, as long as builds give any.
            let is_owed = samples.is_some() && !has_samples && recording.stacks.distinct() > 0;
            if recording.refusal.is_some()
                || (has_samples && build >= layouts.unwrap_or(0))
                || (is_late && !is_owed)
            {
                break;
            }
            if let Some(layouts) = layouts {
                self.restart(Some(build % layouts), context)?;
                binaries.forget_removed();
            }
            let observation = Observation {
                sampling: Some(Sampling {
                    hz: SERVER_HZ,
                    binaries: &binaries,
                    recording: &mut recording,
                }),
                timeline: &mut None,
            };
            let built = self.ready(context)?.run_observed(observation, context.ui)?;
            self.database.release(built.builder);
            recording.end_group();
            context.ui.advance(built.timing.wall);
        }
        self.binaries.keep_sources(&mut recording);
        Ok(recording)
    }
}
