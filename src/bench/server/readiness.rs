//! What a command of many runs does once, before the first of them.

use std::rc::Rc;

use super::blank::blank_cluster;
use super::code::Binaries;
use super::consent;
use super::database::TestDatabase;
use super::importer::TableImporter;
use super::location::Location;
use crate::config::{RunConfig, ServerVariant};
use crate::error::{Result, bad_input};
use crate::measure::RunContext;
use crate::postgres::cluster::Installation;
use crate::postgres::settings::Setting;

const UNDEFINED_OBJECT: &str = "42704";

/// The one reading of a table that all runs of a command share.
pub type SharedImport = Rc<TableImporter>;

/// For `--from`: has the user agree to this many runs, which then share one reading of the table.
/// `varied` are the settings in which the runs differ.
pub fn import_for_runs(
    config: &RunConfig,
    runs: usize,
    varied: &[Setting],
    context: &RunContext,
) -> Result<Option<SharedImport>> {
    let importer = TableImporter::new(
        config,
        &consent::describe_builds(config, runs, varied),
        context,
    )?;
    Ok(importer.map(Rc::new))
}

/// Compiles every variant into the cache, and has its server check the settings of later runs.
pub fn get_ready(config: &RunConfig, settings: &[Setting], context: &RunContext) -> Result<()> {
    let mut sources = Vec::new();
    for variant in config.servers() {
        if sources.contains(&&variant.source) {
            continue;
        }
        sources.push(&variant.source);
        let ready =
            Binaries::obtain(&variant.source, &variant.name, context).and_then(|binaries| {
                match binaries.installation() {
                    Some(installation) if !settings.is_empty() => {
                        check(&binaries, installation, settings, context)
                    }
                    _ => Ok(()),
                }
            });
        ready.map_err(|error| error.at(format_args!("variant {}", variant.name)))?;
    }
    Ok(())
}

/// Compiles a variant into the cache. The digests of two variants are equal if their code is.
pub fn compiled_code(variant: &ServerVariant, context: &RunContext) -> Result<String> {
    Ok(Binaries::obtain(&variant.source, &variant.name, context)?.code_key())
}

fn check(
    binaries: &Binaries,
    installation: &Installation,
    settings: &[Setting],
    context: &RunContext,
) -> Result<()> {
    let cluster = blank_cluster(binaries, installation, context.stop)?;
    let database = TestDatabase::new(Location::Temporary(cluster), &[], context.stop)?;
    let mut session = database.connect()?;
    for setting in settings {
        if !setting.is_for_connections(&mut session)? {
            continue;
        }
        match setting.check(&mut session) {
            Err(error) if error.sqlstate().is_some() => {
                let mut refusal = bad_input!("--vary {}: {error}", setting.as_argument());
                if error.sqlstate() == Some(UNDEFINED_OBJECT) {
                    refusal = refusal.then(&format!(
                        "a name that the workload does not use as :{} is taken for a setting",
                        setting.name
                    ));
                }
                return Err(refusal);
            }
            checked => checked?,
        }
    }
    Ok(())
}
