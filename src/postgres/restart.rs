//! Tells whether a server has restarted, which after a crash its postmaster does not.

use std::collections::BTreeSet;

use super::connect::Session;
use crate::error::Result;

pub struct ServerLifetime {
    postmaster_start: String,
    /// The checkpointer and its like, which every user can list from version 10 on.
    background_processes: BTreeSet<String>,
}

impl ServerLifetime {
    pub fn read(session: &mut Session) -> Result<ServerLifetime> {
        let background =
            "SELECT pid FROM pg_stat_activity WHERE datid IS NULL AND usesysid IS NULL";
        Ok(ServerLifetime {
            postmaster_start: session
                .row("SELECT extract(epoch FROM pg_postmaster_start_time())")?,
            background_processes: session.rows(background)?.into_iter().collect(),
        })
    }

    pub fn has_restarted_since(&self, before: &ServerLifetime) -> bool {
        let earlier = &before.background_processes;
        self.postmaster_start != before.postmaster_start
            || !earlier.is_empty() && earlier.is_disjoint(&self.background_processes)
    }
}
