//! What `--from` refuses, announces and asks, before any row is read or written.

use super::guard;
use crate::config::{RunConfig, ServerSource, ServerVariant};
use crate::error::{Result, bad_input};
use crate::measure::RunContext;
use crate::postgres::connect::{Address, OnStop};
use crate::postgres::import::TableDefinition;
use crate::postgres::settings::{Setting, listed};
use crate::postgres::unprivileged::has_only_createdb;
use crate::units;
use crate::workload::sql::Statement;

/// What the WAL adds to each row that is loaded.
const WAL_BYTES_A_ROW: u64 = 40;
/// Less than this share of `shared_buffers` evicts nothing that matters.
const HARMLESS_SHARE_OF_BUFFERS: f64 = 0.05;
/// The settings that decide how much of a running server a build takes.
const COSTLY_SETTINGS: [&str; 3] = [
    "maintenance_work_mem",
    "max_parallel_maintenance_workers",
    "work_mem",
];

pub struct ImportPlan<'a> {
    pub table_definition: &'a TableDefinition,
    pub from: &'a Address,
    pub config: &'a RunConfig,
    /// What is done with each copy on a running server.
    pub work: &'a str,
}

impl ImportPlan<'_> {
    pub fn get_consent(&self, context: &RunContext) -> Result<()> {
        if self.config.collect.index_files {
            return Err(bad_input!(
                "--keep-index would write the values of {} into the folder, which no row of a \
                 running server may reach; load a dump of the table as a workload",
                self.table_definition.table
            ));
        }
        let mut dependencies = self.table_definition.dependencies.iter();
        if let Some(function) = dependencies.find(|it| it.as_function().is_some())
            && self.config.collect.instructions
        {
            return Err(bad_input!(
                "--count-instructions builds in single-user mode, where {} of --from would run as a \
                 superuser; leave out --count-instructions",
                function.title()
            ));
        }
        let mut running = Vec::new();
        for variant in self.config.servers() {
            if let ServerSource::Running(address) = &variant.source {
                self.refuse_foreign_code(address, context)?;
                running.push((variant, address));
            }
        }
        for effect in self.effects_on_source() {
            context.ui.say(&effect);
        }
        let mut questions = self.untrusted_functions();
        if !running.is_empty() {
            questions.push(self.cost(&running));
        }
        if questions.is_empty() {
            return Ok(());
        }
        context.ui.confirm(&questions.join(". "), context.stop)
    }

    /// On a running server we can create no role, so imported code gets the rights of the user's.
    fn refuse_foreign_code(&self, server: &Address, context: &RunContext) -> Result<()> {
        for dependency in &self.table_definition.dependencies {
            let statement = Statement::of_text(dependency.statement().unwrap_or_default());
            if let Some(words) = statement.reaches_outside_database() {
                return Err(bad_input!(
                    "--from: {words} in {} would reach outside the scratch database of a running \
                     server; use --server BINDIR",
                    dependency.title()
                ));
            }
        }
        let gaining_rights = self
            .table_definition
            .dependencies
            .iter()
            .find_map(|dependency| {
                let function = dependency.as_function()?;
                let gains_nothing = server == self.from && function.owner_has_our_rights;
                (!gains_nothing).then(|| (dependency.title(), &function.owner))
            });
        let Some((function, owner)) = gaining_rights else {
            return Ok(());
        };
        if has_only_createdb(&mut guard::connect(server, OnStop::Cancel(context.stop))?)? {
            return Ok(());
        }
        Err(bad_input!(
            "{function} belongs to the role {owner:?}, but on {server:?} it would run with your \
             rights; nothing was written. Read with --from URL and build with --server BINDIR, \
             where it runs without privileges, or give --server a role that has only CREATEDB"
        ))
    }

    fn effects_on_source(&self) -> Vec<String> {
        let TableDefinition {
            table,
            extent,
            shared_buffer_bytes,
            time_limits,
            ..
        } = self.table_definition;
        let mut effects = Vec::new();
        if extent.toast_bytes as f64 > HARMLESS_SHARE_OF_BUFFERS * *shared_buffer_bytes as f64 {
            effects.push(format!(
                "reading {table} passes up to about {} of TOAST through the {} of shared_buffers \
                 on {:?}, and evicts as much of what is cached there; a standby spares the primary",
                units::bytes(extent.toast_bytes),
                units::bytes(*shared_buffer_bytes),
                self.from
            ));
        }
        if !time_limits.is_empty() {
            effects.push(format!(
                "reading {table} is not held to your role's {}: spgbench lifts that for its own \
                 transactions, and --timeout sets a limit",
                listed(time_limits)
            ));
        }
        effects
    }

    fn untrusted_functions(&self) -> Vec<String> {
        let dependencies = self.table_definition.dependencies.iter();
        let untrusted = dependencies.filter_map(|dependency| {
            let language = dependency.as_function()?.untrusted_language.as_ref()?;
            Some(format!(
                "{} is in the untrusted language {language}, so where the index is built it can \
                 do all that the server's account can",
                dependency.title()
            ))
        });
        untrusted.collect()
    }

    fn cost(&self, running: &[(&ServerVariant, &Address)]) -> String {
        let table_definition = self.table_definition;
        let mut places: Vec<String> = running.iter().map(|(_, at)| format!("{at:?}")).collect();
        places.dedup();
        let mut settings: Vec<String> = running
            .iter()
            .map(|(variant, _)| listed(&self.settings_of(variant)))
            .collect();
        settings.dedup();
        let (rows, bytes) = (table_definition.extent.rows, table_definition.copy_bytes());
        let index = match &table_definition.live_index {
            Some(index) => format!(" (now {})", units::bytes(index.bytes)),
            None => String::new(),
        };
        format!(
            "spgbench copies {} of {} (about {}, in {}) into {} on {}, and {}. The builds have {}. \
             Each copy writes about {} of WAL, and each build at least the size of its \
             index{index}, which replicas and archives get too",
            table_definition.column_names(),
            table_definition.table,
            units::plural(rows, "row"),
            units::bytes(bytes),
            units::plural(running.len(), "scratch database"),
            places.join(" and "),
            self.work,
            settings.join("; or "),
            units::bytes(bytes + WAL_BYTES_A_ROW * rows),
        )
    }

    /// The settings of `--set`, and those of the source that are costly and that `--set` leaves alone.
    fn settings_of(&self, variant: &ServerVariant) -> Vec<Setting> {
        let mut settings = self.table_definition.settings.clone();
        settings.retain(|setting| {
            let is_set = |own: &Setting| own.name.eq_ignore_ascii_case(&setting.name);
            COSTLY_SETTINGS.contains(&setting.name.as_str()) && !variant.settings.iter().any(is_set)
        });
        settings.extend(variant.settings.iter().cloned());
        settings
    }
}
