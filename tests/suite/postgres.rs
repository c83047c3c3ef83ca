//! Real servers for the tests.

use std::path::{Path, PathBuf};
use std::process::Command;

use spgbench::testing::error::Result;
use spgbench::testing::os::Stop;
use spgbench::testing::postgres::{Cluster, Installation, OnStop, Session};

use crate::common::skip;
use crate::shared::server_folder;
pub use crate::shared::{DEBIAN, NEWEST};

pub fn bindir(version: &str) -> Option<String> {
    let folder = server_folder(version);
    if !Path::new(&folder).join("postgres").exists() {
        return skip(&format!("PostgreSQL {version} in {folder}"));
    }
    Some(folder)
}

/// Runs the calling test again in a process of its own, for when it needs another environment.
pub fn this_test() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current().name().unwrap().to_string();
    // With one thread, the harness would print the test's name on the line of its output.
    command.args(["--exact", &test, "--nocapture", "--test-threads=2"]);
    command
}

/// In a process from `this_test`, prints what `work` makes of the variable `CHILD_INPUT`, for the
/// parent to judge.
pub fn is_child(work: impl FnOnce(&str) -> Result<String>) -> bool {
    let Ok(input) = std::env::var("CHILD_INPUT") else {
        return false;
    };
    match work(&input) {
        Ok(answer) => println!("{answer}"),
        Err(error) => eprintln!("{error}"),
    }
    true
}

pub struct Server {
    pub session: Session,
    pub cluster: Cluster,
}

fn connect(cluster: &Cluster) -> Session {
    Session::connect(&cluster.address(), "test", OnStop::CarryOn).unwrap()
}

impl Server {
    pub fn start(version: &str) -> Option<Server> {
        let installation = Installation::find(bindir(version)?.as_ref()).unwrap();
        let mut cluster = Cluster::create(&installation, Stop::default()).unwrap();
        cluster.restart().unwrap();
        Some(Server {
            session: connect(&cluster),
            cluster,
        })
    }

    /// Debian's and the newest.
    pub fn both() -> impl Iterator<Item = Server> {
        [DEBIAN, NEWEST].into_iter().filter_map(Server::start)
    }

    pub fn connect(&self) -> Session {
        connect(&self.cluster)
    }

    pub fn become_standby(&mut self) {
        self.run("CHECKPOINT");
        std::fs::write(self.cluster.data().join("standby.signal"), "").unwrap();
        self.cluster.settings.push("hot_standby=on".into());
        self.restart();
        assert_eq!(self.value("SELECT pg_is_in_recovery()"), "t");
    }

    pub fn restart(&mut self) {
        self.cluster.restart().unwrap();
        self.session = self.connect();
    }

    pub fn url(&self) -> String {
        format!(
            "postgresql://postgres@/postgres?host={}",
            self.cluster.home().display()
        )
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.session.execute(sql).unwrap();
    }

    #[track_caller]
    pub fn value(&mut self, sql: &str) -> String {
        self.session.row(sql).unwrap()
    }

    /// The index's file, flushed.
    pub fn file(&mut self, index: &str) -> PathBuf {
        self.run("CHECKPOINT");
        self.cluster
            .data()
            .join(self.value(&format!("SELECT pg_relation_filepath('{index}')")))
    }
}
