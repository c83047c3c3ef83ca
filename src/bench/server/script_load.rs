//! Chooses the builds of a script that are measured, and runs the script up to them.

use std::collections::BTreeSet;

use super::load::{BuildStep, SetUp};
use super::messages;
use super::script_run::{BuildingStatement, BuiltIndex, End, ScriptRun};
use crate::error::{Result, bad_input, failure, unknown_name};
use crate::postgres::connect::Session;
use crate::postgres::indexes;
use crate::postgres::settings::{Scope, Setting};
use crate::record::Warning;
use crate::units;
use crate::workload::script::{MeasuredBuilds, Script};
use crate::workload::sql::{quoted_identifier, without_public};

/// How far a script is run as set-up, and what is known of the rest.
pub struct ScriptPlan {
    end: End,
    /// Of the last statement's indexes, if only one is measured.
    only: Option<String>,
    /// The statements after the measured one, if the script has been run to its end.
    later: Vec<BuildingStatement>,
}

impl ScriptPlan {
    fn ending(end: End) -> ScriptPlan {
        ScriptPlan {
            end,
            only: None,
            later: Vec::new(),
        }
    }

    /// `None` where only running the script shows what it builds.
    pub fn from_text(script: &Script) -> Option<ScriptPlan> {
        let (plain, possible) = (script.last_plain_build(), script.last_possible_build());
        let end = match (&script.measured, plain) {
            (_, None) if possible != Some(usize::MAX) && script.default_build.is_some() => {
                End::After(usize::MAX)
            }
            (MeasuredBuilds::Last, Some(last)) if plain == possible => End::Before(last),
            (MeasuredBuilds::All, Some(last)) if plain == possible => End::After(last),
            _ => return None,
        };
        Some(ScriptPlan::ending(end))
    }

    /// Runs the script, after which the database is of no further use.
    pub fn from_trial(
        session: &mut Session,
        script: &Script,
        is_on_running_server: bool,
    ) -> Result<ScriptPlan> {
        let end = End::After(script.last_possible_build().unwrap_or(usize::MAX));
        let mut run = ScriptRun::new(session, script, end, is_on_running_server)?;
        // These statements are run only to see whether they build.
        run.lenient_from = script.last_plain_build().map_or(usize::MAX, |at| at + 1);
        script.run(&mut run)?;
        let mut all = run.building;
        let Some(last) = all.len().checked_sub(1) else {
            return match script.default_build {
                Some(_) => Ok(ScriptPlan::ending(End::After(usize::MAX))),
                None => Err(script.builds_nothing()),
            };
        };
        let (at, only) = match &script.measured {
            MeasuredBuilds::All => return Ok(ScriptPlan::ending(End::After(all[last].position))),
            MeasuredBuilds::Last => (last, None),
            MeasuredBuilds::Named(name) => find(&all, name).map_err(|it| it.at("--measure"))?,
        };
        let later = all.split_off(at + 1);
        let BuildingStatement {
            position,
            statement,
            built,
            ..
        } = &all[at];
        let is_repeatable = statement.builds_index() && (only.is_none() || built.len() == 1);
        let end = if is_repeatable {
            End::Before(*position)
        } else {
            End::After(*position)
        };
        Ok(ScriptPlan { end, only, later })
    }

    /// `overrides` are the settings of `--set`, which win over the script's.
    pub fn load(
        &self,
        session: &mut Session,
        script: &Script,
        overrides: &[Setting],
        is_on_running_server: bool,
    ) -> Result<SetUp> {
        let mut run = ScriptRun::new(session, script, self.end, is_on_running_server)?;
        if let (Some(last), End::After(_)) = (script.last_plain_build(), self.end) {
            run.lenient_from = last + 1;
        }
        script.run(&mut run)?;
        // Asked before the COMMIT, since a SET LOCAL in the build's own transaction holds for it.
        let settings = run.settings()?;
        if run.session.in_transaction() {
            run.session.execute("COMMIT")?;
        }
        let mut set_up = remarks_on(&run, script);
        set_up.builds = listed(&run.building);
        set_up.settings = settings;
        let measured = match self.end {
            End::Before(_) => run.next.as_ref(),
            End::After(usize::MAX) => script.default_build.as_ref(),
            End::After(_) => None,
        };
        if let Some(statement) = measured {
            set_up.statement.clone_from(&statement.text);
            set_up.place = Some(statement.place(&script.file));
            set_up.unlisted_at = Some(set_up.builds.len());
        } else {
            self.take_steps(&mut set_up, run.session, script, &run.building, overrides)?;
        }
        set_up.builds.extend(listed(&self.later));
        Ok(set_up)
    }

    /// For builds that have run already: drops their indexes, and makes steps that build them again.
    fn take_steps(
        &self,
        set_up: &mut SetUp,
        session: &mut Session,
        script: &Script,
        all: &[BuildingStatement],
        overrides: &[Setting],
    ) -> Result<()> {
        let is_all = script.measured == MeasuredBuilds::All;
        let mut in_force = set_up.settings.clone();
        let mut drops = Vec::new();
        let each = all
            .iter()
            .flat_map(|it| (0..it.built.len()).map(move |at| (it, at)));
        for ((building, at), listed) in each.zip(&mut set_up.builds) {
            let BuiltIndex { index, rows, .. } = &building.built[at];
            let is_chosen = End::After(building.position) == self.end
                && self.only.as_ref().is_none_or(|name| *name == index.name);
            // An index without rows has no time to compare.
            if !(is_all || is_chosen) || *rows == 0 {
                continue;
            }
            let is_overridden = |name: &str| overrides.iter().any(|it| it.name == name);
            if let Some(name) = building.local_settings.iter().find(|it| !is_overridden(it)) {
                return Err(bad_input!(
                    "{}: the code that builds {} may set {name} for itself, and a measured build runs \
                     outside that code; give the value with --set {name}=VALUE",
                    building.statement.place(&script.file),
                    listed.index
                ));
            }
            let mut step = step_of(building, at);
            if is_all {
                if indexes::storage_of(session, &index.table)? != building.storage[at] {
                    return Err(bad_input!(
                        "{}: the script changes or drops {} after it has built {}, so --measure all \
                         cannot repeat that build beside the later ones; name one with --measure",
                        building.statement.place(&script.file),
                        index.table,
                        listed.index
                    ));
                }
                step.before = changes(&in_force, &building.settings, overrides);
                in_force.clone_from(&building.settings);
            }
            if !building.statement.is_reindex() {
                let drop = index.drop_statement();
                // A script may use one name for several indexes in turn.
                if drops.contains(&drop) {
                    step.before.push(drop.clone());
                }
                drops.push(drop);
            }
            listed.is_measured = true;
            set_up.steps.push(step);
        }
        if set_up.steps.is_empty() {
            return Err(match self.end {
                End::Before(_) => failure!(
                    "{}: the script took another course than when it was first run",
                    script.file
                ),
                End::After(_) => script.builds_nothing(),
            });
        }
        for drop in &drops {
            session.execute(drop)?;
        }
        let statements = set_up.steps.iter().flat_map(BuildStep::statements);
        set_up.statement = Vec::from_iter(statements).join(";\n");
        Ok(())
    }
}

/// The last statement that builds an index of this name or label, and the index's whole name.
fn find(all: &[BuildingStatement], name: &str) -> Result<(usize, Option<String>)> {
    let known = listed(all);
    let labels = units::numbered(known.iter().map(|it| it.index.as_str()));
    let each = all.iter().enumerate();
    let each = each.flat_map(|(at, building)| building.built.iter().map(move |it| (at, &it.index)));
    let named = each.zip(&labels).filter(|((_, index), label)| {
        let own = [
            &index.bare_name,
            &index.name,
            without_public(&index.name),
            label.as_str(),
        ];
        own.iter().any(|own| own.eq_ignore_ascii_case(name))
    });
    match named.last() {
        Some(((at, index), _)) => Ok((at, Some(index.name.clone()))),
        None => Err(unknown_name(
            "index of this script",
            name,
            labels.iter().map(String::as_str),
        )),
    }
}

fn listed(all: &[BuildingStatement]) -> Vec<crate::measure::ListedBuild> {
    let built = all.iter().flat_map(|it| &it.built);
    built.map(BuiltIndex::listed).collect()
}

/// An index that code has built, or one of several, is built from its definition in the catalog.
fn step_of(building: &BuildingStatement, at: usize) -> BuildStep {
    let (statement, index) = (&building.statement, &building.built[at].index);
    let build = if statement.builds_index() && building.built.len() == 1 {
        statement.text.clone()
    } else if statement.is_reindex() {
        format!("REINDEX INDEX {}", index.name)
    } else {
        index.own_statement()
    };
    let before = Vec::new();
    BuildStep { before, build }
}

/// The statements that lead from the settings `before` to those `after`.
fn changes(before: &[Setting], after: &[Setting], overrides: &[Setting]) -> Vec<String> {
    let may_change = |it: &&Setting| {
        let is_named = |other: &Setting| other.name.eq_ignore_ascii_case(&it.name);
        !it.is_identity() && !overrides.iter().any(is_named)
    };
    let kept = BTreeSet::from_iter(after.iter().map(|it| &it.name));
    let gone = before.iter().filter(may_change);
    let resets = gone.filter(|it| !kept.contains(&it.name));
    let resets = resets.map(|it| format!("RESET {}", quoted_identifier(&it.name)));
    let new = after.iter().filter(may_change);
    let sets = new.filter(|it| !before.contains(it));
    resets
        .chain(sets.map(|it| it.as_sql(Scope::Session)))
        .collect()
}

fn remarks_on(run: &ScriptRun, script: &Script) -> SetUp {
    let mut set_up = SetUp {
        libraries: run.libraries.clone(),
        notices: messages::for_the_user(&run.notices),
        sql: Some(run.sql.text()),
        ..SetUp::default()
    };
    if let Some(first) = run.skipped.first() {
        set_up.notes.push(format!(
            "skipped {} for roles, settings or statistics that the server cannot take; \
             the first: {first}",
            units::plural(run.skipped.len(), "statement")
        ));
    }
    if let Some(first) = run.failures.first() {
        set_up.warnings.push(Warning::FailedStatements {
            count: run.failures.len(),
            first: first.to_string(),
        });
    }
    if let (Some(build), Some(last)) = (&run.next, script.statements.last())
        && build != last
    {
        let place = build.place(&script.file);
        let note =
            format!("{place}: the statements after this one have no part in the measurement");
        set_up.notes.push(note);
    }
    set_up
}
