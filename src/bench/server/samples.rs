//! Builds the samples of a forecast, each as a small model of the whole build.

use std::time::Instant;

use super::code::Binaries;
use super::examine::examine_server;
use super::fix::{table_stats, try_fix};
use super::guard::{self, RunningServer};
use super::importer::TableImporter;
use super::loaded::LoadedVariant;
use super::location::Location;
use super::page_stats::page_stats;
use super::same_rows::find_built;
use super::undo::undo_build;
use crate::config::RunConfig;
use crate::error::{Error, Result, bad_input, failure};
use crate::measure::forecast::{SampleBench, SampleBuild};
use crate::measure::{
    Facts, Fix, HASH_ENTRIES_A_PAGE, MEGABYTE, Remarks, Repeats, RunContext, TableStats,
};
use crate::os::disk::WorkFolder;
use crate::os::machine::available_memory;
use crate::os::stop::Stop;
use crate::postgres::cluster::Installation;
use crate::postgres::connect::Address;
use crate::postgres::import::{TableDefinition, read_only};
use crate::postgres::major;
use crate::postgres::settings::{self, Setting};
use crate::postgres::table_tree::set_parallel_workers;
use crate::record::{TriedFix, Warning};
use crate::workload::sql::{Names, Statement};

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
    importer: TableImporter,
    loaded: LoadedVariant,
    running: Vec<RunningServer>,
    whole: TableStats,
    /// The `shared_buffers` of the whole build.
    buffer_bytes: u64,
    /// The last sample's share of the table.
    share: f64,
    /// How many other rows of the last sample had the key of its average row, for a hash index.
    others_alike: Option<f64>,
}

impl SampleServer {
    /// `config` has `--from`, and one variant.
    pub fn new(config: &RunConfig, context: &RunContext) -> Result<SampleServer> {
        let variant = config.servers()[0];
        let running = guard::admit(config, &config.workload.load(config.overrides)?, context)?;
        let work = "builds the index on ever larger samples for as long as the budget lasts";
        let importer = TableImporter::new(config, work, context)?.expect("a forecast has --from");
        if importer.table_definition.extent.pages == 0 {
            return Err(bad_input!(
                "{} is empty, so there is no build to forecast",
                importer.table_definition.table
            ));
        }
        context.ui.doing("preparing the server");
        let binaries = Binaries::obtain(&variant.source, &variant.name, context)?;
        let database = importer.database(variant, |locale| {
            Location::new(&variant.source, &binaries, locale, context.stop)
        })?;
        let mut loaded = LoadedVariant::new("the sample", database, binaries);
        loaded.ready("building", context)?.run(context.ui)?;
        find_built(&mut loaded, true)?;
        examine_server(&mut loaded, &config.setting_names())?;

        let table_definition = &importer.table_definition;
        let whole = TableStats {
            rows: table_definition.extent.rows,
            pages: table_definition.extent.pages,
            largest_part_pages: table_definition
                .tables
                .iter()
                .map(|table| table.pages)
                .max()
                .unwrap_or(0),
            ..stats_of(&mut loaded)?
        };
        let mut buffer_bytes = table_definition.shared_buffer_bytes;
        loaded.database.with_session(|session, database| {
            if config.setting_names().contains(&"shared_buffers") {
                buffer_bytes = settings::shared_buffer_bytes(session)?;
            }
            match whole.parallelism {
                Some(_) if database.is_temporary() => {
                    set_parallel_workers(session, &whole.table, whole.planned_workers())
                }
                _ => Ok(()),
            }
        })?;
        Ok(SampleServer {
            importer,
            loaded,
            running,
            whole,
            buffer_bytes,
            share: 0.0,
            others_alike: None,
        })
    }

    pub fn table_definition(&self) -> &TableDefinition {
        &self.importer.table_definition
    }

    /// Removes the copy. Adds what was left behind, which is the likely cause of the failure, and
    /// what has become of a running server.
    pub fn fail(mut self, error: Error) -> Error {
        let mut error = WorkFolder::temporary().name_if_full(self.loaded.explain(error));
        if let Some(first) = self.loaded.facts.remarks.warnings.first()
            && error.sqlstate().is_some()
        {
            error = error.then(&first.to_string());
        }
        drop(self.loaded);
        let mut remarks = Remarks::default();
        for server in &self.running {
            server.review(&mut remarks);
        }
        let warnings = remarks.warnings.iter();
        warnings.fold(error, |error, warning| error.then(&warning.to_string()))
    }

    /// Removes the copy, and returns what is known of the server.
    pub fn finish(mut self) -> Facts {
        let mut facts = self.loaded.take_facts();
        if major(self.whole.version) != major(self.importer.table_definition.version) {
            facts.remarks.warnings.push(Warning::OtherMajorVersion);
        }
        let statement = Statement::of_text(&self.importer.table_definition.statement);
        if self.share < 1.0
            && statement
                .as_create_index()
                .is_some_and(|index| index.is_unique)
        {
            facts.remarks.warnings.push(Warning::UniquenessUnchecked);
        }
        let names = Names::outside_strings(&statement.text).all;
        let has_minmax_multi = names.iter().any(|name| name.ends_with("minmax_multi_ops"));
        if self.share < 1.0 && self.whole.planned_workers() > 0 && has_minmax_multi {
            facts.remarks.warnings.push(Warning::MergedSummaries);
        }
        if let (Some(server), true) = (&mut facts.server, self.loaded.database.is_temporary()) {
            server.settings.insert(
                "shared_buffers".into(),
                format!("{}MB", self.buffer_bytes / MEGABYTE),
            );
        }
        drop(self.loaded);
        for server in &self.running {
            server.review(&mut facts.remarks);
        }
        facts
    }

    fn scaled(&self, bytes: u64, least: u64) -> u64 {
        ((bytes as f64 * self.share) as u64).max(least).min(bytes)
    }

    fn memory_for(&self, sample: &TableStats) -> u64 {
        let memory = self.whole.memory_bytes;
        match self.whole.share_in_graph_memory() {
            _ if self.share == 1.0 => memory,
            // Workers share memory that is set aside whole, however little of it they use.
            Some(1.0) => sample
                .memory_needed(Default::default(), sample.rows)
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
        if let Some(cluster) = self.loaded.database.cluster() {
            cluster
                .settings
                .push(format!("shared_buffers={}kB", bytes / 1024));
            // By default these would shrink too.
            cluster.settings.push("wal_buffers=4MB".into());
        }
        self.loaded.database.restart()
    }

    /// Takes over what only rows can show.
    fn learn_from(&mut self, sample: &TableStats) {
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

fn stats_of(loaded: &mut LoadedVariant) -> Result<TableStats> {
    table_stats(loaded)?.ok_or_else(|| failure!("the statement built no index"))
}

impl SampleBench for SampleServer {
    fn stats(&self) -> &TableStats {
        &self.whole
    }

    /// A running server gets only the settings that the user agreed to.
    fn scales_settings(&self) -> bool {
        self.loaded.database.is_temporary()
    }

    fn build(&mut self, share: f64, context: &RunContext) -> Result<SampleBuild> {
        let started = Instant::now();
        self.share = share;
        if share > 0.0 {
            self.importer.fetch(share)?;
        }
        self.loaded.database.with_session(|session, database| {
            undo_build(session, database)?;
            self.importer.deliver(session)
        })?;
        let sample = stats_of(&mut self.loaded)?;
        self.learn_from(&sample);
        let mut handling = started.elapsed();

        if self.scales_settings() {
            let memory = (self.memory_for(&sample) / 1024).to_string();
            self.loaded
                .database
                .set(Setting::new("maintenance_work_mem", &memory));
            self.restart_with_scaled_buffers()?;
        }
        let mut timing = self
            .loaded
            .ready("building", context)?
            .run(context.ui)?
            .timing;
        if timing.wall < REPEATED_BELOW_SECONDS {
            let again = self
                .loaded
                .ready("building", context)?
                .run(context.ui)?
                .timing;
            timing.wall = timing.wall.min(again.wall);
        }

        let examining = Instant::now();
        let database = &mut self.loaded.database;
        self.loaded.indexes =
            database.with_session(|session, database| database.built_indexes(session))?;
        let page_stats = page_stats(&mut self.loaded, &sample)?;
        handling += examining.elapsed();
        Ok(SampleBuild {
            rows: sample.rows,
            seconds: timing.wall,
            index_bytes: self.loaded.indexes.iter().map(|index| index.bytes).sum(),
            usage: timing.server.unwrap_or_default(),
            page_stats,
            handling_seconds: handling.as_secs_f64(),
            total_seconds: started.elapsed().as_secs_f64(),
        })
    }

    fn try_fix(&mut self, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>> {
        let for_the_sample = match fix {
            Fix::Memory { bytes } if self.share < 1.0 => Fix::Memory {
                bytes: 2 * self.scaled(*bytes, LEAST_MEMORY),
            },
            other => other.clone(),
        };
        try_fix(&mut self.loaded, &for_the_sample, seconds)
    }
}
