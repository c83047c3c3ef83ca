//! Connections to a server, by libpq's rules.

mod address;
mod session;
mod tls;

pub use address::{Address, redact};
pub use session::{APPLICATION, Notice, OnStop, Row, Session};
