//! A connection whose statements end when the run is stopped.

use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::address::Address;
use super::libpq::{CancelRequest, Diagnostic, ReplyStatus, ServerReply};
use super::machine_fault;
use super::notice::{Notice, is_log_line};
use super::on_stop::OnStop;
use super::own_server::OwnServer;
use super::redaction::{redact_error, redact_notice};
use super::row::{Cell, decode};
use super::wire::{COPY_CHUNK, CopyWriter, Wire};
use crate::error::{Error, MachineFault, Result, failure};
use crate::os::process::Process;
use crate::postgres::Version;
use crate::workload::sql::Field;

pub const APPLICATION: &str = "spgbench";

/// Showing this setting marks where the replies to a transaction's opening end. Unlike a `SELECT`,
/// it takes no snapshot.
const END_OF_OPENING: &str = "integer_datetimes";

pub struct Session {
    wire: Wire,
    /// What each transaction begins with.
    opening: String,
    own_server: Option<OwnServer>,
    /// Whether errors and notices lose the words that may quote a row.
    pub redacts_values: bool,
    pub pid: i32,
    pub version: Version,
}

type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// Where a query's data goes to and comes from. What has no place here is discarded.
#[derive(Default)]
struct Exchange<'a> {
    rows: Option<&'a mut Vec<Vec<Cell>>>,
    copy_out: Option<&'a mut dyn Write>,
    copy_in: Option<Fill<'a>>,
}

#[derive(Deserialize)]
struct Backend {
    pid: i32,
    version: Version,
}

impl Session {
    pub fn connect(address: &Address, application: &str, on_stop: OnStop) -> Result<Session> {
        Session::open(address, application, on_stop).map_err(|error| {
            if error.ends_run() {
                return error;
            }
            let error = failure!("cannot connect to {address:?}: {error}");
            match &address.own_server {
                Some(server) => server.explain_lost(error),
                None => error,
            }
        })
    }

    fn open(address: &Address, application: &str, on_stop: OnStop) -> Result<Session> {
        let mut session = Session {
            wire: Wire::open(address, application, on_stop)?,
            opening: String::new(),
            own_server: address.own_server.clone(),
            redacts_values: false,
            pid: 0,
            version: 0,
        };
        // A pooler lets us in by itself, so only an answer shows that there is a server.
        session.wire.deadline = address.timeout().map(|timeout| Instant::now() + timeout);
        let Backend { pid, version } = session.row(
            "SELECT pg_catalog.pg_backend_pid() AS pid,
                    pg_catalog.current_setting('server_version_num') AS version",
        )?;
        session.wire.deadline = None;
        session.pid = pid;
        session.version = version;
        session.wire.backend = Some(Process(session.pid));
        Ok(session)
    }

    /// Also true in a transaction that has failed and awaits its `ROLLBACK`.
    pub fn in_transaction(&self) -> bool {
        self.wire.connection.in_transaction()
    }

    /// From now on, `sql` goes ahead of every query, and its rows
    /// are discarded. An empty string ends that.
    ///
    /// The two travel in one message and so share a transaction, even through a pooler. For the
    /// same reason a query can then neither stand alone, as `VACUUM` must, nor begin a transaction.
    pub fn begin_each_transaction_with(&mut self, sql: String) {
        self.opening = sql;
    }

    /// A struct takes the columns that have its fields' names. Any other type takes the first column.
    pub fn rows<T: DeserializeOwned>(&mut self, sql: &str) -> Result<Vec<T>> {
        self.cells(sql)?.iter().map(|row| decode(row)).collect()
    }

    /// For a query of the user's, whose columns we do not know.
    pub fn fields(&mut self, sql: &str) -> Result<Vec<Vec<Field>>> {
        let field = |cell: Cell| Field {
            column: cell.column,
            value: Some(cell.text).filter(|_| !cell.is_null),
        };
        let row = |cells: Vec<Cell>| cells.into_iter().map(field).collect();
        Ok(self.cells(sql)?.into_iter().map(row).collect())
    }

    fn cells(&mut self, sql: &str) -> Result<Vec<Vec<Cell>>> {
        let mut rows = Vec::new();
        let mut exchange = Exchange {
            rows: Some(&mut rows),
            ..Exchange::default()
        };
        self.run(sql, &mut exchange)?;
        drop(exchange);
        Ok(rows)
    }

    pub fn has_rows(&mut self, sql: &str) -> Result<bool> {
        Ok(!self.rows::<IgnoredAny>(sql)?.is_empty())
    }

    /// For work that can meet no row, whose errors the user needs whole.
    pub fn without_redaction<T>(&mut self, work: impl FnOnce(&mut Session) -> T) -> T {
        let redacted = std::mem::take(&mut self.redacts_values);
        let result = work(self);
        self.redacts_values = redacted;
        result
    }

    /// Hangs up if the answer takes longer than `limit`.
    pub fn rows_within<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        limit: Duration,
    ) -> Result<Vec<T>> {
        self.wire.deadline = Some(Instant::now() + limit);
        let rows = self.rows(sql);
        self.wire.deadline = None;
        rows
    }

    /// The last row.
    pub fn row<T: DeserializeOwned>(&mut self, sql: &str) -> Result<T> {
        self.rows(sql)?
            .pop()
            .ok_or_else(|| failure!("the server returned no row"))
    }

    pub fn execute(&mut self, sql: &str) -> Result<()> {
        self.run(sql, &mut Exchange::default())
    }

    /// If `fill` fails, no row is kept.
    pub fn copy_in(
        &mut self,
        sql: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut exchange = Exchange {
            copy_in: Some(Box::new(fill)),
            ..Exchange::default()
        };
        self.run(sql, &mut exchange)?;
        if exchange.copy_in.is_some() {
            return Err(failure!("the statement is not a COPY FROM STDIN"));
        }
        Ok(())
    }

    pub fn copy_out(&mut self, sql: &str, writer: &mut dyn Write) -> Result<()> {
        let mut exchange = Exchange {
            copy_out: Some(writer),
            ..Exchange::default()
        };
        self.run(sql, &mut exchange)
    }

    /// Ends this connection's statement from another thread. A pooler passes it to the right backend.
    pub fn cancel_request(&mut self) -> Option<CancelRequest> {
        self.wire.connection.cancel_request()
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        let notices = self.wire.connection.take_notices();
        let notice = |notice: Diagnostic| {
            // Log lines are only searched for figures, and never shown.
            if self.redacts_values && !is_log_line(&notice) {
                return Notice::from(redact_notice(notice));
            }
            Notice::from(notice)
        };
        notices.into_iter().map(notice).collect()
    }

    fn run(&mut self, sql: &str, exchange: &mut Exchange) -> Result<()> {
        let has_opening = !self.opening.is_empty();
        let sent = if has_opening {
            self.send_after_opening(sql)
        } else {
            self.wire.send(sql)
        };
        let outcome = sent.and_then(|()| self.read_replies(exchange));
        if has_opening && outcome.is_err() && self.in_transaction() {
            // The first error says more than one of the rollback would.
            let sent = self.wire.send("ROLLBACK");
            let _ = sent.and_then(|()| self.read_replies(&mut Exchange::default()));
        }
        outcome.map_err(|error| self.explain(self.wire.unless_stopped(error)))
    }

    fn explain(&self, error: Error) -> Error {
        match (&self.own_server, &error) {
            (Some(server), Error::Failure(_)) if !self.wire.connection.is_open() => {
                server.explain_lost(error)
            }
            _ => error,
        }
    }

    /// Leaves only the replies to `sql` to be read.
    fn send_after_opening(&mut self, sql: &str) -> Result<()> {
        // Before version 13, the `statement_timeout` from before the opening covers the whole
        // message, unless a BEGIN sets the timer anew.
        let [begin, commit] = match self.version {
            ..130_000 => ["BEGIN;", "COMMIT"],
            _ => ["", ""],
        };
        // The opening and the query may end with a comment.
        let opening = &self.opening;
        let query = format!("{opening}\n;{begin}SHOW {END_OF_OPENING};\n{sql}\n;{commit}");
        self.wire.send(&query)?;
        while let Some(reply) = self.wire.reply()? {
            let is_last_row = reply.status() == ReplyStatus::PGRES_TUPLES_OK;
            if is_last_row && reply.first_column_name() == END_OF_OPENING {
                break;
            }
            if let Err(error) = self.handle(&reply, &mut Exchange::default()) {
                return Err(self.finish_after(error));
            }
        }
        Ok(())
    }

    fn read_replies(&mut self, exchange: &mut Exchange) -> Result<()> {
        while let Some(reply) = self.wire.reply()? {
            if let Err(error) = self.handle(&reply, exchange) {
                return Err(self.finish_after(error));
            }
        }
        Ok(())
    }

    /// Reads to the end of a failed query, so that the next can be sent. The first error stands.
    fn finish_after(&mut self, error: Error) -> Error {
        while self.wire.connection.is_open()
            && let Ok(Some(reply)) = self.wire.reply()
        {
            let _ = self.handle(&reply, &mut Exchange::default());
        }
        error
    }

    fn handle(&mut self, reply: &ServerReply, exchange: &mut Exchange) -> Result<()> {
        match reply.status() {
            ReplyStatus::PGRES_SINGLE_TUPLE => {
                if let Some(rows) = &mut exchange.rows {
                    rows.push(reply.cells());
                }
                Ok(())
            }
            ReplyStatus::PGRES_TUPLES_OK
            | ReplyStatus::PGRES_COMMAND_OK
            | ReplyStatus::PGRES_EMPTY_QUERY => Ok(()),
            ReplyStatus::PGRES_COPY_OUT => self.receive_copy(exchange),
            ReplyStatus::PGRES_COPY_IN => self.send_copy(exchange.copy_in.take()),
            ReplyStatus::PGRES_FATAL_ERROR => Err(self.refusal(reply)),
            other => {
                self.wire.connection.hang_up();
                Err(failure!("the server sent an unexpected reply, {other:?}"))
            }
        }
    }

    fn receive_copy(&mut self, exchange: &mut Exchange) -> Result<()> {
        while let Some(row) = self.wire.copied_row()? {
            if let Some(writer) = &mut exchange.copy_out {
                writer.write_all(&row).map_err(from_io)?;
            }
        }
        Ok(())
    }

    fn send_copy(&mut self, fill: Option<Fill>) -> Result<()> {
        let filled = match fill {
            Some(fill) => {
                let mut writer = BufWriter::with_capacity(COPY_CHUNK, CopyWriter(&mut self.wire));
                let written = fill(&mut writer).and_then(|()| writer.flush());
                written.map_err(from_io)
            }
            None => Err(failure!("COPY FROM STDIN has no rows to read here")),
        };
        let ended = self.wire.end_copy(filled.is_ok());
        if ended.is_err() {
            self.wire.connection.hang_up();
        }
        filled.and(ended)
    }

    fn refusal(&self, reply: &ServerReply) -> Error {
        let mut error = reply.diagnostic();
        if self.redacts_values {
            error = redact_error(error);
        }
        let sqlstate = error.sqlstate.clone();
        match error.sentences.split_first() {
            Some((cause, more)) if !sqlstate.is_empty() => {
                let message = format!("{cause} (SQLSTATE {sqlstate}). {}", more.join(" "));
                let message = message.trim_end().trim_end_matches('.').to_string();
                machine_fault::of_refusal(&error, &message, self.own_server.is_some())
                    .unwrap_or(Error::Refused { sqlstate, message })
            }
            _ => self.wire.fault(self.wire.connection.error()),
        }
    }
}

/// Recovers an error of ours that has passed through `Write`.
fn from_io(error: io::Error) -> Error {
    error
        .downcast()
        .unwrap_or_else(|other| match MachineFault::of_io(&other) {
            Some(fault) => fault.error(other),
            None => failure!("{other}"),
        })
}
