//! What a command of many runs does once, before the first of them.

use std::rc::Rc;

use super::carrier::Carrier;
use super::code::Binaries;
use super::consent;
use super::ground::Ground;
use super::workspace::Workspace;
use crate::error::{Result, bad_input};
use crate::measure::Host;
use crate::postgres::cluster::{Cluster, Installation};
use crate::postgres::settings::Setting;
use crate::spec::Spec;

const UNDEFINED_OBJECT: &str = "42704";

/// For `--from`: has the user agree to this many runs, which then share one reading of the table.
/// `varied` are the settings in which the runs differ.
pub fn import_for_runs(
    spec: &Spec,
    runs: usize,
    varied: &[Setting],
    host: &Host,
) -> Result<Option<Rc<Carrier>>> {
    let carrier = Carrier::new(spec, &consent::describe_builds(spec, runs, varied), host)?;
    Ok(carrier.map(Rc::new))
}

/// Compiles every variant into the cache, and has its server check the settings of later runs.
pub fn get_ready(spec: &Spec, settings: &[Setting], host: &Host) -> Result<()> {
    let mut sources = Vec::new();
    for variant in spec.servers() {
        if sources.contains(&&variant.source) {
            continue;
        }
        sources.push(&variant.source);
        let ready = Binaries::obtain(&variant.source, &variant.name, host).and_then(|binaries| {
            match binaries.installation() {
                Some(installation) if !settings.is_empty() => check(installation, settings, host),
                _ => Ok(()),
            }
        });
        ready.map_err(|error| error.at(format_args!("variant {}", variant.name)))?;
    }
    Ok(())
}

fn check(installation: &Installation, settings: &[Setting], host: &Host) -> Result<()> {
    let cluster = Cluster::create(installation, host.stop)?;
    let workspace = Workspace::new(Ground::Temporary(cluster), &[], host.stop)?;
    let mut session = workspace.connect()?;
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
