//! The real build.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::builds::Build;
use crate::common::{Server, seconds};

pub struct Truth {
    pub seconds: f64,
    pub index_bytes: f64,
    /// The most that was seen at one time.
    pub temp_bytes: f64,
    pub wal_bytes: f64,
}

pub fn load(server: &mut Server, build: &Build, rows: u64) {
    let query = format!("SELECT {} FROM generate_series(1, {rows}) i", build.columns);
    server.run("RESET ALL; DROP TABLE IF EXISTS t; SELECT setseed(0.5)");
    match build.partitions {
        0 => server.run(&format!("CREATE TABLE t AS {query}")),
        count => {
            server.run(&format!(
                "CREATE TABLE model AS {query} WITH NO DATA;
                 CREATE TABLE t (LIKE model) PARTITION BY LIST (part); DROP TABLE model"
            ));
            for part in 0..count {
                server.run(&format!(
                    "CREATE TABLE t{part} PARTITION OF t FOR VALUES IN ({part})"
                ));
            }
            server.run(&format!("INSERT INTO t {query}"));
        }
    }
    server.run("VACUUM (FREEZE, ANALYZE) t");
    server.run("CHECKPOINT");
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter_map(|entry| entry.metadata().ok());
    files.filter(|it| it.is_file()).map(|it| it.len()).sum()
}

impl Truth {
    pub fn of(server: &mut Server, build: &Build) -> Truth {
        for setting in build.settings {
            let (name, value) = setting.split_once('=').unwrap();
            server.run(&format!("SET {name} = '{value}'"));
        }
        let position = "SELECT pg_current_wal_insert_lsn() - '0/0'";
        let wal_before: f64 = server.session.row(position).unwrap();
        let folder = server.cluster.data().join("base/pgsql_tmp");
        let (seconds, temp_bytes) = std::thread::scope(|scope| {
            let (hangs_up_when_done, done) = mpsc::channel::<()>();
            let polling = scope.spawn(move || {
                let mut most = 0;
                while done.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout)
                {
                    most = most.max(bytes_in(&folder));
                }
                most
            });
            let seconds = seconds(|| server.run(&build.statement()));
            drop(hangs_up_when_done);
            (seconds, polling.join().unwrap() as f64)
        });
        let size = "SELECT sum(pg_relation_size(relid))
                    FROM (SELECT relid FROM pg_partition_tree('t_idx') UNION SELECT 't_idx'::regclass) parts";
        Truth {
            seconds,
            index_bytes: server.session.row(size).unwrap(),
            temp_bytes,
            wal_bytes: server.session.row::<f64>(position).unwrap() - wal_before,
        }
    }
}
