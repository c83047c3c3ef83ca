//! What is said about a build that was watched, or about there being none.

use super::sections::{Section, Table};
use crate::record::{BuildState, InvalidIndex, NoBuild, Run, Watched, WatchedBuild};
use crate::units;

pub(super) fn sentence(watched: &Watched, builds: &[WatchedBuild]) -> String {
    match builds {
        [] => about_one(watched, "", "about", watched.running_seconds),
        [only] if !only.began_unseen => {
            let about = if only.ended_unseen {
                "more than"
            } else {
                "about"
            };
            about_one(watched, &format!(" of {}", only.index), about, only.seconds)
        }
        [only] => format!(
            "The build of {} {}. It had run for {}.",
            only.index,
            match only.state {
                BuildState::Running => "was still running",
                other => state_in_words(other),
            },
            time(only)
        ),
        all => about_several(all),
    }
}

fn state_in_words(state: BuildState) -> &'static str {
    match state {
        BuildState::Running => "still running",
        BuildState::Built => "finished",
        BuildState::NoIndex => "left no new index",
        BuildState::Ended => "ended unconfirmed",
    }
}

fn time(build: &WatchedBuild) -> String {
    let more = if build.began_unseen || build.ended_unseen {
        "over "
    } else {
        ""
    };
    format!("{more}{}", units::seconds(build.seconds))
}

fn about_several(builds: &[WatchedBuild]) -> String {
    let states = [
        BuildState::NoIndex,
        BuildState::Running,
        BuildState::Ended,
        BuildState::Built,
    ];
    let tallies = states.into_iter().filter_map(|state| {
        let count = builds.iter().filter(|it| it.state == state).count();
        (count > 0).then(|| format!("{count} {}", state_in_words(state)))
    });
    let longest = builds.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let longest = longest.expect("there are builds");
    format!(
        "Of {} seen, {}. The longest, and the one that is described below, is {} with {}.",
        units::plural(builds.len(), "build"),
        units::list(tallies, "and"),
        longest.index,
        time(longest)
    )
}

/// A table of at `most` so many, of which those that failed come before the longest.
pub(super) fn builds(run: &Run, most: usize) -> Option<Section> {
    let mut shown = Vec::from_iter(run.builds.iter().enumerate());
    let has_failed = |it: &WatchedBuild| it.state == BuildState::NoIndex;
    shown.sort_by(|(_, a), (_, b)| {
        (has_failed(b).cmp(&has_failed(a))).then(b.seconds.total_cmp(&a.seconds))
    });
    shown.truncate(most);
    shown.sort_by_key(|(at, _)| *at);
    let row = |(_, build): (usize, &WatchedBuild)| {
        let state = state_in_words(build.state).into();
        vec![
            build.index.clone(),
            build.pid.to_string(),
            time(build),
            state,
        ]
    };
    let table = Table::untitled(
        ["Builds", "process", "time", "state"],
        shown.into_iter().map(row),
    );
    table.into_section().filter(|_| run.builds.len() > 1)
}

/// `of_index` is empty, or begins with a space.
fn about_one(watched: &Watched, of_index: &str, about: &str, seconds: f64) -> String {
    let build = format!("The build{of_index} in process {}", watched.pid);
    let time = units::seconds(seconds);
    let mut text = match watched.state {
        BuildState::Built => return format!("{build} finished after {about} {time}."),
        BuildState::Running => format!("{build} had run for {time}, and was still going."),
        BuildState::Ended => {
            format!(
                "{build} ended after {about} {time}. Its own client knows whether it succeeded."
            )
        }
        BuildState::NoIndex => format!(
            "{build} ended after {about} {time} without a new valid index: it failed or was \
             cancelled, or its index was dropped at once."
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
