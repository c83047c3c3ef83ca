//! Finds the build to watch.

use super::monitor::BuildMonitor;
use crate::error::{Result, bad_input};
use crate::os::stop::Stop;
use crate::postgres::connect::{Address, Session};
use crate::postgres::import::read_only;
use crate::postgres::running_build::{RunningBuild, hidden_connections, invalid_indexes};
use crate::postgres::settings::Setting;
use crate::record::NoBuild;
use crate::text::joined_lines;

pub enum Found {
    Build(Box<BuildMonitor>),
    Nothing(NoBuild),
}

fn connect(address: &Address, stop: Stop) -> Result<Session> {
    // A request that waits for a lock holds up those behind it.
    read_only(address, &[Setting::new("lock_timeout", "200ms")], stop)
}

pub fn find(address: &Address, pid: Option<i32>, stop: Stop) -> Result<Found> {
    let mut session = connect(address, stop)?;
    let mut builds = RunningBuild::all(&mut session)?;
    let listing: Vec<String> = builds.iter().map(describe).collect();
    builds.retain(|build| pid.is_none_or(|pid| build.pid == pid));
    let build = match (&builds[..], pid) {
        ([], Some(pid)) if !listing.is_empty() => {
            return Err(bad_input!(
                "--pid {pid}: that process is building no index; these are: {}",
                listing.join("; ")
            ));
        }
        ([], _) => {
            return Ok(Found::Nothing(NoBuild {
                is_building: false,
                is_standby: session.row("SELECT pg_is_in_recovery()")?,
                invalid_indexes: invalid_indexes(&mut session)?,
                hidden_connections: hidden_connections(&mut session)?,
            }));
        }
        ([only], _) => only.clone(),
        _ => {
            return Err(bad_input!(
                "{} builds are running; choose one with --pid: {}",
                listing.len(),
                listing.join("; ")
            ));
        }
    };
    if build.is_hidden() {
        return Err(bad_input!(
            "process {} is building an index, but this user may not see its progress; connect as \
             its user, or as a member of pg_monitor",
            build.pid
        ));
    }
    // Only its own database knows its table. If that is closed to us, the views still say most.
    let mut is_in_its_database =
        session.row::<String>("SELECT current_database()")? == build.datname;
    if !is_in_its_database && let Ok(there) = connect(&address.in_database(&build.datname), stop) {
        session = there;
        is_in_its_database = true;
    }
    Ok(Found::Build(Box::new(BuildMonitor::new(
        session,
        build,
        is_in_its_database,
    )?)))
}

fn describe(build: &RunningBuild) -> String {
    let statement = build
        .statement()
        .map(|statement| joined_lines(&statement.text).to_string());
    format!(
        "{} in {} ({})",
        build.pid,
        build.datname,
        statement.as_deref().unwrap_or("statement unknown")
    )
}
