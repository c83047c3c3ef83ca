//! Waiting for a server, in such a way that stopping the run ends every wait.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use nix::sys::signal::Signal;

use super::address::Address;
use super::libpq::{Connection, CopyData, ServerReply};
use super::on_stop::{NextMove, OnStop, Patience, TICK};
use crate::error::{Context, Error, Result, failure};
use crate::os::process::Process;

/// The most data that one message of a `COPY` carries.
pub const COPY_CHUNK: usize = 64 * 1024;

pub struct Wire {
    pub connection: Connection,
    /// The backend's process number, which may belong to another machine.
    pub backend: Option<Process>,
    /// When to give up on the server even though the run goes on.
    pub deadline: Option<Instant>,
    patience: Patience,
}

fn on_one_line(message: &str) -> String {
    message.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Wire {
    pub fn open(address: &Address, application: &str, on_stop: OnStop) -> Result<Wire> {
        on_stop.check()?;
        // Only libpq's blocking call applies connect_timeout to each host in turn, and looking up
        // a name blocks in any case. So a thread connects, and can be left behind.
        let (sender, receiver) = mpsc::channel();
        let (address, application) = (address.clone(), application.to_string());
        std::thread::Builder::new()
            .spawn(move || drop(sender.send(address.open(&application))))
            .or_fail("cannot start a thread")?;
        let mut patience = Patience::new(on_stop);
        let opened = loop {
            match receiver.recv_timeout(TICK) {
                Ok(opened) => break opened,
                Err(RecvTimeoutError::Timeout) => on_stop.check()?,
                Err(lost) => return Err(failure!("{lost}")),
            }
            if let NextMove::GiveUp(stopped) = patience.step() {
                return Err(stopped);
            }
        };
        Ok(Wire {
            connection: opened.map_err(|cause| Error::Failure(on_one_line(&cause)))?,
            backend: None,
            deadline: None,
            patience,
        })
    }

    /// A statement that we cancelled reports why we did.
    pub fn unless_stopped(&self, error: Error) -> Error {
        self.patience.on_stop.check().err().unwrap_or(error)
    }

    /// An error of libpq's own, as against one that the server sent.
    pub fn fault(&self, cause: String) -> Error {
        if self.connection.is_open() {
            Error::Failure(on_one_line(&cause))
        } else {
            failure!(
                "the server closed the connection; \
                 its backend crashed, or was killed or terminated"
            )
        }
    }

    pub fn send(&mut self, sql: &str) -> Result<()> {
        self.patience.on_stop.check()?;
        self.patience = Patience::new(self.patience.on_stop);
        let sent = self.connection.send(sql);
        sent.map_err(|cause| self.fault(cause))?;
        self.flush()
    }

    /// `None` once the query has ended.
    pub fn reply(&mut self) -> Result<Option<ServerReply>> {
        while self.connection.is_busy() {
            self.wait(false)?;
        }
        Ok(self.connection.reply())
    }

    /// The next row of a `COPY TO`, or `None` at its end.
    pub fn copied_row(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            match self.connection.copy_data() {
                Ok(CopyData::Row(row)) => return Ok(Some(row)),
                Ok(CopyData::Ended) => return Ok(None),
                Ok(CopyData::NotYet) => self.wait(false)?,
                Err(cause) => {
                    let fault = self.fault(cause);
                    self.connection.hang_up();
                    return Err(fault);
                }
            }
        }
    }

    /// Ends a `COPY FROM`. The server keeps the rows only if they are complete.
    pub fn end_copy(&mut self, is_complete: bool) -> Result<()> {
        let reason = if is_complete {
            None
        } else {
            Some(c"the rows did not arrive")
        };
        let ended = self.connection.end_copy(reason);
        ended.map_err(|cause| self.fault(cause))?;
        self.flush()
    }

    fn put_copy_data(&mut self, data: &[u8]) -> Result<()> {
        self.patience.on_stop.check()?;
        let queued = self.connection.put_copy_data(data);
        queued.map_err(|cause| self.fault(cause))?;
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        while !self.connection.flush().map_err(|cause| self.fault(cause))? {
            self.wait(true)?;
        }
        Ok(())
    }

    /// Returns as soon as the socket is ready, so it adds nothing to a statement's time.
    fn wait(&mut self, for_room: bool) -> Result<()> {
        match self.patience.step() {
            NextMove::Wait => {}
            NextMove::Cancel => self.cancel(),
            NextMove::GiveUp(stopped) => {
                self.give_up();
                return Err(stopped);
            }
        }
        if self.deadline.is_some_and(|end| Instant::now() > end) {
            self.connection.hang_up();
            return Err(failure!("timeout expired"));
        }
        let waited = self.connection.wait(for_room, TICK);
        waited.map_err(|cause| self.fault(cause))
    }

    fn cancel(&mut self) {
        if let Some(mut request) = self.connection.cancel_request() {
            // A silent server would hold this up too. If no thread starts, we give up in time.
            let _ = std::thread::Builder::new().spawn(move || request.send());
        }
    }

    fn give_up(&mut self) {
        if let OnStop::CancelThenKill(_) = self.patience.on_stop
            && let Some(backend) = self.backend
            && backend.parent().and_then(Process::parent) == Some(Process::own())
        {
            backend.signal(Signal::SIGKILL);
        }
        self.connection.hang_up();
    }
}

/// Writes the data of a `COPY FROM` that has begun.
pub struct CopyWriter<'a>(pub &'a mut Wire);

impl Write for CopyWriter<'_> {
    fn write(&mut self, data: &[u8]) -> std::io::Result<usize> {
        let chunk = &data[..data.len().min(COPY_CHUNK)];
        self.0.put_copy_data(chunk).map_err(std::io::Error::other)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
