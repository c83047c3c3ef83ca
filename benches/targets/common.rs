//! Running binaries and servers for the benchmarks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use spgbench::testing::os::{Process, Stop};
use spgbench::testing::postgres::{Cluster, Installation, OnStop, Session};

pub use crate::shared::{number, server_folder};

pub const BINARY: &str = env!("CARGO_BIN_EXE_spgbench");
pub const RANGES: &str = "SELECT int4range(i - 10, i + 10) AS v FROM generate_series(1, N) i";
pub const INDEX: &str = "CREATE INDEX t_idx ON t USING spgist (v)";

/// Emptied by `cargo clean`.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// How often a benchmark repeats its trial.
pub fn trials(default: usize) -> usize {
    let asked = std::env::var("SPGBENCH_TRIALS");
    asked.map_or(default, |text| {
        text.parse().expect("SPGBENCH_TRIALS is a number")
    })
}

pub fn command(program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace());
    if std::env::var_os("SPGBENCH_CACHE").is_none() {
        command.env("SPGBENCH_CACHE", scratch("cache"));
    }
    command
}

pub fn output(mut command: Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// `spgbench build`, with its results in one reused folder.
pub fn build_command(binary: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
    let mut command = command(
        binary,
        &format!("build {arguments} --json --overwrite --out"),
    );
    command.arg(scratch("run"));
    command
}

pub fn json(command: Command) -> Value {
    serde_json::from_str(&output(command)).unwrap()
}

pub fn build(arguments: &str) -> Value {
    json(build_command(BINARY, arguments))
}

/// One build in one process.
pub fn once(arguments: &str) -> Value {
    json(command(BINARY, &format!("internal-once {arguments}")))
}

pub fn comparison<'a>(run: &'a Value, variant: &str, metric: &str) -> &'a Value {
    run["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .find(|found| found["variant"] == variant && found["metric"] == metric)
        .unwrap()
}

pub fn is_difference(comparison: &Value) -> bool {
    comparison["verdict"] == "faster" || comparison["verdict"] == "slower"
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

pub fn beside_a_hog<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| while !std::hint::black_box(&is_done).load(Ordering::Relaxed) {});
        // The scope waits for the hog, which must end after a panic too.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        result.unwrap()
    })
}

pub struct Cost {
    pub seconds: f64,
    /// The most that the process and its children held at one time.
    pub megabytes: f64,
}

pub fn cost(mut command: Command) -> Cost {
    let mut child = command
        .stdout(Stdio::null())
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (started, parent) = (Instant::now(), Process::from(&child));
    let (status, peak) = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| (child.wait().unwrap(), started.elapsed()));
        let mut peak = 0;
        while !waiting.is_finished() {
            let family = [parent].into_iter().chain(parent.children());
            peak = peak.max(family.filter_map(Process::resident_memory).sum());
            std::thread::sleep(Duration::from_millis(25));
        }
        (waiting.join().unwrap(), peak)
    });
    assert!(status.0.success(), "{command:?}");
    Cost {
        seconds: status.1.as_secs_f64(),
        megabytes: peak as f64 / 1e6,
    }
}

pub struct Server {
    pub session: Session,
    pub cluster: Cluster,
}

impl Server {
    pub fn empty(version: &str) -> Server {
        let mut cluster = Cluster::create(
            &Installation::find(server_folder(version).as_ref()).unwrap(),
            Stop::default(),
        )
        .unwrap();
        cluster.restart().unwrap();
        let session = Session::connect(&cluster.address(), "benchmark", OnStop::CarryOn).unwrap();
        Server { session, cluster }
    }

    /// With a table `t` of the rows that `query` gives.
    pub fn start(version: &str, query: &str) -> Server {
        let mut server = Server::empty(version);
        server.run(&format!("CREATE TABLE t AS {query}"));
        server
    }

    pub fn run(&mut self, sql: &str) {
        self.session.execute(sql).unwrap();
    }

    pub fn url(&self) -> String {
        let host = self.cluster.home().display();
        format!("postgresql://postgres@/postgres?host={host}")
    }

    pub fn time_build(&mut self) -> f64 {
        self.session.execute("DROP INDEX IF EXISTS t_idx").unwrap();
        seconds(|| self.session.execute(INDEX).unwrap())
    }
}

/// Builds spgbench with other flags, and returns a copy of the binary.
pub fn compile(name: &str, cargo_arguments: &str) -> PathBuf {
    let mut cargo = command(
        env!("CARGO"),
        &format!("rustc --release --locked --bin spgbench {cargo_arguments}"),
    );
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    // Cargo puts every build of the binary at one path, so the released one is put back afterwards.
    let (copy, released) = (scratch(name), scratch("released"));
    std::fs::copy(BINARY, &released).unwrap();
    output(cargo);
    std::fs::copy(BINARY, &copy)
        .and_then(|_| std::fs::rename(&released, BINARY))
        .unwrap();
    copy
}
