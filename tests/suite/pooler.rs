//! A real pgbouncer in front of a test's server.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use spgbench::testing::postgres::{Address, OnStop, Session};

use crate::common::{program, wait_until};
use crate::postgres::Server;

pub struct Pooler {
    process: Child,
    pub url: String,
}

impl Pooler {
    /// `settings` are lines of its configuration.
    pub fn start(server: &Server, settings: &str) -> Option<Pooler> {
        Pooler::with_route(server, "", settings)
    }

    /// `route` is added to the line that says where every database's name leads.
    pub fn with_route(server: &Server, route: &str, settings: &str) -> Option<Pooler> {
        let pgbouncer = program("pgbouncer")?;
        let folder = server.cluster.home();
        let configuration = format!(
            "[databases]\n* = host={0} user=postgres {route}\n\
             [pgbouncer]\nunix_socket_dir = {0}\nlisten_port = 6432\nauth_type = any\n{settings}\n",
            folder.display()
        );
        let file = folder.join("pgbouncer.ini");
        std::fs::write(&file, configuration).unwrap();
        // Like a server, it refuses to run as root.
        let owner = folder.metadata().unwrap();
        chown(&file, Some(owner.uid()), Some(owner.gid())).unwrap();
        let mut command = Command::new(pgbouncer);
        command
            .arg(&file)
            .uid(owner.uid())
            .gid(owner.gid())
            .stderr(Stdio::null());
        let url = format!(
            "postgresql://postgres@/postgres?host={}&port=6432",
            folder.display()
        );
        let pooler = Pooler {
            process: command.spawn().unwrap(),
            url,
        };
        wait_until("the pooler listens", || pooler.try_connect().is_some());
        Some(pooler)
    }

    fn try_connect(&self) -> Option<Session> {
        Session::connect(&Address::parse(&self.url).unwrap(), "shop", OnStop::CarryOn).ok()
    }

    pub fn connect(&self) -> Session {
        self.try_connect().unwrap()
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
