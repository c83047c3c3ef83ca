//! Builds the samples of a forecast, each as a small model of the whole build.

use std::time::Instant;

use super::code::Binaries;
use super::examine::examine_server;
use super::fix::{index_definition, table_stats, try_fix};
use super::loaded::LoadedVariant;
use super::location::Location;
use super::page_stats::page_stats;
use super::readiness::SharedImport;
use super::same_rows::find_built;
use super::undo::undo_build;
use crate::bench::migration::PlannedBuild;
use crate::config::RunConfig;
use crate::error::{Error, Result, failure};
use crate::measure::forecast::{SampleBench, SampleBuild, WalLogging};
use crate::measure::{
    Facts, Fix, HASH_ENTRIES_A_PAGE, MEGABYTE, PAGE_BYTES, Repeats, RunContext, TableStats, Timing,
    keeps_ranges_whole,
};
use crate::os::disk::WorkFolder;
use crate::os::machine::{available_memory, cores};
use crate::postgres::major;
use crate::postgres::settings::{self, Setting};
use crate::postgres::table_tree::set_parallel_workers;
use crate::record::{TriedFix, Warning};
use crate::workload::sql::{CreateIndex, Names, Statement};

/// These spill or flush as often with a share of the memory on that share of the rows.
const METHODS_THAT_SCALE: [&str; 4] = ["btree", "hash", "gist", "gin"];
/// With less, a sort would merge in more passes than the real one.
const LEAST_MEMORY: u64 = 4 * MEGABYTE;
const LEAST_BUFFERS: u64 = MEGABYTE;
/// One hiccup of the machine can double so short a build, and the forecast with it.
const REPEATED_BELOW_SECONDS: f64 = 0.2;

/// The class of SQLSTATE for a duplicate, a null in a primary key, or rows that exclude each other.
const VIOLATED_CONSTRAINT: &str = "23";

pub struct SampleServer {
    importer: SharedImport,
    loaded: LoadedVariant,
    /// What the migration does to the keys before the build.
    updates: Vec<String>,
    whole: TableStats,
    wal_logging: WalLogging,
    /// The `shared_buffers` of the whole build.
    buffer_bytes: u64,
    /// The size of one index or partition without rows.
    empty_bytes: u64,
    /// The last sample's share of the table.
    share: f64,
    /// How many other rows of the last sample had the key of its average row, for a hash index.
    others_alike: Option<f64>,
    /// How a sample's rows have violated the index's constraint, which later samples are without.
    pub violation: Option<String>,
}

impl SampleServer {
    /// `config` has one variant, which is the build.
    pub(super) fn new(
        config: &RunConfig,
        importer: SharedImport,
        build: &PlannedBuild,
        context: &RunContext,
    ) -> Result<SampleServer> {
        let (variant, table_definition) = (config.servers()[0], &importer.table_definition);
        context.ui.doing("preparing the server");
        let binaries = Binaries::obtain(&variant.source, &variant.name, context)?;
        let mut database = importer.database(variant, |locale| {
            Location::new(&variant.source, &binaries, locale, context.stop)
        })?;
        let versions = [database.connect()?.version, table_definition.version];
        (database.set_up).take_live_index(build.live_index.clone(), versions);
        let mut loaded = LoadedVariant::new("the sample", database, binaries);
        loaded.ready("building", context)?.run(context.ui)?;
        find_built(&mut loaded, true)?;
        examine_server(&mut loaded, &config.setting_names())?;

        let parts = Vec::from_iter(table_definition.tables.iter().filter(|it| it.pages > 0));
        let whole = TableStats {
            rows: table_definition.extent.rows,
            pages: table_definition.extent.pages,
            largest_part_pages: parts.iter().map(|it| it.pages).max().unwrap_or(0),
            parts: parts.len() as u64,
            free_shared_memory: table_definition.free_shared_memory,
            ..stats_of(&mut loaded)?
        };
        let is_set = |name| config.setting_names().contains(&name);
        let mut buffer_bytes = table_definition.shared_buffer_bytes;
        let range = pages_per_range(&loaded);
        let is_minimal_here = loaded.database.with_session(|session, database| {
            if is_set("shared_buffers") {
                buffer_bytes = settings::shared_buffer_bytes(session)?;
            }
            if whole.parallelism.is_some() && database.is_temporary() {
                for part in table_definition.tables.iter().filter(|it| it.holds_rows()) {
                    let workers = match range {
                        // In a sample, workers would share each range, and merge its summaries.
                        Some(range) if keeps_ranges_whole(part.pages, range) => 0,
                        _ => whole.planned_workers_for(part.pages),
                    };
                    set_parallel_workers(session, &part.sql_name(), workers)?;
                }
            }
            Ok(settings::current(session, "wal_level")? == "minimal")
        })?;
        let source = table_definition.wal.expect("a forecast asks for it");
        let is_minimal = if is_set("wal_level") {
            is_minimal_here
        } else {
            source.is_minimal
        };
        // The file of a concurrent build is older than the transaction that fills it.
        let can_skip = build
            .on_sample
            .as_create_index()
            .is_none_or(|it| !it.is_concurrent)
            && (table_definition.version >= 130_000 || whole.method == "btree");
        let wal_logging = match (is_minimal, is_minimal_here) {
            _ if !can_skip => WalLogging::AsSampled,
            (true, _) => WalLogging::SkippedFrom(source.skip_threshold_bytes),
            (false, true) => WalLogging::Unsampled,
            (false, false) => WalLogging::AsSampled,
        };
        Ok(SampleServer {
            empty_bytes: loaded.indexes.first().map_or(0, |index| index.bytes),
            importer,
            loaded,
            updates: build.updates.clone(),
            whole,
            wal_logging,
            buffer_bytes,
            share: 0.0,
            others_alike: None,
            violation: None,
        })
    }

    /// The name that the server gives the index.
    pub fn index_name(&self) -> String {
        let whole = self.loaded.indexes.iter().find(|index| !index.is_partition);
        whole
            .map(|index| index.bare_name.clone())
            .unwrap_or_default()
    }

    /// Removes the copy. Adds what was left behind, which is the likely cause of the failure.
    pub fn fail(mut self, error: Error) -> Error {
        let error = WorkFolder::temporary().name_if_full(self.loaded.explain(error));
        match self.loaded.facts.remarks.warnings.first() {
            Some(first) if error.sqlstate().is_some() => error.then(&first.to_string()),
            _ => error,
        }
    }

    /// Removes the copy, and returns what is known of the server.
    pub fn finish(mut self) -> Facts {
        let definition = index_definition(&self.loaded).unwrap_or_default();
        let is_exclusion = self.loaded.indexes.iter().any(|it| it.exclusion.is_some());
        let mut facts = self.loaded.take_facts();
        let warnings = &mut facts.remarks.warnings;
        if major(self.whole.version) != major(self.importer.table_definition.version) {
            warnings.push(Warning::OtherMajorVersion);
        }
        if self.whole.pages == 0 {
            let table = self.whole.table.clone();
            warnings.push(Warning::EmptyTable { table });
        }
        let is_unique = definition.as_create_index().is_some_and(|it| it.is_unique);
        // The rows of a valid index have been checked already.
        let is_new = self.whole.live_index.is_none();
        if self.share < 1.0 && (is_unique || is_exclusion) && is_new {
            warnings.push(Warning::UniquenessUnchecked);
        }
        let names = Names::outside_strings(&definition.text).all;
        let has_minmax_multi = names.iter().any(|name| name.ends_with("minmax_multi_ops"));
        let may_merge = self.whole.planned_workers() > 0 && !self.loaded.database.is_temporary();
        if self.share < 1.0 && may_merge && has_minmax_multi {
            warnings.push(Warning::MergedSummaries);
        }
        if let (Some(server), true) = (&mut facts.server, self.loaded.database.is_temporary()) {
            server.settings.insert(
                "shared_buffers".into(),
                format!("{}MB", self.buffer_bytes / MEGABYTE),
            );
        }
        facts
    }

    fn build_once(&mut self, context: &RunContext) -> Result<Timing> {
        let built = self.loaded.ready("building", context)?.run(context.ui);
        let error = match built {
            Ok(built) => return Ok(built.timing),
            Err(error) => error,
        };
        let state = error
            .sqlstate()
            .filter(|it| it.starts_with(VIOLATED_CONSTRAINT));
        let definition = index_definition(&self.loaded).filter(|_| self.violation.is_none());
        let index = definition.as_ref().and_then(Statement::as_create_index);
        let Some((state, index)) = state.zip(index) else {
            return Err(error);
        };
        let cause = match state {
            "23505" => "a sample of its rows has duplicate keys",
            "23502" => "a sample of its rows has a null in the key",
            _ => "rows of a sample violate its constraint",
        };
        self.violation = Some(cause.into());
        let plain = CreateIndex {
            is_unique: false,
            table: &self.whole.table,
            ..index
        };
        self.loaded.database.set_up.statement = plain.for_a_transaction();
        self.build_once(context)
    }

    /// Each filled partition has a root and, on average, half of its last page to spare.
    fn spare_bytes(&self) -> u64 {
        let spare =
            |bytes: u64| (bytes.saturating_sub(self.empty_bytes) / 2).min(3 * PAGE_BYTES / 2);
        match self.whole.parts {
            0 | 1 => 0,
            _ => self
                .loaded
                .indexes
                .iter()
                .map(|index| spare(index.bytes))
                .sum(),
        }
    }

    fn scaled(&self, bytes: u64, least: u64) -> u64 {
        ((bytes as f64 * self.share) as u64).max(least).min(bytes)
    }

    fn memory_for(&self, sample: &TableStats) -> u64 {
        let memory = self.whole.memory_bytes;
        match self.whole.share_in_graph_memory() {
            // The sample must get through where the real build will fail, and the sum is not exact.
            _ if let Some(bytes) = self.whole.clustering_bytes() => memory.max(bytes + bytes / 4),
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
        self.whole.computes_from_large_values = sample.computes_from_large_values;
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

/// `None` unless the index is BRIN.
fn pages_per_range(loaded: &LoadedVariant) -> Option<u64> {
    let definition = index_definition(loaded)?;
    let index = definition
        .as_create_index()
        .filter(|it| it.method == "brin")?;
    Some(index.pages_per_range())
}

fn stats_of(loaded: &mut LoadedVariant) -> Result<TableStats> {
    table_stats(loaded)?.ok_or_else(|| failure!("the statement built no index"))
}

impl SampleBench for SampleServer {
    fn stats(&self) -> &TableStats {
        &self.whole
    }

    fn wal_logging(&self) -> WalLogging {
        self.wal_logging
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
            self.importer.deliver(session, share)?;
            for update in &self.updates {
                let updated = session.execute(update);
                let place = "the UPDATE of its keys, on a sample that has only the indexed table";
                updated.map_err(|error| error.at(place))?;
            }
            Ok(())
        })?;
        let sample = stats_of(&mut self.loaded)?;
        self.learn_from(&sample);
        let mut handling = started.elapsed();

        let mut memory_setting_bytes = self.whole.memory_bytes;
        if self.scales_settings() {
            memory_setting_bytes = self.memory_for(&sample);
            let memory = (memory_setting_bytes / 1024).to_string();
            self.loaded
                .database
                .set(Setting::new("maintenance_work_mem", &memory));
            self.restart_with_scaled_buffers()?;
        }
        let timing = self.build_once(context)?;
        let mut seconds = timing.on_idle_machine(cores());
        if seconds < REPEATED_BELOW_SECONDS {
            seconds = seconds.min(self.repeat(context)?);
        }
        let clustering = timing
            .phases
            .iter()
            .filter(|it| it.name.contains("k-means"));
        let clustering_share = clustering.map(|it| it.seconds).sum::<f64>() / timing.wall;

        let examining = Instant::now();
        let database = &mut self.loaded.database;
        self.loaded.indexes =
            database.with_session(|session, database| database.built_indexes(session))?;
        let page_stats = page_stats(&mut self.loaded, &sample)?;
        handling += examining.elapsed();
        Ok(SampleBuild {
            rows: sample.rows,
            largest_part_share: (sample.parts > 1)
                .then(|| sample.largest_part_pages as f64 / sample.pages as f64),
            seconds,
            clustering_seconds: seconds * clustering_share,
            memory_setting_bytes,
            spare_bytes: self.spare_bytes(),
            index_bytes: self.loaded.indexes.iter().map(|index| index.bytes).sum(),
            usage: timing.server.unwrap_or_default(),
            page_stats,
            handling_seconds: handling.as_secs_f64(),
            total_seconds: started.elapsed().as_secs_f64(),
        })
    }

    fn repeat(&mut self, context: &RunContext) -> Result<f64> {
        Ok(self.build_once(context)?.on_idle_machine(cores()))
    }

    fn try_fix(&mut self, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>> {
        let for_the_sample = match fix {
            // Clustering takes most of a sample's time, and another time in every build.
            _ if self.whole.lists.is_some() => return Ok(None),
            Fix::Memory { bytes } if self.share < 1.0 => Fix::Memory {
                bytes: 2 * self.scaled(*bytes, LEAST_MEMORY),
            },
            other => other.clone(),
        };
        try_fix(&mut self.loaded, &for_the_sample, seconds)
    }
}
