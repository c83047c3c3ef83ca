//! One run's whole request.

use serde::Serialize;

use super::variant::{EngineVariant, ServerSource, ServerVariant, VariantConfig};
use super::workload::WorkloadConfig;
use crate::error::{Result, bad_input};
use crate::record::{Quantity, Role, Schedule};
use crate::spec::{Collect, LossLimit, Spec, Stopping, VariantSpec};
use crate::workload::Overrides;
use crate::workload::queries::QuerySet;
use crate::workload::writes::WriteSet;

#[derive(Debug, Clone, Serialize)]
pub struct RunConfig {
    pub workload: WorkloadConfig,
    pub overrides: Overrides,
    /// For a table that the workload fills by itself: only this many of its rows are kept.
    pub first_rows: Option<usize>,
    /// All of the engine or all on servers. The first is the baseline.
    pub variants: Vec<VariantConfig>,
    /// Each of these three is chosen from a warm-up build if it is `None`.
    pub rounds: Option<u32>,
    pub layouts: Option<u32>,
    pub schedule: Option<Schedule>,
    /// `None` for searches made from the table's own values.
    pub queries: Option<QuerySet>,
    pub writes: Option<WriteSet>,
    pub collect: Collect,
    pub stopping: Stopping,
    /// The times that the timing waits for, if not the build and the user's own statements.
    pub awaited: Option<Vec<Quantity>>,
    pub loss_limits: Vec<LossLimit>,
    /// For how many sets of comparisons the intervals must hold together. A run has one set.
    pub judged_together: usize,
}

impl RunConfig {
    /// A run by itself, with all else left to spgbench.
    pub fn new(
        workload: WorkloadConfig,
        variants: Vec<VariantConfig>,
        collect: Collect,
    ) -> RunConfig {
        RunConfig {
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
            stopping: Stopping::default(),
            awaited: None,
            loss_limits: Vec::new(),
            judged_together: 1,
        }
    }

    /// What the driver and the analysis need to know of it.
    pub fn spec(&self) -> Spec {
        let variants = 0..self.variants.len();
        Spec {
            variants: variants.map(|at| self.variant_spec(at)).collect(),
            rounds: self.rounds,
            layouts: self.layouts,
            schedule: self.schedule,
            collect: self.collect,
            stopping: self.stopping,
            awaited: self.awaited(),
            loss_limits: self.loss_limits.clone(),
            judged_together: self.judged_together,
            setting_names: self.setting_names().into_iter().map(String::from).collect(),
        }
    }

    /// The default searches are only a check, and prolong no run.
    pub fn awaited(&self) -> Vec<Quantity> {
        if let Some(chosen) = &self.awaited {
            return chosen.clone();
        }
        let mut times = vec![Quantity::BuildTime];
        times.extend(self.queries.as_ref().map(|_| Quantity::QueryTime));
        times.extend(self.writes.as_ref().map(|_| Quantity::WriteTime));
        times
    }

    pub fn limits_loss_of(&self, quantity: Quantity) -> bool {
        self.loss_limits.iter().any(|it| it.quantity == quantity)
    }

    fn variant_spec(&self, at: usize) -> VariantSpec {
        let own = match &self.variants[at] {
            VariantConfig::Server(server) => server,
            VariantConfig::Engine(EngineVariant {
                name,
                role,
                toggles,
            }) => {
                return VariantSpec {
                    name: name.clone(),
                    role: *role,
                    toggles: toggles.names().into_iter().map(String::from).collect(),
                    toggle_effects: toggles
                        .iter()
                        .map(|toggle| toggle.description().effect.into())
                        .collect(),
                    ..VariantSpec::default()
                };
            }
        };
        let servers = self.servers();
        VariantSpec {
            name: own.name.clone(),
            role: if at == 0 {
                Role::Baseline
            } else {
                Role::Server
            },
            statement: own.index.as_ref().map(|index| index.text.clone()),
            source: servers.iter().position(|other| other.source == own.source),
            set_up: servers.iter().position(|other| other.is_set_up_like(own)),
            predecessor: self.predecessor(at),
            ..VariantSpec::default()
        }
    }

    pub fn variant_names(&self) -> Vec<&str> {
        self.variants.iter().map(VariantConfig::name).collect()
    }

    /// Empty for a run of the engine.
    pub fn servers(&self) -> Vec<&ServerVariant> {
        self.variants
            .iter()
            .filter_map(VariantConfig::server)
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
    fn predecessor(&self, at: usize) -> Option<usize> {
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
