//! Connections to a server. libpq does the talking, so an address means what it means to psql.

mod address;
mod conninfo;
mod libpq;
mod machine_fault;
mod notice;
mod on_stop;
mod own_server;
mod redaction;
mod row;
mod secrets;
mod session;
mod url;
mod wire;

pub use address::Address;
pub use notice::Notice;
pub use on_stop::OnStop;
pub use own_server::OwnServer;
pub use secrets::redact;
pub use session::{APPLICATION, Session};
