//! Real PostgreSQL: temporary clusters, connections, scratch space, and watching one build.

pub mod build;
pub mod catalog;
pub mod cluster;
pub mod compile;
pub mod connect;
pub mod index_file;
mod load;
mod phases;
pub mod queries;
mod scratch;
pub mod site;

use cluster::Installation;
use connect::Address;

use crate::error::Result;

/// What follows `--server`.
#[derive(Debug, Clone)]
pub enum Target {
    Binaries(Installation),
    Running(Address),
}

impl Target {
    pub fn parse(text: &str) -> Result<Target> {
        if Address::looks_like(text) {
            Address::parse(text).map(Target::Running)
        } else {
            Installation::find(text.as_ref()).map(Target::Binaries)
        }
    }

    /// A name for a server that was given none.
    pub fn default_label(&self) -> String {
        match self {
            Target::Binaries(installation) => format!("pg{}", installation.version_text),
            Target::Running(_) => "server".into(),
        }
    }
}

/// As `server_version_num`: 90504, 180006.
pub type Version = u32;
