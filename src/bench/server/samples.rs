//! Builds the samples of a forecast, each as a small model of the whole build.

use std::time::Instant;

use super::carrier::Carrier;
use super::code::Binaries;
use super::contender::Contender;
use super::ground::Ground;
use super::guard::{self, RunningServer};
use super::undo::undo_build;
use crate::error::{Error, Result, bad_input, failure};
use crate::measure::forecast::{SampleBench, SampleBuild};
use crate::measure::{
    Facts, HASH_ENTRIES_A_PAGE, Host, MEGABYTE, Remarks, Remedy, Repeats, Survey,
};
use crate::os::disk::WorkFolder;
use crate::os::machine::available_memory;
use crate::os::stop::Stop;
use crate::postgres::cluster::Installation;
use crate::postgres::connect::Address;
use crate::postgres::major;
use crate::postgres::origin::{Blueprint, read_only};
use crate::postgres::settings::{self, Setting};
use crate::postgres::table_tree::set_parallel_workers;
use crate::record::TriedCure;
use crate::spec::Spec;
use crate::workload::sql::Statement;

/// These spill or flush as often with a share of the memory on that share of the rows.
const METHODS_THAT_SCALE: [&str; 4] = ["btree", "hash", "gist", "gin"];
/// With less, a sort would merge in more passes than the real one.
const LEAST_MEMORY: u64 = 4 * MEGABYTE;
const LEAST_BUFFERS: u64 = MEGABYTE;
/// One hiccup of the machine can double so short a build, and the forecast with it.
const REPEATED_BELOW_SECONDS: f64 = 0.2;

/// The binaries on this machine that are most like the server's.
pub fn local_server(like: &Address, stop: Stop) -> Result<Installation> {
    let version = read_only(like, &[], stop)?.version;
    Installation::nearest_to(version).ok_or_else(|| {
        bad_input!(
            "the samples need a server to be built on, and this machine has none where \
             distributions put it; give --server BINDIR, or --server URL"
        )
    })
}

pub struct SampleServer {
    carrier: Carrier,
    contender: Contender,
    running: Vec<RunningServer>,
    whole: Survey,
    /// Of the whole build.
    buffer_bytes: u64,
    /// That of the last sample.
    share: f64,
    /// How many other rows of the last sample had the key of its average row, for a hash index.
    others_alike: Option<f64>,
}

impl SampleServer {
    /// `spec` has `--from`, and one variant.
    pub fn new(spec: &Spec, host: &Host) -> Result<SampleServer> {
        let variant = spec.servers()[0];
        let running = guard::admit(spec, &spec.workload.load(spec.overrides)?, host)?;
        let work = "builds the index on ever larger samples for as long as the budget lasts";
        let carrier = Carrier::new(spec, work, host)?.expect("a forecast has --from");
        host.ui.doing("preparing the server");
        let binaries = Binaries::obtain(&variant.source, &variant.name, host)?;
        let workspace = carrier.workspace(variant, |locale| {
            Ground::new(&variant.source, &binaries, locale, None, host.stop)
        })?;
        let mut contender = Contender::new("the sample", workspace, binaries);
        contender.ready(host)?.run(host.ui)?;
        contender.find_built(true)?;
        contender.examine_server(&spec.setting_names())?;

        let blueprint = &carrier.blueprint;
        let whole = Survey {
            rows: blueprint.extent.rows,
            pages: blueprint.extent.pages,
            largest_part_pages: blueprint
                .tables
                .iter()
                .map(|table| table.pages)
                .max()
                .unwrap_or(0),
            ..survey_of(&mut contender)?
        };
        let mut buffer_bytes = blueprint.shared_buffer_bytes;
        contender.workspace.with_session(|session, workspace| {
            if spec.setting_names().contains(&"shared_buffers") {
                buffer_bytes = settings::shared_buffer_bytes(session)?;
            }
            match whole.parallelism {
                Some(_) if workspace.is_temporary() => {
                    set_parallel_workers(session, &whole.table, whole.planned_workers())
                }
                _ => Ok(()),
            }
        })?;
        Ok(SampleServer {
            carrier,
            contender,
            running,
            whole,
            buffer_bytes,
            share: 0.0,
            others_alike: None,
        })
    }

    pub fn blueprint(&self) -> &Blueprint {
        &self.carrier.blueprint
    }

    /// Removes the copy. Adds what was left behind, which is the likely cause of the failure, and
    /// what has become of a running server.
    pub fn fail(mut self, error: Error) -> Error {
        let mut error = WorkFolder::temporary().name_if_full(self.contender.explain(error));
        if let Some(first) = self.contender.facts.remarks.warnings.first()
            && error.sqlstate().is_some()
        {
            error = error.then(first);
        }
        drop(self.contender);
        let mut remarks = Remarks::default();
        for server in &self.running {
            server.review(&mut remarks);
        }
        let warnings = remarks.warnings.iter();
        warnings.fold(error, |error, warning| error.then(warning))
    }

    /// Removes the copy, and returns what is known of the server.
    pub fn finish(mut self) -> Facts {
        let mut facts = self.contender.take_facts();
        if major(self.whole.version) != major(self.carrier.blueprint.version) {
            facts.remarks.warnings.push(
                "the samples were built on another major version than that of --from, whose \
                 builds may differ a lot; give its binaries with --server"
                    .into(),
            );
        }
        let statement = Statement::of_text(&self.carrier.blueprint.statement);
        if self.share < 1.0
            && statement
                .as_create_index()
                .is_some_and(|index| index.is_unique)
        {
            facts.remarks.warnings.push(
                "a sample cannot show that all keys are unique, and one duplicate fails the build"
                    .into(),
            );
        }
        if self.share < 1.0
            && self.whole.planned_workers() > 0
            && statement.text.to_lowercase().contains("minmax_multi")
        {
            facts.remarks.warnings.push(
                "the samples' minmax_multi summaries shrink when workers merge them, so the index may be several times larger than the range says".into(),
            );
        }
        if let (Some(server), true) = (&mut facts.server, self.contender.workspace.is_temporary()) {
            server.settings.insert(
                "shared_buffers".into(),
                format!("{}MB", self.buffer_bytes / MEGABYTE),
            );
        }
        drop(self.contender);
        for server in &self.running {
            server.review(&mut facts.remarks);
        }
        facts
    }

    fn scaled(&self, bytes: u64, least: u64) -> u64 {
        ((bytes as f64 * self.share) as u64).max(least).min(bytes)
    }

    fn memory_for(&self, sample: &Survey) -> u64 {
        let memory = self.whole.memory_bytes;
        match self.whole.share_in_graph_memory() {
            _ if self.share == 1.0 => memory,
            // Workers share memory that is set aside whole, however little of it they use.
            Some(1.0) => sample
                .memory_needed(None, sample.rows)
                .map_or(memory, |needed| memory.min(2 * needed)),
            // The sample then shows the pace on disk. With less, pgvector's workers crash the server.
            Some(_) => MEGABYTE,
            None if METHODS_THAT_SCALE.contains(&self.whole.method.as_str()) => {
                self.scaled(memory, LEAST_MEMORY)
            }
            None => memory,
        }
    }

    /// The share of the index that fits in the buffers is then as in the whole build.
    fn restart_with_scaled_buffers(&mut self) -> Result<()> {
        let bytes = self
            .scaled(self.buffer_bytes, LEAST_BUFFERS)
            .min(available_memory() / 4);
        if let Some(cluster) = self.contender.workspace.cluster() {
            cluster
                .settings
                .push(format!("shared_buffers={}kB", bytes / 1024));
            // By default these would shrink too.
            cluster.settings.push("wal_buffers=4MB".into());
        }
        self.contender.workspace.restart()
    }

    /// Takes over what only rows can show.
    fn learn_from(&mut self, sample: &Survey) {
        self.whole.coverage = sample.coverage;
        self.whole.correlation = sample.correlation;
        self.whole.graph_bytes_a_row = sample.graph_bytes_a_row;
        let Some(repeats) = sample.repeats.filter(|_| sample.rows > 0) else {
            return;
        };
        // Equal keys that are neighbours on a page do not grow in number with the sample.
        let others = repeats.rows_alike - 1.0;
        let is_spread_out = repeats.rows_alike > HASH_ENTRIES_A_PAGE
            || self
                .others_alike
                .is_some_and(|earlier| others > 1.5 * earlier);
        self.others_alike = Some(others);
        self.whole.repeats = is_spread_out.then(|| Repeats {
            rows_alike: 1.0 + others * self.whole.rows as f64 / sample.rows as f64,
            ..repeats
        });
    }
}

fn survey_of(contender: &mut Contender) -> Result<Survey> {
    contender
        .survey()?
        .ok_or_else(|| failure!("the statement built no index"))
}

impl SampleBench for SampleServer {
    fn survey(&self) -> &Survey {
        &self.whole
    }

    /// A running server gets only the settings that the user agreed to.
    fn scales_settings(&self) -> bool {
        self.contender.workspace.is_temporary()
    }

    fn build(&mut self, share: f64, host: &Host) -> Result<SampleBuild> {
        let started = Instant::now();
        self.share = share;
        if share > 0.0 {
            self.carrier.fetch(share)?;
        }
        self.contender
            .workspace
            .with_session(|session, workspace| {
                undo_build(session, workspace)?;
                self.carrier.deliver(session)
            })?;
        let sample = survey_of(&mut self.contender)?;
        self.learn_from(&sample);
        let mut handling = started.elapsed();

        if self.scales_settings() {
            let memory = (self.memory_for(&sample) / 1024).to_string();
            self.contender
                .workspace
                .set(Setting::new("maintenance_work_mem", &memory));
            self.restart_with_scaled_buffers()?;
        }
        let mut timing = self.contender.ready(host)?.run(host.ui)?.timing;
        if timing.wall < REPEATED_BELOW_SECONDS {
            let again = self.contender.ready(host)?.run(host.ui)?.timing;
            timing.wall = timing.wall.min(again.wall);
        }

        let examining = Instant::now();
        let workspace = &mut self.contender.workspace;
        self.contender.indexes =
            workspace.with_session(|session, workspace| workspace.built_indexes(session))?;
        let anatomy = self.contender.anatomy(&sample)?;
        handling += examining.elapsed();
        Ok(SampleBuild {
            rows: sample.rows,
            seconds: timing.wall,
            index_bytes: self.contender.indexes.iter().map(|index| index.bytes).sum(),
            usage: timing.server.unwrap_or_default(),
            anatomy,
            handling_seconds: handling.as_secs_f64(),
            total_seconds: started.elapsed().as_secs_f64(),
        })
    }

    fn try_remedy(&mut self, remedy: &Remedy, seconds: f64) -> Result<Option<TriedCure>> {
        let for_the_sample = match remedy {
            Remedy::Memory { bytes } if self.share < 1.0 => Remedy::Memory {
                bytes: 2 * self.scaled(*bytes, LEAST_MEMORY),
            },
            other => other.clone(),
        };
        self.contender.try_remedy(&for_the_sample, seconds)
    }
}
