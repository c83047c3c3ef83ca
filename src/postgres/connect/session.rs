//! A connection whose statements end when the run is stopped. Values travel as text.

use std::error::Error as _;
use std::io::Write;
use std::str::FromStr;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use postgres::{Client, SimpleQueryMessage};

use super::address::Address;
use super::tls;
use crate::error::{Error, Result, failure};
use crate::os::process::Process;
use crate::os::stop::Stop;
use crate::postgres::Version;

pub const APPLICATION: &str = "spgbench";
const POLL: Duration = Duration::from_millis(50);
/// How many polls a backend of ours gets to obey a cancel request. A patched one may never.
const POLLS_BEFORE_KILL: u32 = 60;

#[derive(Debug, Clone)]
pub struct Notice {
    pub at: Instant,
    /// Meant for the user, as against the log and debug lines that we asked for.
    pub is_for_user: bool,
    pub text: String,
    /// The server's function that raised it. Unlike the text, this is never translated.
    pub routine: String,
}

/// How a session ends a statement when the run is stopped.
#[derive(Debug, Clone, Copy)]
pub enum OnStop {
    /// For cleaning up, which must finish.
    CarryOn,
    Cancel(Stop),
    /// For a backend that descends from a process we started.
    CancelThenKill(Stop),
}

pub struct Session {
    client: Client,
    notices: Receiver<Notice>,
    stop: Option<Stop>,
    /// The watchdog thread ends when this is dropped.
    _alive: Sender<()>,
    pub pid: i32,
    pub version: Version,
}

/// One row's cells. A null is `None`.
pub struct Row(Vec<Option<String>>);

impl Row {
    pub fn text(&self, column: usize) -> &str {
        self.0.get(column).and_then(Option::as_deref).unwrap_or("")
    }

    pub fn number<T: FromStr + Default>(&self, column: usize) -> T {
        self.text(column).parse().unwrap_or_default()
    }
}

fn describe(error: &postgres::Error) -> String {
    match error.as_db_error() {
        Some(refusal) => {
            let more = [refusal.detail(), refusal.hint()]
                .into_iter()
                .flatten()
                .map(|more| format!(" {more}"))
                .collect::<String>();
            format!(
                "{} (SQLSTATE {}).{more}",
                refusal.message(),
                refusal.code().code()
            )
            .trim_end_matches('.')
            .to_string()
        }
        None if error.is_closed() => {
            "the server closed the connection; its backend crashed, or was killed or terminated"
                .into()
        }
        None => error
            .source()
            .map_or(error.to_string(), |cause| format!("{error}: {cause}")),
    }
}

impl Session {
    pub fn connect(address: &Address, application: &str, on_stop: OnStop) -> Result<Session> {
        let (mode, connector) = tls::connector(address)?;
        let (sender, notices) = mpsc::channel();
        let mut config = address.config(application);
        config.ssl_mode(mode).notice_callback(move |notice| {
            let is_for_user = !["LOG", "DEBUG"].contains(&notice.severity());
            let text = [Some(notice.message()), notice.detail(), notice.hint()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ");
            let _ = sender.send(Notice {
                at: Instant::now(),
                is_for_user,
                text,
                routine: notice.routine().unwrap_or_default().into(),
            });
        });
        let client = config
            .connect(connector.clone())
            .map_err(|error| failure!("cannot connect to {address:?}: {}", describe(&error)))?;
        let (alive, dropped) = mpsc::channel();
        let stop = match on_stop {
            OnStop::CarryOn => None,
            OnStop::Cancel(stop) | OnStop::CancelThenKill(stop) => Some(stop),
        };
        let token = client.cancel_token();
        let mut session = Session {
            client,
            notices,
            stop,
            _alive: alive,
            pid: 0,
            version: 0,
        };
        let row = session.row("SELECT pg_backend_pid(), current_setting('server_version_num')")?;
        (session.pid, session.version) = (row.number(0), row.number(1));
        if let Some(stop) = stop {
            let backend = Process(session.pid);
            std::thread::spawn(move || {
                let mut cancels = 0;
                while dropped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if stop.check().is_err() {
                        let _ = token.cancel_query(connector.clone());
                        cancels += 1;
                    }
                    let is_ours =
                        || backend.parent().and_then(Process::parent) == Some(Process::own());
                    if cancels == POLLS_BEFORE_KILL
                        && matches!(on_stop, OnStop::CancelThenKill(_))
                        && is_ours()
                    {
                        backend.signal(Signal::SIGKILL);
                    }
                }
            });
        }
        Ok(session)
    }

    fn check_stop(&self) -> Result<()> {
        self.stop.map_or(Ok(()), Stop::check)
    }

    /// A statement that we cancelled reports why we did.
    fn error(&self, cause: String) -> Error {
        self.check_stop().err().unwrap_or(Error::Failure(cause))
    }

    fn refusal(&self, error: &postgres::Error) -> Error {
        match (self.error(describe(error)), error.code()) {
            (Error::Failure(message), Some(code)) => Error::Refused {
                sqlstate: code.code().into(),
                message,
            },
            (other, _) => other,
        }
    }

    pub fn rows(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.check_stop()?;
        let messages = self
            .client
            .simple_query(sql)
            .map_err(|error| self.refusal(&error))?;
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => Some(Row((0..row.len())
                .map(|at| row.try_get(at).ok()?.map(String::from))
                .collect())),
            _ => None,
        };
        Ok(messages.into_iter().filter_map(row).collect())
    }

    pub fn row(&mut self, sql: &str) -> Result<Row> {
        self.rows(sql)?
            .pop()
            .ok_or_else(|| failure!("the server returned no row"))
    }

    pub fn execute(&mut self, sql: &str) -> Result<()> {
        self.check_stop()?;
        self.client
            .batch_execute(sql)
            .map_err(|error| self.refusal(&error))
    }

    /// For the user's own database, where a statement of ours that waits for a lock holds up others.
    pub fn limit_lock_waits(&mut self) -> Result<()> {
        self.execute("SET lock_timeout = '5s'")
    }

    pub fn copy_in(
        &mut self,
        sql: &str,
        fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
    ) -> Result<()> {
        let copied = self
            .client
            .copy_in(sql)
            .map_err(|error| describe(&error))
            .and_then(|mut writer| {
                fill(&mut writer).map_err(|error| error.to_string())?;
                writer.finish().map_err(|error| describe(&error))
            });
        copied.map(drop).map_err(|cause| self.error(cause))
    }

    /// Streams the rows of one server's `COPY TO` into another's `COPY FROM`.
    pub fn copy_to(
        &mut self,
        sql: &str,
        receiver: &mut Session,
        receiving_sql: &str,
    ) -> Result<()> {
        let mut reader = self
            .client
            .copy_out(sql)
            .map_err(|error| Error::Failure(describe(&error)))?;
        receiver.copy_in(receiving_sql, |writer| {
            std::io::copy(&mut reader, writer).map(drop)
        })
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.notices.try_iter().collect()
    }
}
