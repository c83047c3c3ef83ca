//! What the tests on a running server share.

use std::process::Child;

use crate::common::{Ran, Sandbox, wait_until};
use crate::postgres::Server;

/// As little work as gives a result.
pub const QUICK: &str = "--runs 1 --no-profile";

/// `gated(x)` is `x`, but an index on it cannot be built while the gate is closed.
pub const GATED: &str = "CREATE FUNCTION gated(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ \
     BEGIN IF $1 = 1 THEN \
         WHILE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory') LOOP \
             PERFORM pg_sleep(0.02); END LOOP; \
     END IF; RETURN $1; END $$";

impl Server {
    pub fn url_as(&self, user: &str) -> String {
        self.url().replacen("postgres@", &format!("{user}@"), 1)
    }

    /// How many scratch databases and schemas there are.
    pub fn leftovers(&mut self) -> usize {
        let count = self.value(
            "SELECT count(*) FROM (SELECT datname FROM pg_database \
             UNION ALL SELECT nspname FROM pg_namespace) names WHERE datname ~ '^spgbench'",
        );
        count.parse().unwrap()
    }

    pub fn like_index(&self, index: &str) -> String {
        format!(
            "build --like-index {index} --server 'pg={}' --yes",
            self.url()
        )
    }

    /// Starts a command whose first build of an index on `gated` stands still, with the copy made.
    pub fn start_held(&mut self, sandbox: &Sandbox, command: &str) -> HeldRun {
        self.run("SELECT pg_advisory_lock(7)");
        let child = sandbox.start(command);
        let waiting = "SELECT count(*) FROM pg_stat_activity \
                       WHERE wait_event = 'PgSleep' AND datname ~ '^spgbench'";
        wait_until("the build waits at the gate", || self.value(waiting) != "0");
        let database = self.value("SELECT datname FROM pg_database WHERE datname ~ '^spgbench'");
        HeldRun { child, database }
    }
}

pub struct HeldRun {
    pub child: Child,
    pub database: String,
}

impl HeldRun {
    pub fn finish(self, server: &mut Server) -> Ran {
        server.run("SELECT pg_advisory_unlock(7)");
        self.wait()
    }

    pub fn wait(self) -> Ran {
        self.child.wait_with_output().unwrap().into()
    }
}
