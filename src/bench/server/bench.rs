//! The driver's steps, for servers.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::code::Binaries;
use super::count::WholeCount;
use super::database::TestDatabase;
use super::digests::with_differing_indexes;
use super::dry_run::dry_run;
use super::examine::{examine_index, examine_server};
use super::fix::{note_table_stats, try_fix};
use super::guard::{self, RunningServer};
use super::load::{keep_first_rows, load_dataset};
use super::loaded::LoadedVariant;
use super::location::Location;
use super::measured::{list_measured_builds, refuse_empty_index};
use super::profiling::Profiler;
use super::querying::{check_operators, examine_queries, profile_queries, typical_queries};
use super::readiness::{SharedImport, import_for_runs};
use super::recorded::workload_facts;
use super::rounds::time_round;
use super::same_rows::{find_built, take_rows_from};
use super::script_load::ScriptPlan;
use super::search_time::SearchTime;
use super::work::{Cut, count_work, why_not_counted};
use super::writes::time_writes;
use crate::bench::parallel::each_in_parallel;
use crate::config::{RunConfig, ServerVariant, WorkloadConfig, digest_of};
use crate::error::{Result, bad_input, failure};
use crate::measure::{
    Bench, Facts, Fix, Grouping, Instructions, LayoutSupply, Plan, Profiled, Round, RunContext,
    Timing, TimingError, WarmupBuild, WorkloadFacts, may_have_stalled, plan_whole_builds,
};
use crate::os::machine::cores;
use crate::postgres::catalog::Fingerprint;
use crate::postgres::indexes;
use crate::postgres::locale::Locale;
use crate::postgres::queries::{Effort, SearchableKey};
use crate::profile::Recording;
use crate::record::{Quantity, TriedFix, Warning};
use crate::workload::queries::QuerySet;
use crate::workload::{Experiment, Workload};

/// The rows of the first variant that built, which all others must have too.
#[derive(Clone, Copy)]
struct ReferenceRows {
    variant: usize,
    fingerprint: Fingerprint,
}

pub struct ServerBench<'a> {
    config: &'a RunConfig,
    workload: &'a Workload,
    variants: Vec<&'a ServerVariant>,
    running: Vec<RunningServer>,
    importer: Option<SharedImport>,
    /// In the order of the variants. `None` for one that is not loaded.
    loaded_variants: Vec<Option<LoadedVariant>>,
    reference: Option<ReferenceRows>,
    /// The same for all variants.
    queries: Option<QuerySet>,
    search_time: SearchTime,
    started: Instant,
    compiling: Duration,
    /// How many the plan has, if more than one.
    layouts: Option<usize>,
}

impl<'a> ServerBench<'a> {
    pub fn new(
        config: &'a RunConfig,
        workload: &'a Workload,
        import: Option<&SharedImport>,
    ) -> Self {
        ServerBench {
            config,
            workload,
            variants: config.servers(),
            running: Vec::new(),
            importer: import.cloned(),
            loaded_variants: config.variants.iter().map(|_| None).collect(),
            reference: None,
            queries: config.queries.clone(),
            search_time: SearchTime::new(config.awaited().contains(&Quantity::QueryTime)),
            started: Instant::now(),
            compiling: Duration::ZERO,
            layouts: None,
        }
    }

    fn loaded(&mut self, at: usize) -> &mut LoadedVariant {
        self.loaded_variants[at]
            .as_mut()
            .expect("the driver loads a variant first")
    }

    /// With the workload's table and its rows.
    fn database(
        &mut self,
        at: usize,
        binaries: &Binaries,
        context: &RunContext,
    ) -> Result<TestDatabase> {
        let variant = self.variants[at];
        let make_location =
            |locale: &Locale| Location::new(&variant.source, binaries, locale, context.stop);
        if let Some(importer) = &self.importer {
            let mut database = importer.database(variant, make_location)?;
            context.ui.doing("reading the table");
            importer.fetch(1.0)?;
            database.with_session(|session, _| importer.deliver(session, 1.0))?;
            return Ok(database);
        }
        let blank = || {
            let location = make_location(&Locale::default())?;
            TestDatabase::new(location, &variant.settings, context.stop)
        };
        let mut database = blank()?;
        match self.workload {
            Workload::Table(dataset) => database.fill(|session| load_dataset(session, dataset))?,
            Workload::Script(script) => {
                let is_running = !database.is_temporary();
                let plan = match ScriptPlan::from_text(script) {
                    Some(plan) => plan,
                    None => {
                        let mut session = database.loading_session()?;
                        let plan = ScriptPlan::from_trial(&mut session, script, is_running)?;
                        drop((session, database));
                        database = blank()?;
                        plan
                    }
                };
                database.fill(|it| plan.load(it, script, &variant.settings, is_running))?;
            }
            Workload::Imported(_) => unreachable!("`prepare` has made an importer"),
        }
        if let Some(index) = &variant.index {
            database.set_up.replace_measured(&index.text);
        }
        if let Some(rows) = self.config.first_rows {
            database.with_session(|session, database| {
                keep_first_rows(session, &database.set_up.statement, rows)
            })?;
            // That rebuilt the table's other indexes.
            database.before.indexes = database.with_session(|session, _| indexes::list(session))?;
        }
        Ok(database)
    }

    /// Temporary tables live in one connection, which rules out whatever needs a new server.
    fn refuse_temporary_tables(&self, binaries: &Binaries) -> Result<()> {
        let wants_layouts =
            binaries.supply() != LayoutSupply::One && self.config.layouts != Some(1);
        if self.config.collect.instructions {
            Err(bad_input!(
                "--count-instructions builds in a new backend, which cannot see the workload's \
                 temporary tables; make them UNLOGGED"
            ))
        } else if self.config.writes.is_some() {
            Err(bad_input!(
                "--writes runs on a copy of the database, which lacks the workload's temporary \
                 tables; make them UNLOGGED"
            ))
        } else if wants_layouts {
            Err(bad_input!(
                "each code layout needs a restart, which would lose the workload's temporary \
                 tables; make them UNLOGGED, or pass --layouts 1"
            ))
        } else {
            Ok(())
        }
    }

    /// Builds once. Returns the warm-up, and the rows that its index covers.
    fn build_once(
        &mut self,
        at: usize,
        context: &RunContext,
    ) -> Result<(WarmupBuild, Fingerprint)> {
        let is_sampled = self.config.collect.profiles;
        let only_scans = match self.workload {
            _ if self.variants[at].index.is_some() => false,
            Workload::Table(dataset) => matches!(dataset.experiment, Experiment::CountScan),
            _ => false,
        };
        let is_diagnosed = self.config.collect.diagnoses;
        let loaded = self.loaded(at);
        if is_diagnosed {
            note_table_stats(loaded)?;
        }
        let warmup = loaded.warmup(is_sampled, context);
        let warmup = warmup.map_err(|error| loaded.explain(error))?;
        let fingerprint = find_built(loaded, !only_scans)?;
        if is_diagnosed {
            note_table_stats(loaded)?;
        }
        Ok((warmup, fingerprint))
    }

    /// Copies the reference's rows to a variant that set-up gave others, and builds once on them.
    fn build_on_copied_rows(
        &mut self,
        at: usize,
        reference: ReferenceRows,
        context: &RunContext,
    ) -> Result<WarmupBuild> {
        let Ok([Some(own), Some(other)]) = self
            .loaded_variants
            .get_disjoint_mut([at, reference.variant])
        else {
            unreachable!("two different variants have built");
        };
        let difference = format!("set-up gave {} other rows than {}", own.name, other.name);
        let failed = |cause: &str| {
            failure!(
                "{difference}, and copying them {cause}; make it give equal rows, without random()"
            )
        };
        match take_rows_from(own, other) {
            Err(error) if error.ends_run() => return Err(error),
            Err(error) => return Err(failed(&format!("failed ({error})"))),
            Ok(()) => {}
        }
        let (warmup, fingerprint) = self.build_once(at, context)?;
        if fingerprint != reference.fingerprint {
            return Err(failed("did not make them equal"));
        }
        let warning = Warning::RowsReplaced {
            variant: self.variants[at].name.clone(),
            reference: self.variants[reference.variant].name.clone(),
        };
        self.loaded(at).facts.remarks.warnings.push(warning);
        Ok(warmup)
    }

    /// The user's queries, or else the default searches of the first variant that can make any.
    fn queries_for(&mut self, at: usize, build_seconds: f64) -> Result<Option<QuerySet>> {
        if self.queries.is_none() {
            let set_up = self.loaded_variants.iter().flatten();
            let keys: Vec<SearchableKey> =
                set_up.flat_map(|other| other.dry_run_key.clone()).collect();
            self.queries = typical_queries(self.loaded(at), &keys, build_seconds)?;
        }
        Ok(self.queries.clone())
    }

    /// Checks the warm-up's index, and adds what using it takes to the warm-up's timing.
    fn examine(&mut self, at: usize, timing: &mut Timing) -> Result<()> {
        let config = self.config;
        examine_server(self.loaded(at), &config.setting_names())?;
        examine_index(self.loaded(at), config.collect)?;
        if config.collect.index_facts
            && !config.collect.skips_queries
            && !self.loaded(at).indexes.is_empty()
            && let Some(queries) = self.queries_for(at, timing.wall)?
        {
            let loaded = self.loaded(at);
            let pass = examine_queries(loaded, queries)?;
            timing.query_passes.extend(pass);
            check_operators(loaded, Effort::usual(timing.wall))?;
        }
        if config.collect.query_profiles {
            profile_queries(self.loaded(at))?;
        }
        if let Some(writes) = &config.writes {
            time_writes(self.loaded(at), writes, timing)?;
        }
        Ok(())
    }

    /// A postmaster ends with the thread that started it, so this one starts each anew afterwards.
    fn each_at_once<T: Send>(
        &mut self,
        threads: usize,
        variants: &[usize],
        work: impl Fn(&mut LoadedVariant) -> Result<T> + Sync,
    ) -> Vec<Result<T>> {
        let all = loaded_among(&mut self.loaded_variants, variants);
        let mut results = each_in_parallel(threads, all, |loaded| {
            let result = work(loaded).map_err(|error| loaded.explain(error));
            if let Some(cluster) = loaded.database.cluster() {
                cluster.stop();
            }
            result
        });
        let all = loaded_among(&mut self.loaded_variants, variants);
        for (loaded, result) in all.into_iter().zip(&mut results) {
            if result.is_ok()
                && let Err(error) = loaded.database.restart()
                && !error.is_stop()
            {
                *result = Err(error);
            }
        }
        results
    }

    fn each_until_stopped<T>(
        &mut self,
        variants: &[usize],
        work: impl Fn(&mut LoadedVariant) -> Result<T>,
    ) -> Vec<Result<T>> {
        let mut results = Vec::new();
        for at in variants {
            let loaded = self.loaded(*at);
            let result = work(loaded).map_err(|error| loaded.explain(error));
            let is_stopped = result.as_ref().is_err_and(|error| error.ends_run());
            results.push(result);
            if is_stopped {
                break;
            }
        }
        results
    }
}

/// `variants` are positions, in order.
fn loaded_among<'a>(
    all: &'a mut [Option<LoadedVariant>],
    variants: &[usize],
) -> Vec<&'a mut LoadedVariant> {
    let wanted = all
        .iter_mut()
        .enumerate()
        .filter(|(at, _)| variants.contains(at));
    wanted.filter_map(|(_, loaded)| loaded.as_mut()).collect()
}

impl Bench for ServerBench<'_> {
    fn prepare(&mut self, context: &RunContext) -> Result<()> {
        self.running = guard::admit(self.config, self.workload, context)?;
        if self.importer.is_none() {
            self.importer = import_for_runs(self.config, 1, &[], context)?;
        }
        Ok(())
    }

    fn load(&mut self, at: usize, context: &RunContext) -> Result<()> {
        let ServerVariant {
            name,
            source,
            index,
            ..
        } = self.variants[at];
        let started = Instant::now();
        let binaries = Binaries::obtain(source, name, context);
        self.compiling += started.elapsed();
        let binaries = binaries?;
        context.ui.doing(&format!("{name}: loading"));
        let database = self.database(at, &binaries, context)?;
        if database.has_temporary_tables {
            self.refuse_temporary_tables(&binaries)?;
        }
        let mut loaded = LoadedVariant::new(name, database, binaries);
        loaded.writes_without_index = at == 0;
        loaded.queries_every_build = self.config.limits_loss_of(Quantity::Recall);
        // A shape's default btree does not suit every type.
        let is_shape = matches!(self.config.workload, WorkloadConfig::Shape(_));
        loaded.runs_users_statements =
            self.config.queries.is_some() || self.config.writes.is_some();
        if loaded.runs_users_statements || index.is_some() || is_shape {
            loaded.dry_run_key = dry_run(&mut loaded.database, self.config)?;
        }
        self.loaded_variants[at] = Some(loaded);
        Ok(())
    }

    fn warmup(&mut self, at: usize, context: &RunContext) -> Result<Option<WarmupBuild>> {
        let (mut warmup, fingerprint) = self.build_once(at, context)?;
        // By the wall clock, a busy machine leaves a tight limit undecided.
        if !self.config.loss_limits.is_empty() && may_have_stalled(&warmup.timing) {
            (warmup, _) = self.build_once(at, context)?;
        }
        let reference = *self.reference.get_or_insert(ReferenceRows {
            variant: at,
            fingerprint,
        });
        if fingerprint != reference.fingerprint {
            warmup = self.build_on_copied_rows(at, reference, context)?;
        }
        refuse_empty_index(self.loaded(at), reference.fingerprint.rows)?;
        list_measured_builds(self.loaded(at), &warmup.timing)?;
        context
            .ui
            .doing(&format!("{}: checking the index", self.variants[at].name));
        let examined = self.examine(at, &mut warmup.timing);
        examined.map_err(|error| self.loaded(at).explain(error))?;
        Ok(Some(warmup))
    }

    fn plan(&mut self, warmups: &[&WarmupBuild], context: &RunContext) -> Result<Plan> {
        let plan = plan_whole_builds(&self.config.spec(), warmups, self.spent_seconds())?;
        // The warm-up builds are already spent, so a long run is announced and not refused.
        context.announce_if_long(&plan, "; Ctrl-C keeps the rounds that have finished");
        if let Grouping::Layouts(layouts) = plan.grouping {
            self.layouts = Some(layouts);
        }
        Ok(plan)
    }

    fn time(
        &mut self,
        plan: &Plan,
        rounds: Range<usize>,
        variants: &[usize],
        context: &RunContext,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), TimingError> {
        for number in rounds {
            let writes = self.config.writes.as_ref();
            match time_round(
                &mut self.loaded_variants,
                variants,
                plan,
                number,
                writes,
                &mut self.search_time,
                context,
            ) {
                Ok(round) => keep(round),
                Err(TimingError::Variant { at, error }) => {
                    let error = self.loaded(at).explain(error);
                    return Err(TimingError::Variant { at, error });
                }
                Err(error) => return Err(error),
            }
            context.ui.advance(plan.round_seconds);
        }
        Ok(())
    }

    fn facts_so_far(&self, at: usize) -> Facts {
        let loaded = self.loaded_variants[at].as_ref();
        loaded.map(LoadedVariant::facts_so_far).unwrap_or_default()
    }

    fn spent_seconds(&self) -> f64 {
        (self.started.elapsed() - self.compiling).as_secs_f64()
    }

    fn recheck(&mut self, at: usize, live: &[usize], context: &RunContext) -> Result<()> {
        if !with_differing_indexes(&self.loaded_variants, live).contains(&at) {
            return Ok(());
        }
        let budget = self.config.stopping.budget_seconds;
        // Right answers are worth a tenth of the budget, even once it is spent.
        let left = budget.map(|budget| (budget - self.spent_seconds()).max(budget / 10.0));
        let left = left.map(|left| left / live.len() as f64);
        let loaded = self.loaded(at);
        context
            .ui
            .doing(&format!("{}: checking more searches", loaded.name));
        check_operators(loaded, Effort::harder(left)).map_err(|error| loaded.explain(error))
    }

    fn describe(&mut self, at: usize) -> Result<Facts> {
        Ok(self.loaded_variants[at]
            .as_mut()
            .map(LoadedVariant::take_facts)
            .unwrap_or_default())
    }

    fn profile(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Recording>> {
        let profiler = Profiler {
            samples: self.config.collect.samples,
            layouts: self.layouts,
            turn: Mutex::default(),
            context,
        };
        if self.layouts.is_none() {
            return self.each_until_stopped(variants, |loaded| profiler.profile(loaded));
        }
        self.each_at_once(2, variants, |loaded| profiler.profile(loaded))
    }

    fn try_fix(&mut self, at: usize, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>> {
        try_fix(self.loaded(at), fix, seconds)
    }

    fn count(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Instructions>> {
        context.ui.doing("counting instructions");
        let firsts = self.each_at_once(cores(), variants, |loaded| {
            loaded.restore_layout()?;
            let count = WholeCount::of(&mut loaded.database)?;
            Ok(loaded.whole_count.insert(count).instructions())
        });
        let all = self.loaded_variants.iter().flatten();
        let counts = Vec::from_iter(all.filter_map(|loaded| loaded.whole_count.as_ref()));
        if WholeCount::agree(&counts) {
            return firsts;
        }
        let repeated = self.each_at_once(cores(), variants, |loaded| {
            let Some(count) = &mut loaded.whole_count else {
                return Ok(None);
            };
            count.repeat(&mut loaded.database)?;
            Ok(Some(count.instructions()))
        });
        let both = firsts.into_iter().zip(repeated);
        both.map(|(first, repeated)| first.and_then(|first| Ok(repeated?.unwrap_or(first))))
            .collect()
    }

    /// Counts do not depend on the machine's load, so the variants are counted at once.
    fn count_work(&mut self, profiles: Vec<Profiled>, context: &RunContext) -> Vec<Result<()>> {
        let runs_imported_code = self.importer.as_ref().is_some_and(|importer| {
            let mut dependencies = importer.table_definition.dependencies.iter();
            dependencies.any(|dependency| dependency.as_function().is_some())
        });
        let why_not =
            |loaded: &LoadedVariant| why_not_counted(&loaded.database, runs_imported_code);
        let workload = digest_of(&self.config.workload);
        let all = self.loaded_variants.iter().flatten();
        let rows = self.reference.map_or(0, |it| it.fingerprint.rows);
        let mut cut = Cut::for_builds(rows, all.flat_map(|loaded| &loaded.warmup_timing));
        let variants: Vec<usize> = profiles.iter().map(|it| it.variant).collect();
        let mut counted = loaded_among(&mut self.loaded_variants, &variants);
        if let Some(first) = counted.first_mut().filter(|first| why_not(first).is_none()) {
            // Whatever fails here fails again in the count, which reports it.
            cut = cut.preferring_cached(first, &workload).unwrap_or(cut);
        }
        context.ui.doing("counting calls");
        let jobs = counted.into_iter().zip(profiles);
        each_in_parallel(cores(), jobs, |(loaded, Profiled { recording, .. })| {
            if let Some(why) = why_not(loaded) {
                recording.work_refusal = Some(why.into());
                return Ok(());
            }
            count_work(loaded, cut, &workload, recording)
        })
    }

    fn finish(&mut self) -> WorkloadFacts {
        let first = self.loaded_variants.iter().flatten().next();
        let set_up = first.map(|loaded| &loaded.database.set_up);
        let rows = self.reference.map(|reference| reference.fingerprint);
        let mut facts = workload_facts(self.workload, set_up, rows);
        if let Some(index) = &self.variants[0].index {
            facts.info.statement.clone_from(&index.text);
        }
        facts.info.search = self.queries.take().and_then(|queries| queries.pattern);
        self.loaded_variants.clear();
        for server in &self.running {
            server.review(&mut facts.remarks);
        }
        facts
    }
}
