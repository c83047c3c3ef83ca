//! Temporary clusters on private sockets, run from the user's own binaries.

mod home;
mod installation;
mod temporary;

pub use installation::{Installation, system_times};
pub use temporary::Cluster;
