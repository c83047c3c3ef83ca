//! One run's whole request.

use serde::Serialize;

use super::variant::{ServerSource, ServerVariant, VariantSpec};
use super::workload::WorkloadSpec;
use crate::error::{Result, bad_input};
use crate::postgres::connect::Address;
use crate::postgres::origin::Wanted;
use crate::record::Schedule;
use crate::workload::Overrides;
use crate::workload::queries::QuerySet;
use crate::workload::writes::WriteSet;

#[derive(Debug, Clone, Serialize)]
pub struct Spec {
    pub workload: WorkloadSpec,
    pub overrides: Overrides,
    /// For a table that the workload fills by itself: only this many of its rows are kept.
    pub first_rows: Option<usize>,
    /// All of the engine or all on servers. The first is the baseline.
    pub variants: Vec<VariantSpec>,
    /// Each of these three is chosen from a trial build if it is `None`.
    pub rounds: Option<u32>,
    pub layouts: Option<u32>,
    pub schedule: Option<Schedule>,
    /// `None` for searches made from the table's own values.
    pub queries: Option<QuerySet>,
    pub writes: Option<WriteSet>,
    pub collect: Collect,
    /// How long the run should take, where its rounds are not given.
    pub budget_seconds: Option<f64>,
    /// For how many sets of comparisons the intervals must hold together. A run has one set.
    pub judged_together: usize,
}

/// What is wanted besides times.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Collect {
    /// Intervals that are worth stating. The engine then cuts a round into legs.
    pub intervals: bool,
    /// The index's shape, and the queries through it.
    pub index_facts: bool,
    /// Why a build is slow, with further builds that try the cures.
    pub diagnoses: bool,
    pub profiles: bool,
    pub query_profiles: bool,
    pub instructions: bool,
    pub index_files: bool,
    /// The run is of no use once any variant has failed, and ends there.
    pub needs_all_variants: bool,
}

impl Spec {
    /// A run by itself, with all else left to spgbench.
    pub fn new(workload: WorkloadSpec, variants: Vec<VariantSpec>, collect: Collect) -> Spec {
        Spec {
            workload,
            overrides: Overrides::default(),
            first_rows: None,
            variants,
            rounds: None,
            layouts: None,
            schedule: None,
            queries: None,
            writes: None,
            collect,
            budget_seconds: None,
            judged_together: 1,
        }
    }

    /// For a build that someone else runs.
    pub fn of_watched(name: &str, address: &Address) -> Spec {
        let variant = ServerVariant::new(name, ServerSource::Running(address.clone()));
        let workload = WorkloadSpec::Carried {
            from: address.clone(),
            wanted: Wanted::Like(name.into()),
        };
        Spec::new(
            workload,
            vec![VariantSpec::Server(variant)],
            Collect::default(),
        )
    }

    pub fn variant_names(&self) -> Vec<&str> {
        self.variants.iter().map(VariantSpec::name).collect()
    }

    /// Empty for a run of the engine.
    pub fn servers(&self) -> Vec<&ServerVariant> {
        self.variants
            .iter()
            .filter_map(VariantSpec::server)
            .collect()
    }

    /// Builds, and on servers also searches and any writes.
    pub fn kinds_of_work(&self) -> usize {
        1 + usize::from(!self.servers().is_empty()) + usize::from(self.writes.is_some())
    }

    /// The settings that any variant asks for.
    pub fn setting_names(&self) -> Vec<&str> {
        let settings = self
            .servers()
            .into_iter()
            .flat_map(|server| &server.settings);
        settings.map(|setting| setting.name.as_str()).collect()
    }

    /// Refuses `--layouts` where it could do nothing.
    pub fn check_layouts(&self) -> Result<()> {
        let has_layouts = |server: &ServerVariant| match &server.source {
            ServerSource::Folders(pool) => pool.len() > 1,
            ServerSource::Running(_) => false,
            ServerSource::Git(_) => true,
        };
        if self.layouts.is_some() && !self.servers().into_iter().any(has_layouts) {
            return Err(bad_input!(
                "--layouts needs code that spgbench links (--git or --patch), \
                 or several --server folders under one label"
            ));
        }
        Ok(())
    }

    /// The variant that this one is a step from: the commit before it, set up in the same way.
    pub fn predecessor(&self, at: usize) -> Option<usize> {
        let own = self.variants[at].server()?;
        let ServerSource::Git(source) = &own.source else {
            return None;
        };
        let previous = source.previous.as_ref()?;
        self.servers()[..at].iter().rposition(|other| {
            let is_previous =
                matches!(&other.source, ServerSource::Git(git) if git.revision == *previous);
            is_previous && other.is_set_up_like(own)
        })
    }
}
