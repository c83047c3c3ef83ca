//! Real servers for the tests.

use std::path::PathBuf;

use spgbench::os::stop::Stop;
use spgbench::postgres::cluster::{Cluster, Installation};
use spgbench::postgres::connect::{OnStop, Session};

use crate::common::skip;
use crate::shared::server_folder;
pub use crate::shared::{DEBIAN, NEWEST};

pub fn bindir(version: &str) -> Option<String> {
    let folder = server_folder(version);
    Some(folder.clone())
        .filter(|folder| PathBuf::from(folder).join("postgres").exists())
        .or_else(|| skip(&format!("PostgreSQL {version} in {folder}")))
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
        let mut cluster = Cluster::create(
            &Installation::find(bindir(version)?.as_ref()).unwrap(),
            Stop::default(),
        )
        .unwrap();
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
        self.session.row(sql).unwrap().text(0).into()
    }

    /// The index's file, flushed.
    pub fn file(&mut self, index: &str) -> PathBuf {
        self.run("CHECKPOINT");
        self.cluster
            .data()
            .join(self.value(&format!("SELECT pg_relation_filepath('{index}')")))
    }
}
