//! What is said about a build that was watched, or about there being none.

use super::sections::{Section, Table};
use crate::record::{BuildState, InvalidIndex, NoBuild, Watched};
use crate::units;

pub(super) fn sentence(watched: &Watched) -> String {
    let build = format!("The build in process {}", watched.pid);
    let time = units::seconds(watched.running_seconds);
    let mut text = match watched.state {
        BuildState::Built => return format!("{build} finished after about {time}."),
        BuildState::Running => format!("{build} had run for {time}, and was still going."),
        BuildState::Ended => {
            format!("{build} ended after about {time}. Its own client knows whether it succeeded.")
        }
        BuildState::NoIndex => format!(
            "{build} ended after about {time} without a new valid index: it failed or was \
             cancelled, or its transaction has not committed yet."
        ),
    };
    if let Some(progress) = &watched.progress {
        text += &format!(" It was last seen {progress}.");
    }
    for blocker in &watched.blockers {
        let waited = units::seconds(blocker.waited_seconds);
        text += &format!(
            " For {waited} it had been waiting for {}.",
            blocker.with_table()
        );
    }
    text
}

pub fn no_build(idle: &NoBuild) -> Vec<Section> {
    if idle.is_standby {
        return on_a_standby(idle);
    }
    let mut sections = vec![Section::Lead("No index is being built.".into())];
    if idle.hidden_connections > 0 {
        sections.push(Section::Warning(format!(
            "this user may not see the statements of {}, so a build there may have been missed; \
             connect as a member of pg_monitor",
            units::plural(idle.hidden_connections, "other connection")
        )));
    }
    if idle.invalid_indexes.is_empty() {
        sections.push(Section::Text("This database has no invalid index.".into()));
        return sections;
    }
    let row = |index: &InvalidIndex| {
        let slows_writes = if index.slows_writes { "yes" } else { "no" };
        vec![index.name.clone(), index.table.clone(), slows_writes.into()]
    };
    let title = "Invalid indexes in this database, which failed builds left";
    let header = ["index", "table", "slows writes"];
    sections.extend(Table::new(title, header, idle.invalid_indexes.iter().map(row)).into_section());
    sections.push(Section::Text(
        "No query uses them. Drop them, and build again those that you need:".into(),
    ));
    let drop = |index: &InvalidIndex| format!("DROP INDEX CONCURRENTLY {};\n", index.name);
    sections.push(Section::Sql(
        idle.invalid_indexes.iter().map(drop).collect(),
    ));
    sections
}

fn on_a_standby(idle: &NoBuild) -> Vec<Section> {
    let lead = "This server is a standby, which shows no builds. Watch its primary.";
    let title = "Invalid indexes in this database, which are still being built or have failed";
    let row = |index: &InvalidIndex| vec![index.name.clone(), index.table.clone()];
    let rows = idle.invalid_indexes.iter().map(row);
    let mut sections = vec![Section::Lead(lead.into())];
    sections.extend(Table::new(title, ["index", "table"], rows).into_section());
    sections
}
