//! What `forecast` is asked.

use super::indexes::IndexChoice;
use super::run::RunConfig;
use super::servers::{CompileFlags, ServerArgument, server_variants};
use super::variant::VariantConfig;
use super::workload::WorkloadConfig;
use crate::error::{Result, bad_input};
use crate::postgres::connect::Address;
use crate::spec::Collect;

pub struct ForecastConfig {
    pub from: Address,
    workload: WorkloadConfig,
    /// None for `--like-index`, and otherwise one.
    indexes: Vec<IndexChoice>,
    /// The values of `--set`.
    assignments: Vec<String>,
}

impl ForecastConfig {
    pub fn new(
        from: &str,
        sql: Option<&str>,
        like_index: Option<&str>,
        assignments: &[String],
    ) -> Result<ForecastConfig> {
        let mut indexes = Vec::new();
        if let Some(sql) = sql {
            indexes.push(IndexChoice::parse("forecast", sql)?);
        }
        let from = Address::of_argument("--from", from)?;
        Ok(ForecastConfig {
            workload: WorkloadConfig::imported(from.clone(), like_index, &indexes)?,
            from,
            indexes,
            assignments: assignments.to_vec(),
        })
    }

    /// With its one variant on `server`, a value of `--server`.
    pub fn on_server(&self, server: &str) -> Result<RunConfig> {
        let servers = [ServerArgument::Server(server.into())];
        let flags = CompileFlags::default();
        let variants = server_variants(
            &servers,
            &self.indexes,
            &self.assignments,
            &flags,
            &self.workload,
        )?;
        if variants.len() > 1 {
            return Err(bad_input!(
                "--set: a forecast is of one build, so give each setting once and without a label"
            ));
        }
        let variants = variants.into_iter().map(VariantConfig::Server).collect();
        Ok(RunConfig::new(
            self.workload.clone(),
            variants,
            Collect::default(),
        ))
    }
}
