//! Every call into libpq, each behind a safe function.
//!
//! Each type here owns one libpq object, which stays valid until the type is dropped. Strings
//! that libpq returns are copied at once.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

pub use pq_sys::ExecStatusType as ReplyStatus;
use pq_sys::*;

use super::conninfo::Conninfo;
use super::row::Cell;

const OUT_OF_MEMORY: &str = "libpq ran out of memory";

/// The user's `PGSERVICE`.
///
/// No keyword can override the variables below, so they would reach our temporary clusters too.
/// They leave the environment before libpq first reads it.
pub static SERVICE: LazyLock<Option<OsString>> = LazyLock::new(|| {
    let service = std::env::var_os("PGSERVICE");
    for name in ["PGSERVICE", "PGTZ", "PGDATESTYLE", "PGGEQO"] {
        if std::env::var_os(name).is_some() {
            // SAFETY: Rust code reads the environment under a lock. The only C code that reads it
            // on other threads runs for a `Connection`, and making one waits for this function.
            unsafe { std::env::remove_var(name) };
        }
    }
    service
});

/// # Safety
/// `string` is null, or points to bytes that end with a zero.
unsafe fn copied(string: *const c_char) -> Option<Vec<u8>> {
    if string.is_null() {
        return None;
    }
    // SAFETY: the caller's promise.
    Some(unsafe { CStr::from_ptr(string) }.to_bytes().to_vec())
}

fn text(bytes: Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
}

fn c_string(bytes: impl Into<Vec<u8>>) -> Result<CString, String> {
    CString::new(bytes).map_err(|_| "the text holds a zero byte, which cannot be sent".into())
}

/// One of libpq's settings.
pub struct Keyword {
    pub name: String,
    pub has_variable: bool,
    pub default: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
}

/// # Safety
/// `array` is null or came from libpq, and is not used again.
unsafe fn take_keywords(array: *mut PQconninfoOption) -> Vec<Keyword> {
    let mut keywords = Vec::new();
    // SAFETY: the array ends with an entry whose keyword is null.
    unsafe {
        let mut entry = array;
        while !entry.is_null() && !(*entry).keyword.is_null() {
            keywords.push(Keyword {
                name: text(copied((*entry).keyword)),
                has_variable: !(*entry).envvar.is_null(),
                default: copied((*entry).compiled),
                value: copied((*entry).val),
            });
            entry = entry.add(1);
        }
        PQconninfoFree(array);
    }
    keywords
}

fn values(keywords: Vec<Keyword>) -> Conninfo {
    let mut conninfo = Conninfo::default();
    for keyword in keywords {
        if let Some(value) = keyword.value {
            conninfo.set(&keyword.name, value);
        }
    }
    conninfo
}

pub fn keywords() -> Vec<Keyword> {
    // SAFETY: the string is valid, and the message is optional.
    unsafe { take_keywords(PQconninfoParse(c"".as_ptr(), null_mut())) }
}

/// The settings that a URL or a list of keywords spells out. The error may quote a password.
pub fn parse(address: &str) -> Result<Conninfo, String> {
    let address = c_string(address)?;
    let mut message = null_mut();
    // SAFETY: we own both the array and the message, and free each once.
    unsafe {
        let array = PQconninfoParse(address.as_ptr(), &mut message);
        if array.is_null() {
            let cause = text(copied(message));
            PQfreemem(message.cast());
            return Err(cause);
        }
        Ok(values(take_keywords(array)))
    }
}

/// The fields of an error or a notice.
pub struct Diagnostic {
    pub at: Instant,
    pub severity: String,
    /// Empty before PostgreSQL 9.6.
    pub untranslated_severity: String,
    /// Empty if the error is libpq's own.
    pub sqlstate: String,
    /// The message, then its detail and hint if it has them.
    pub sentences: Vec<String>,
    pub file: String,
    pub routine: String,
}

/// # Safety
/// `result` is valid.
unsafe fn diagnostic(result: *const PGresult) -> Diagnostic {
    // SAFETY: the caller's promise.
    let field = |code: u8| text(unsafe { copied(PQresultErrorField(result, code.into())) });
    let parts = [
        PG_DIAG_MESSAGE_PRIMARY,
        PG_DIAG_MESSAGE_DETAIL,
        PG_DIAG_MESSAGE_HINT,
    ];
    let mut sentences = parts.map(field).to_vec();
    sentences.retain(|sentence| !sentence.is_empty());
    Diagnostic {
        at: Instant::now(),
        severity: field(PG_DIAG_SEVERITY),
        untranslated_severity: field(PG_DIAG_SEVERITY_NONLOCALIZED),
        sqlstate: field(PG_DIAG_SQLSTATE),
        sentences,
        file: field(PG_DIAG_SOURCE_FILE),
        routine: field(PG_DIAG_SOURCE_FUNCTION),
    }
}

type Inbox = Mutex<Vec<Diagnostic>>;

unsafe extern "C" fn receive_notice(inbox: *mut c_void, notice: *const PGresult) {
    // SAFETY: `Connection::new` registered its inbox, which outlives the connection.
    let (inbox, notice) = unsafe { (&*inbox.cast::<Inbox>(), diagnostic(notice)) };
    if let Ok(mut inbox) = inbox.lock() {
        inbox.push(notice);
    }
}

/// What `Connection::copy_data` found.
pub enum CopyData {
    Row(Vec<u8>),
    NotYet,
    /// The next reply says whether the copy succeeded.
    Ended,
}

/// Only `open` and `wait` block. Errors are libpq's messages.
pub struct Connection {
    raw: NonNull<PGconn>,
    inbox: Arc<Inbox>,
}

// SAFETY: libpq lets any thread use a connection, one at a time.
unsafe impl Send for Connection {}

impl Connection {
    fn new(
        conninfo: &Conninfo,
        connect: unsafe extern "C" fn(*const c_char) -> *mut PGconn,
    ) -> Result<Connection, String> {
        LazyLock::force(&SERVICE);
        let conninfo = c_string(conninfo.to_bytes())?;
        // SAFETY: the string is valid.
        let raw = NonNull::new(unsafe { connect(conninfo.as_ptr()) }).ok_or(OUT_OF_MEMORY)?;
        let inbox = Arc::<Inbox>::default();
        let argument = Arc::as_ptr(&inbox).cast_mut().cast();
        // SAFETY: the inbox does not move, and is dropped after the connection.
        unsafe { PQsetNoticeReceiver(raw.as_ptr(), Some(receive_notice), argument) };
        Ok(Connection { raw, inbox })
    }

    /// Tries each host for up to `connect_timeout`.
    pub fn open(conninfo: &Conninfo) -> Result<Connection, String> {
        let connection = Connection::new(conninfo, PQconnectdb)?;
        connection.require(connection.is_open())?;
        // SAFETY: the connection is valid.
        connection.require(unsafe { PQsetnonblocking(connection.raw(), 1) } == 0)?;
        Ok(connection)
    }

    /// Applies the service file, the environment and the password file, and checks the settings,
    /// but reaches for no server.
    pub fn unopened(conninfo: &Conninfo) -> Result<Connection, String> {
        // libpq has no call for this. It stops short of connecting at the first invalid setting,
        // and this is the last one that it checks.
        const INVALID: &str = "do-not-connect";
        let mut conninfo = conninfo.clone();
        conninfo.set("max_protocol_version", INVALID);
        let connection = Connection::new(&conninfo, PQconnectStart)?;
        connection.require(connection.error().contains(INVALID))?;
        Ok(connection)
    }

    fn raw(&self) -> *mut PGconn {
        self.raw.as_ptr()
    }

    fn string(&self, get: unsafe extern "C" fn(*const PGconn) -> *mut c_char) -> Vec<u8> {
        // SAFETY: the connection is valid, and so is the string until the next call.
        unsafe { copied(get(self.raw())) }.unwrap_or_default()
    }

    pub fn error(&self) -> String {
        text(Some(self.string(PQerrorMessage)))
    }

    fn require(&self, succeeded: bool) -> Result<(), String> {
        if succeeded { Ok(()) } else { Err(self.error()) }
    }

    pub fn settings(&self) -> Conninfo {
        // SAFETY: the connection is valid, and the array is ours.
        values(unsafe { take_keywords(PQconninfo(self.raw())) })
    }

    pub fn password(&self) -> Vec<u8> {
        self.string(PQpass)
    }

    /// The settings that lead to the very server that answered, with the password for it.
    pub fn route(&self) -> Conninfo {
        let mut route = Conninfo::default();
        route.set("host", self.string(PQhost));
        route.set("hostaddr", self.string(PQhostaddr));
        route.set("port", self.string(PQport));
        route.set("password", self.password());
        route
    }

    pub fn is_open(&self) -> bool {
        // SAFETY: the connection is valid.
        unsafe { PQstatus(self.raw()) == ConnStatusType::CONNECTION_OK }
    }

    pub fn in_transaction(&self) -> bool {
        use PGTransactionStatusType::{PQTRANS_INERROR, PQTRANS_INTRANS};
        // SAFETY: the connection is valid.
        let status = unsafe { PQtransactionStatus(self.raw()) };
        matches!(status, PQTRANS_INTRANS | PQTRANS_INERROR)
    }

    pub fn take_notices(&mut self) -> Vec<Diagnostic> {
        match self.inbox.lock() {
            Ok(mut inbox) => std::mem::take(&mut inbox),
            Err(_) => Vec::new(),
        }
    }

    /// Queues a simple query, whose rows will come one to a reply.
    pub fn send(&mut self, sql: &str) -> Result<(), String> {
        let sql = c_string(sql)?;
        // SAFETY: the connection and the string are valid.
        self.require(unsafe {
            PQsendQuery(self.raw(), sql.as_ptr()) == 1 && PQsetSingleRowMode(self.raw()) == 1
        })
    }

    /// Sends what the socket will take, and says whether that was all.
    pub fn flush(&mut self) -> Result<bool, String> {
        // SAFETY: the connection is valid.
        let outcome = unsafe { PQflush(self.raw()) };
        self.require(outcome >= 0)?;
        Ok(outcome == 0)
    }

    /// Waits until there is something to read or, if asked, room to write. Then reads.
    pub fn wait(&mut self, for_room: bool, at_most: Duration) -> Result<(), String> {
        // SAFETY: the connection is valid. A failed poll, as after a signal, only ends the wait.
        self.require(unsafe {
            let end = PQgetCurrentTimeUSec() + at_most.as_micros() as i64;
            PQsocketPoll(PQsocket(self.raw()), 1, c_int::from(for_room), end);
            PQconsumeInput(self.raw()) == 1
        })
    }

    pub fn is_busy(&mut self) -> bool {
        // SAFETY: the connection is valid.
        unsafe { PQisBusy(self.raw()) == 1 }
    }

    /// `None` once the query has ended. Ask only when the connection is not busy.
    pub fn reply(&mut self) -> Option<ServerReply> {
        // SAFETY: the connection is valid.
        NonNull::new(unsafe { PQgetResult(self.raw()) }).map(ServerReply)
    }

    pub fn put_copy_data(&mut self, data: &[u8]) -> Result<(), String> {
        let length = c_int::try_from(data.len()).map_err(|_| OUT_OF_MEMORY)?;
        // SAFETY: the connection is valid, and `data` has that length.
        self.require(unsafe { PQputCopyData(self.raw(), data.as_ptr().cast(), length) } == 1)
    }

    /// With a reason, the server fails the `COPY`.
    pub fn end_copy(&mut self, reason: Option<&CStr>) -> Result<(), String> {
        let reason = reason.map_or(null(), CStr::as_ptr);
        // SAFETY: the connection is valid, and the reason is optional.
        self.require(unsafe { PQputCopyEnd(self.raw(), reason) } == 1)
    }

    pub fn copy_data(&mut self) -> Result<CopyData, String> {
        let mut buffer = null_mut();
        // SAFETY: a positive length comes with a buffer of that length, which is ours to free.
        unsafe {
            match PQgetCopyData(self.raw(), &mut buffer, 1) {
                0 => Ok(CopyData::NotYet),
                -1 => Ok(CopyData::Ended),
                length @ 1.. => {
                    let row = std::slice::from_raw_parts(buffer.cast(), length as usize).to_vec();
                    PQfreemem(buffer.cast());
                    Ok(CopyData::Row(row))
                }
                _ => Err(self.error()),
            }
        }
    }

    pub fn cancel_request(&mut self) -> Option<CancelRequest> {
        // SAFETY: the connection is valid. The request copies what it needs.
        NonNull::new(unsafe { PQcancelCreate(self.raw()) }).map(CancelRequest)
    }

    /// Breaks the connection in whatever state it is. Every later query fails at once.
    pub fn hang_up(&mut self) {
        // SAFETY: the socket is the connection's own or -1, and libpq still closes it.
        unsafe {
            libc::shutdown(PQsocket(self.raw()), libc::SHUT_RDWR);
            while self.is_open() && PQconsumeInput(self.raw()) == 1 {}
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the connection is not used again.
        unsafe { PQfinish(self.raw()) }
    }
}

pub struct CancelRequest(NonNull<PGcancelConn>);

// SAFETY: it shares nothing with the connection that it came from.
unsafe impl Send for CancelRequest {}

impl CancelRequest {
    /// Blocks. Whether it worked shows only in how the statement ends.
    pub fn send(&mut self) {
        // SAFETY: the request is valid, and a reset makes it ready to be sent again.
        unsafe {
            PQcancelBlocking(self.0.as_ptr());
            PQcancelReset(self.0.as_ptr());
        }
    }
}

impl Drop for CancelRequest {
    fn drop(&mut self) {
        // SAFETY: the request is not used again.
        unsafe { PQcancelFinish(self.0.as_ptr()) }
    }
}

/// A row, the end of a statement, an error, or the start of a `COPY`.
pub struct ServerReply(NonNull<PGresult>);

impl ServerReply {
    pub fn status(&self) -> ReplyStatus {
        // SAFETY: the result is valid.
        unsafe { PQresultStatus(self.0.as_ptr()) }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        // SAFETY: the result is valid.
        unsafe { diagnostic(self.0.as_ptr()) }
    }

    pub fn first_column_name(&self) -> String {
        // SAFETY: the result is valid, and libpq checks the column's number.
        text(unsafe { copied(PQfname(self.0.as_ptr(), 0)) })
    }

    /// The cells of its row. A null is an empty string.
    pub(super) fn cells(&self) -> Vec<Cell> {
        let result = self.0.as_ptr();
        // SAFETY: the result is valid, and libpq checks the numbers of the row and the column.
        unsafe {
            (0..PQnfields(result))
                .map(|column| Cell {
                    column: text(copied(PQfname(result, column))),
                    text: text(copied(PQgetvalue(result, 0, column))),
                    is_null: pq_sys::PQgetisnull(result, 0, column) == 1,
                })
                .collect()
        }
    }
}

impl Drop for ServerReply {
    fn drop(&mut self) {
        // SAFETY: the result is not used again.
        unsafe { PQclear(self.0.as_ptr()) }
    }
}
