//! Real PostgreSQL: connections, temporary clusters, compiling, and what we may do on a server that
//! someone depends on.

pub mod activity;
pub mod amcheck;
pub mod catalog;
pub mod cluster;
pub mod compile;
pub mod connect;
pub mod functions;
pub mod import;
pub mod index_file;
pub mod indexes;
pub mod limits;
pub mod locale;
pub mod lock_guard;
pub mod locks;
pub mod page_digest;
pub mod pooler;
pub mod queries;
mod raw_pages;
pub mod reindex;
pub mod restart;
pub mod row_file;
pub mod running_build;
pub mod scratch;
pub mod settings;
pub mod shared_state;
pub mod table_tree;
pub mod temp_files;
mod transaction;
pub mod unprivileged;

/// As `server_version_num`: 90504, 180006.
pub type Version = u32;

/// Without the number of the minor release.
pub fn major(version: Version) -> Version {
    version / 100 * 100
}
