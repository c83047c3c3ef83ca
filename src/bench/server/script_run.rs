//! Runs a script's statements on one connection, and notes the indexes that they build.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::Instant;

use super::messages;
use super::recorded::RecordedSql;
use crate::error::{Context, Error, Result, bad_input};
use crate::measure::{IndexUsage, ListedBuild};
use crate::postgres::connect::{Notice, Session};
use crate::postgres::functions;
use crate::postgres::import::BUILD_SETTINGS;
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::settings::{self, Setting};
use crate::workload::script::{MeasuredBuilds, Script};
use crate::workload::sql::{Field, Names, Reading, ScriptServer, Statement, without_public};

/// The SQLSTATEs for an unknown role or setting. SET gives the second for an unknown role.
const UNDEFINED_OBJECT: &str = "42704";
const INVALID_VALUE: &str = "22023";
const INSUFFICIENT_PRIVILEGE: &str = "42501";
const UNDEFINED_FUNCTION: &str = "42883";
const SYNTAX_ERROR: &str = "42601";
const WORDS_OF_BUILDS: [&str; 5] = ["index", "reindex", "primary", "unique", "exclude"];
/// At this level the server names each index as it begins to build it.
const MESSAGE_LEVEL: &str = "client_min_messages";

/// Where a run ends, by a statement's position among those that are sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Before(usize),
    After(usize),
}

/// One index, with all its partitions.
#[derive(Clone)]
pub struct BuiltIndex {
    pub index: IndexInfo,
    pub rows: u64,
    pub seconds: f64,
    came_with_table: bool,
}

/// A statement that has built one index or more.
#[derive(Clone)]
pub struct BuildingStatement {
    pub position: usize,
    pub statement: Statement,
    pub built: Vec<BuiltIndex>,
    /// The settings for builds that its code names, and may change only while it runs.
    pub local_settings: Vec<&'static str>,
    /// For `--measure all`: the settings that it had, and how each index's table was stored.
    pub settings: Vec<Setting>,
    pub storage: Vec<Option<String>>,
}

pub struct ScriptRun<'a> {
    pub session: &'a mut Session,
    script: &'a Script,
    is_on_running_server: bool,
    end: End,
    /// From this position on, a statement is passed over if it would reach outside, or if it fails and
    /// cannot have built an index.
    pub lenient_from: usize,
    position: usize,
    may_be_building: bool,
    login: String,
    custom_settings: BTreeSet<String>,
    /// The statement before which it has ended.
    pub next: Option<Statement>,
    pub building: Vec<BuildingStatement>,
    pub libraries: Vec<String>,
    pub notices: Vec<Notice>,
    /// Lines of a dump that the server cannot take.
    pub skipped: Vec<Error>,
    /// Of statements that may fail.
    pub failures: Vec<Error>,
    pub sql: RecordedSql,
}

impl BuiltIndex {
    /// What one statement has built in so many `seconds`, which are divided as the server's messages
    /// tell.
    pub fn all_of(
        session: &mut Session,
        announced: &[IndexUsage],
        seconds: f64,
    ) -> Result<Vec<BuiltIndex>> {
        let mut all: Vec<BuiltIndex> = Vec::new();
        for (at, usage) in announced.iter().enumerate() {
            let later = announced[at + 1..].iter();
            let newer = later.filter(|it| it.name == usage.name).count();
            let Some(found) = indexes::recently_built(session, &usage.name, newer)? else {
                continue;
            };
            let (index, rows, seconds) = (found.whole, found.rows, usage.seconds);
            match all.iter_mut().find(|known| known.index.name == index.name) {
                Some(known) => {
                    known.rows += rows;
                    known.seconds += seconds;
                }
                None => all.push(BuiltIndex {
                    index,
                    rows,
                    seconds,
                    came_with_table: found.came_with_table,
                }),
            }
        }
        if let ([only], true) = (&mut all[..], seconds > 0.0) {
            only.seconds = seconds;
        }
        Ok(all)
    }

    pub fn listed(&self) -> ListedBuild {
        ListedBuild {
            index: without_public(&self.index.name).into(),
            rows: self.rows,
            seconds: self.seconds,
            is_measured: false,
        }
    }
}

impl<'a> ScriptRun<'a> {
    pub fn new(
        session: &'a mut Session,
        script: &'a Script,
        end: End,
        is_on_running_server: bool,
    ) -> Result<ScriptRun<'a>> {
        session.execute("SELECT setseed(0)")?;
        Ok(ScriptRun {
            login: settings::current(session, "session_authorization")?,
            session,
            script,
            is_on_running_server,
            end,
            lenient_from: usize::MAX,
            position: 0,
            may_be_building: false,
            custom_settings: BTreeSet::new(),
            next: None,
            building: Vec::new(),
            libraries: Vec::new(),
            notices: Vec::new(),
            skipped: Vec::new(),
            failures: Vec::new(),
            sql: RecordedSql::default(),
        })
    }

    /// Those that the script has set, and that hold now.
    pub fn settings(&mut self) -> Result<Vec<Setting>> {
        let custom = Vec::from_iter(self.custom_settings.iter().cloned());
        let mut settings = settings::in_force(self.session, &custom, &self.login)?;
        // A dump empties the path and qualifies every name. Queries and our own statements do not.
        let is_empty_path =
            |it: &Setting| it.name == "search_path" && ["", "\"\""].contains(&&*it.value);
        settings.retain(|it| it.name != MESSAGE_LEVEL && !is_empty_path(it));
        Ok(settings)
    }

    fn refuse_on_running_server(&self, statement: &Statement) -> Result<()> {
        if self.is_on_running_server {
            return refuse_reaching_outside(statement);
        }
        Ok(())
    }

    /// `None` if the statement has failed, and the script goes on.
    fn attempt<T>(
        &mut self,
        statement: &Statement,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.refuse_on_running_server(statement)?;
        self.sql.add(statement);
        self.custom_settings.extend(statement.custom_settings());
        self.may_be_building = false;
        let error = match work(self) {
            Ok(value) => return Ok(Some(value)),
            Err(error) if error.sqlstate().is_none() => return Err(error),
            Err(error) => error,
        };
        if statement.may_fail || (self.position > self.lenient_from && !self.may_be_building) {
            let place = statement.place(&self.script.file);
            self.failures.push(error.at(place));
            return Ok(None);
        }
        Err(match statement.unset_variable() {
            _ if !self.script.is_users_file => error,
            Some(name) if error.sqlstate() == Some(SYNTAX_ERROR) => {
                bad_input!("the variable {name} has no value; give it one with -v {name}=VALUE")
            }
            _ if error.sqlstate() == Some(UNDEFINED_OBJECT) => error.then(
                "if an extension is missing, create it in a file for --setup; to go on past failing \
                 lines as psql does, pass -v ON_ERROR_STOP=off",
            ),
            _ => error.then("to go on past failing lines as psql does, pass -v ON_ERROR_STOP=off"),
        })
    }

    fn run(&mut self, statement: &Statement) -> Result<()> {
        let is_plain = statement.builds_index();
        let code = if is_plain {
            None
        } else {
            users_code(self.session, statement)?
        };
        let may_build = is_plain || code.is_some();
        let words = Names::everywhere(code.as_deref().unwrap_or_default()).all;
        self.may_be_building = is_plain || WORDS_OF_BUILDS.iter().any(|it| words.contains(*it));
        if may_build {
            (self.session).execute(&format!("SET {MESSAGE_LEVEL} = debug1"))?;
        }
        let start = Instant::now();
        let refusal = run_or_skip(self.session, statement)?;
        let (end, mut notices) = (Instant::now(), self.session.take_notices());
        let place = statement.place(&self.script.file);
        self.skipped.extend(refusal.map(|error| error.at(place)));
        self.libraries.extend(statement.loaded_library());
        if may_build {
            // Code may do much besides building.
            let seconds = if is_plain {
                end - start
            } else {
                Default::default()
            };
            let announced = messages::indexes(&notices, end);
            let mut built = BuiltIndex::all_of(self.session, &announced, seconds.as_secs_f64())?;
            built.retain(|it| is_plain || (it.rows > 0 && !it.came_with_table));
            let named = BUILD_SETTINGS.into_iter().filter(|it| words.contains(*it));
            self.note_builds(statement, built, named.collect())?;
        }
        notices.retain(|notice| notice.is_for_user);
        self.notices.extend(notices);
        Ok(())
    }

    fn note_builds(
        &mut self,
        statement: &Statement,
        built: Vec<BuiltIndex>,
        local_settings: Vec<&'static str>,
    ) -> Result<()> {
        if built.is_empty() {
            return Ok(());
        }
        let (mut settings, mut storage) = (Vec::new(), Vec::new());
        if self.script.measured == MeasuredBuilds::All {
            settings = self.settings()?;
            for BuiltIndex { index, rows, .. } in &built {
                storage.push(match rows {
                    // A materialized view without data cannot be read.
                    0 => None,
                    _ => indexes::storage_of(self.session, &index.table)?,
                });
            }
        }
        self.building.push(BuildingStatement {
            position: self.position - 1,
            statement: statement.clone(),
            built,
            local_settings,
            settings,
            storage,
        });
        Ok(())
    }
}

impl ScriptServer for ScriptRun<'_> {
    fn variables(&mut self) -> Result<Vec<Field>> {
        let mut rows = self.session.fields(
            "SELECT current_database() AS \"DBNAME\", session_user AS \"USER\",
                    current_setting('server_version') AS \"SERVER_VERSION_NAME\",
                    number AS \"SERVER_VERSION_NUM\", number AS \"VERSION_NUM\"
             FROM current_setting('server_version_num') number",
        )?;
        Ok(rows.pop().unwrap_or_default())
    }

    fn execute(&mut self, statement: &Statement) -> Result<Reading> {
        if self.end == End::Before(self.position) {
            self.refuse_on_running_server(statement)?;
            self.next = Some(statement.clone());
            return Ok(Reading::Ends);
        }
        let is_last = self.end == End::After(self.position);
        let is_left_out =
            self.position >= self.lenient_from && statement.reaches_outside_database().is_some();
        self.position += 1;
        // The server is always sent UTF-8.
        if !is_left_out && statement.value_set_for("client_encoding").is_none() {
            self.attempt(statement, |run| run.run(statement))?;
        }
        Ok(if is_last {
            Reading::Ends
        } else {
            Reading::GoesOn
        })
    }

    fn query(&mut self, statement: &Statement) -> Result<Option<Vec<Vec<Field>>>> {
        self.attempt(statement, |run| run.session.fields(&statement.text))
    }
}

pub fn refuse_reaching_outside(statement: &Statement) -> Result<()> {
    match statement.reaches_outside_database() {
        Some(words) => Err(bad_input!(
            "{words} would reach outside the scratch database of a running server; remove it, or \
             use --server BINDIR"
        )),
        None => Ok(()),
    }
}

/// The text of the code that the statement runs, if that may build an index.
fn users_code(session: &mut Session, statement: &Statement) -> Result<Option<String>> {
    // A dump has thousands of calls of the server's own functions.
    let is_query =
        statement.starts_with(&["SELECT"]) && !statement.starts_with(&["SELECT", "pg_catalog"]);
    if !is_query && !statement.runs_procedure() {
        return Ok(None);
    }
    let mut called = functions::called_in(session, &statement.text)?;
    called.retain(|function| function.may_run_ddl);
    let mut texts = Vec::from_iter(called.into_iter().map(|function| function.definition));
    texts.extend(statement.runs_procedure().then(|| statement.text.clone()));
    Ok(Some(texts.join("\n")).filter(|code| !code.is_empty()))
}

pub fn run_statement(session: &mut Session, statement: &Statement) -> Result<()> {
    let sql = &statement.text;
    if let Some(path) = &statement.copy_file {
        let mut file = File::open(path).or_unreadable(path)?;
        return session.copy_in(sql, |writer| std::io::copy(&mut file, writer).map(drop));
    }
    match &statement.copy_data {
        Some(data) => session.copy_in(sql, |writer| writer.write_all(data.as_bytes())),
        None => session.execute(sql),
    }
}

/// A dump names the roles of the server that it came from, and has settings and statistics that an
/// older one cannot take. Returns the server's refusal if the statement was skipped.
fn run_or_skip(session: &mut Session, statement: &Statement) -> Result<Option<Error>> {
    let harmless: &[&str] = if statement.concerns_roles() {
        &[UNDEFINED_OBJECT, INVALID_VALUE, INSUFFICIENT_PRIVILEGE]
    } else if statement.is_dump_setting() {
        &[UNDEFINED_OBJECT, INVALID_VALUE]
    } else if statement.restores_statistics() {
        &[UNDEFINED_FUNCTION]
    } else {
        return run_statement(session, statement).map(|()| None);
    };
    match session.try_statement(|session| run_statement(session, statement)) {
        Err(error)
            if error
                .sqlstate()
                .is_some_and(|state| harmless.contains(&state)) =>
        {
            Ok(Some(error))
        }
        result => result.map(|()| None),
    }
}
