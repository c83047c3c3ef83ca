//! The driver's steps, for servers.

use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use super::blanks::BlankClusters;
use super::carrier::Carrier;
use super::code::Binaries;
use super::contender::Contender;
use super::count::count_instructions;
use super::digests::with_differing_indexes;
use super::ground::Ground;
use super::guard::{self, RunningServer};
use super::load::{keep_first_rows, load_dataset, load_script};
use super::readiness::import_for_runs;
use super::recorded::workload_facts;
use super::rehearsal::rehearse;
use super::rounds::time_round;
use super::workspace::Workspace;
use crate::error::{Result, bad_input, failure};
use crate::measure::{
    Bench, Blocking, Facts, Halt, Host, Instructions, LayoutSupply, Plan, Remedy, Round, Timing,
    Trial, WorkloadFacts, plan_whole_builds,
};
use crate::postgres::catalog::Fingerprint;
use crate::postgres::indexes;
use crate::postgres::locale::Locale;
use crate::postgres::queries::{Effort, SearchableKey};
use crate::profile::Recording;
use crate::record::TriedCure;
use crate::spec::{ServerVariant, Spec, WorkloadSpec};
use crate::workload::queries::QuerySet;
use crate::workload::{Experiment, Workload};

/// The rows of the first variant that built, which all others must have too.
#[derive(Clone, Copy)]
struct ReferenceRows {
    variant: usize,
    fingerprint: Fingerprint,
}

pub struct ServerBench<'a> {
    spec: &'a Spec,
    workload: &'a Workload,
    variants: Vec<&'a ServerVariant>,
    running: Vec<RunningServer>,
    carrier: Option<Rc<Carrier>>,
    /// In the order of the variants. `None` for one that is not loaded.
    contenders: Vec<Option<Contender>>,
    reference: Option<ReferenceRows>,
    /// The same for all variants.
    queries: Option<QuerySet>,
    started: Instant,
    /// How many the plan has, if more than one.
    layouts: Option<usize>,
    blanks: Option<&'a mut BlankClusters>,
}

impl<'a> ServerBench<'a> {
    pub fn new(spec: &'a Spec, workload: &'a Workload) -> Self {
        ServerBench {
            spec,
            workload,
            variants: spec.servers(),
            running: Vec::new(),
            carrier: None,
            contenders: spec.variants.iter().map(|_| None).collect(),
            reference: None,
            queries: spec.queries.clone(),
            started: Instant::now(),
            layouts: None,
            blanks: None,
        }
    }

    pub fn reusing(mut self, blanks: &'a mut BlankClusters) -> Self {
        self.blanks = Some(blanks);
        self
    }

    /// `carrier` is that of an earlier run, to which the user has agreed.
    pub fn sharing(mut self, carrier: Option<Rc<Carrier>>) -> Self {
        self.carrier = carrier;
        self
    }

    fn contender(&mut self, at: usize) -> &mut Contender {
        self.contenders[at]
            .as_mut()
            .expect("the driver loads a variant first")
    }

    /// With the workload's table and its rows.
    fn workspace(&mut self, at: usize, binaries: &Binaries, host: &Host) -> Result<Workspace> {
        let variant = self.variants[at];
        let mut make_ground = |locale: &Locale| {
            Ground::new(
                &variant.source,
                binaries,
                locale,
                self.blanks.as_deref_mut(),
                host.stop,
            )
        };
        if let Some(carrier) = &self.carrier {
            let mut workspace = carrier.workspace(variant, make_ground)?;
            if !carrier.has_fetched() {
                host.ui.doing("reading the table");
                carrier.fetch(1.0)?;
            }
            workspace.with_session(|session, _| carrier.deliver(session))?;
            return Ok(workspace);
        }
        let mut workspace = Workspace::new(
            make_ground(&Locale::default())?,
            &variant.settings,
            host.stop,
        )?;
        match self.workload {
            Workload::Table(dataset) => workspace.fill(|session| load_dataset(session, dataset))?,
            Workload::Script(script) => workspace.fill(|session| load_script(session, script))?,
            Workload::Carried(_) => unreachable!("`prepare` has made a carrier"),
        }
        if let Some(index) = &variant.index {
            workspace.loaded.statement.clone_from(&index.text);
        }
        if let Some(rows) = self.spec.first_rows {
            workspace.with_session(|session, workspace| {
                keep_first_rows(session, &workspace.loaded.statement, rows)
            })?;
            // That rebuilt the table's other indexes.
            workspace.before.indexes =
                workspace.with_session(|session, _| indexes::list(session))?;
        }
        Ok(workspace)
    }

    /// Temporary tables live in one connection, which rules out whatever needs a new server.
    fn refuse_temporary_tables(&self, binaries: &Binaries) -> Result<()> {
        let wants_layouts = binaries.supply() != LayoutSupply::One && self.spec.layouts != Some(1);
        if self.spec.collect.instructions {
            Err(bad_input!(
                "--count-instructions builds in a new backend, which cannot see the workload's \
                 temporary tables; make them UNLOGGED"
            ))
        } else if self.spec.writes.is_some() {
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

    /// Builds once. Returns the trial, and the rows that its index covers.
    fn build_once(&mut self, at: usize, host: &Host) -> Result<(Trial, Fingerprint)> {
        let is_sampled = self.spec.collect.profiles;
        let only_scans = match self.workload {
            _ if self.variants[at].index.is_some() => false,
            Workload::Table(dataset) => matches!(dataset.experiment, Experiment::CountScan),
            _ => false,
        };
        let is_diagnosed = self.spec.collect.diagnoses;
        let contender = self.contender(at);
        if is_diagnosed {
            contender.survey_if_possible()?;
        }
        let trial = contender.trial(is_sampled, host);
        let trial = trial.map_err(|error| contender.explain(error))?;
        let fingerprint = contender.find_built(!only_scans)?;
        if is_diagnosed {
            contender.survey_if_possible()?;
        }
        Ok((trial, fingerprint))
    }

    /// Copies the reference's rows to a variant that set-up gave others, and builds once on them.
    fn build_on_copied_rows(
        &mut self,
        at: usize,
        reference: ReferenceRows,
        host: &Host,
    ) -> Result<Trial> {
        let Ok([Some(own), Some(other)]) =
            self.contenders.get_disjoint_mut([at, reference.variant])
        else {
            unreachable!("two different variants have built");
        };
        let difference = format!("set-up gave {} other rows than {}", own.name, other.name);
        let failed = |cause: &str| {
            failure!(
                "{difference}, and copying them {cause}; make it give equal rows, without random()"
            )
        };
        match own.take_rows_from(other) {
            Err(error) if error.ends_run() => return Err(error),
            Err(error) => return Err(failed(&format!("failed ({error})"))),
            Ok(()) => {}
        }
        let (trial, fingerprint) = self.build_once(at, host)?;
        if fingerprint != reference.fingerprint {
            return Err(failed("did not make them equal"));
        }
        let warning = format!("{difference}, so they were replaced with a copy of that variant's");
        self.contender(at).facts.remarks.warnings.push(warning);
        Ok(trial)
    }

    /// Refuses a build whose time would say nothing of the index that the user means.
    fn check_what_is_measured(
        &mut self,
        at: usize,
        reference: ReferenceRows,
        trial: &Trial,
    ) -> Result<()> {
        // A shape's script is ours, and `--index` says which index is meant.
        let script = match &self.spec.workload {
            WorkloadSpec::Script(script) if self.variants[at].index.is_none() => Some(&**script),
            _ => None,
        };
        let contender = self.contender(at);
        if let Some(script) = script.filter(|_| at == reference.variant) {
            contender.refuse_hidden_builds(script, trial.timing.wall)?;
        }
        contender.refuse_empty_index(reference.fingerprint.rows, script)
    }

    /// The user's queries, or else the default searches of the first variant that can make any.
    fn queries_for(&mut self, at: usize) -> Result<Option<QuerySet>> {
        if self.queries.is_none() {
            let loaded = self.contenders.iter().flatten();
            let keys: Vec<SearchableKey> = loaded
                .flat_map(|other| other.rehearsed_key.clone())
                .collect();
            self.queries = self.contender(at).typical_queries(&keys)?;
        }
        Ok(self.queries.clone())
    }

    /// Checks the trial's index, and adds what using it takes to the trial's timing.
    fn examine(&mut self, at: usize, timing: &mut Timing) -> Result<()> {
        let spec = self.spec;
        self.contender(at).examine_server(&spec.setting_names())?;
        self.contender(at).examine_index(spec.collect)?;
        if spec.collect.index_facts
            && !self.contender(at).indexes.is_empty()
            && let Some(queries) = self.queries_for(at)?
        {
            let contender = self.contender(at);
            let pass = contender.examine_queries(queries)?;
            timing.query_passes.extend(pass);
            contender.check_operators(Effort::usual(timing.wall))?;
        }
        if spec.collect.query_profiles {
            self.contender(at).profile_queries()?;
        }
        if let Some(writes) = &spec.writes {
            self.contender(at).time_writes(writes, timing)?;
        }
        Ok(())
    }

    fn each_until_stopped<T>(
        &mut self,
        variants: &[usize],
        work: impl Fn(&mut Contender) -> Result<T>,
    ) -> Vec<Result<T>> {
        let mut results = Vec::new();
        for at in variants {
            let contender = self.contender(*at);
            let result = work(contender).map_err(|error| contender.explain(error));
            let is_stopped = result.as_ref().is_err_and(|error| error.ends_run());
            results.push(result);
            if is_stopped {
                break;
            }
        }
        results
    }
}

impl Bench for ServerBench<'_> {
    fn prepare(&mut self, host: &Host) -> Result<()> {
        self.running = guard::admit(self.spec, self.workload, host)?;
        if self.carrier.is_none() {
            self.carrier = import_for_runs(self.spec, 1, &[], host)?;
        }
        Ok(())
    }

    fn load(&mut self, at: usize, host: &Host) -> Result<()> {
        let ServerVariant {
            name,
            source,
            index,
            ..
        } = self.variants[at];
        let binaries = Binaries::obtain(source, name, host)?;
        host.ui.doing(&format!("{name}: loading"));
        let workspace = self.workspace(at, &binaries, host)?;
        if workspace.has_temporary_tables {
            self.refuse_temporary_tables(&binaries)?;
        }
        let mut contender = Contender::new(name, workspace, binaries);
        contender.writes_without_index = at == 0;
        // A shape's default btree does not suit every type.
        let is_shape = matches!(self.spec.workload, WorkloadSpec::Shape(_));
        let has_users_sql =
            index.is_some() || self.spec.queries.is_some() || self.spec.writes.is_some();
        if has_users_sql || is_shape {
            contender.rehearsed_key = rehearse(&mut contender.workspace, self.spec)?;
        }
        self.contenders[at] = Some(contender);
        Ok(())
    }

    fn trial(&mut self, at: usize, host: &Host) -> Result<Option<Trial>> {
        let (mut trial, fingerprint) = self.build_once(at, host)?;
        let reference = *self.reference.get_or_insert(ReferenceRows {
            variant: at,
            fingerprint,
        });
        if fingerprint != reference.fingerprint {
            trial = self.build_on_copied_rows(at, reference, host)?;
        }
        self.check_what_is_measured(at, reference, &trial)?;
        host.ui
            .doing(&format!("{}: checking the index", self.variants[at].name));
        let examined = self.examine(at, &mut trial.timing);
        examined.map_err(|error| self.contender(at).explain(error))?;
        Ok(Some(trial))
    }

    fn plan(&mut self, trials: &[&Trial], host: &Host) -> Result<Plan> {
        let plan = plan_whole_builds(self.spec, trials, self.started.elapsed().as_secs_f64())?;
        // The trial builds are already spent, so a long run is announced and not refused.
        host.announce_if_long(
            plan.total_seconds,
            "; Ctrl-C keeps the rounds that have finished",
        );
        if let Blocking::Layouts(layouts) = plan.blocking {
            self.layouts = Some(layouts);
        }
        Ok(plan)
    }

    fn time(
        &mut self,
        plan: &Plan,
        rounds: Range<usize>,
        variants: &[usize],
        host: &Host,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), Halt> {
        for number in rounds {
            let writes = self.spec.writes.as_ref();
            match time_round(&mut self.contenders, variants, plan, number, writes, host) {
                Ok(round) => keep(round),
                Err(Halt::Variant { at, error }) => {
                    let error = self.contender(at).explain(error);
                    return Err(Halt::Variant { at, error });
                }
                Err(halt) => return Err(halt),
            }
            host.ui.advance(plan.round_seconds);
        }
        for at in with_differing_indexes(&self.contenders, variants) {
            let contender = self.contender(at);
            host.ui
                .doing(&format!("{}: checking more searches", contender.name));
            if let Err(error) = contender.search_harder() {
                let error = contender.explain(error);
                return Err(Halt::Variant { at, error });
            }
        }
        Ok(())
    }

    fn describe(&mut self, at: usize) -> Result<Facts> {
        Ok(self.contenders[at]
            .as_mut()
            .map(Contender::take_facts)
            .unwrap_or_default())
    }

    fn profile(&mut self, variants: &[usize], host: &Host) -> Vec<Result<Recording>> {
        let layouts = self.layouts;
        self.each_until_stopped(variants, |contender| contender.profile(layouts, host))
    }

    fn try_remedy(
        &mut self,
        at: usize,
        remedy: &Remedy,
        seconds: f64,
    ) -> Result<Option<TriedCure>> {
        self.contender(at).try_remedy(remedy, seconds)
    }

    fn count(&mut self, variants: &[usize], host: &Host) -> Vec<Result<Instructions>> {
        self.each_until_stopped(variants, |contender| {
            host.ui
                .doing(&format!("{}: counting instructions", contender.name));
            count_instructions(&mut contender.workspace)
        })
    }

    fn finish(&mut self) -> WorkloadFacts {
        let first = self.contenders.iter().flatten().next();
        let statement = first.map(|contender| contender.workspace.loaded.statement.as_str());
        let rows = self.reference.map(|reference| reference.fingerprint);
        let mut facts = workload_facts(self.workload, statement.unwrap_or_default(), rows);
        if let Some(index) = &self.variants[0].index {
            facts.info.statement.clone_from(&index.text);
        }
        facts.info.search = self.queries.take().and_then(|queries| queries.pattern);
        self.contenders.clear();
        for server in &self.running {
            server.review(&mut facts.remarks);
        }
        facts
    }
}
