//! Forecasts against the real builds that they are of.

mod builds;

use builds::{BUILDS, Build};
use serde_json::Value;
use spgbench::testing::stats::median;

use crate::common::{BINARY, Server, command, json, number, scratch, seconds, server_folder};
use crate::shared::NEWEST;

const SHORTEST_SECONDS: f64 = 10.0;

/// A forecast and its range, each divided by the truth.
#[derive(Clone, Copy)]
struct Miss {
    value: f64,
    low: f64,
    high: f64,
}

impl Miss {
    fn of(estimate: &Value, truth: f64) -> Miss {
        let [value, low, high] = ["value", "low", "high"].map(|key| number(&estimate[key]) / truth);
        Miss { value, low, high }
    }

    fn range_holds(self) -> bool {
        (self.low..=self.high).contains(&1.0)
    }
}

impl std::fmt::Display for Miss {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "{:.2} ({:.2} to {:.2})",
            self.value, self.low, self.high
        )
    }
}

struct Truth {
    rows: u64,
    seconds: f64,
    index_bytes: f64,
    wal_bytes: f64,
}

struct Judged {
    time: Miss,
    size: Miss,
    wal: Miss,
    /// As shares of the real build's time.
    samples: f64,
    whole_command: f64,
}

fn build_on(server: &mut Server, build: &Build, rows: u64) -> Truth {
    server.run(&format!(
        "DROP TABLE IF EXISTS t; SELECT setseed(0.5);
         CREATE TABLE t AS SELECT {} FROM generate_series(1, {rows}) i",
        build.columns
    ));
    server.run("VACUUM (FREEZE, ANALYZE) t");
    server.run("CHECKPOINT");
    server.run("RESET ALL");
    for setting in build.settings {
        let (name, value) = setting.split_once('=').unwrap();
        server.run(&format!("SET {name} = '{value}'"));
    }
    let wal_before: String = server
        .session
        .row("SELECT pg_current_wal_insert_lsn()")
        .unwrap();
    let seconds = seconds(|| server.run(&build.statement()));
    let index_bytes = server
        .session
        .row("SELECT pg_relation_size('t_idx')")
        .unwrap();
    let wal = format!("SELECT pg_current_wal_insert_lsn() - '{wal_before}'");
    let wal_bytes = server.session.row(&wal).unwrap();
    server.run("DROP INDEX t_idx");
    server.run("CHECKPOINT");
    Truth {
        rows,
        seconds,
        index_bytes,
        wal_bytes,
    }
}

/// The table grows until its build is long enough on this machine.
fn long_build(server: &mut Server, build: &Build) -> Truth {
    let mut truth = build_on(server, build, build.rows);
    while truth.seconds < SHORTEST_SECONDS {
        let growth = (1.2 * SHORTEST_SECONDS / truth.seconds).min(3.0);
        truth = build_on(server, build, (truth.rows as f64 * growth) as u64);
    }
    truth
}

fn judge(server: &mut Server, build: &Build) -> Judged {
    let truth = long_build(server, build);
    let (url, bindir) = (server.url(), server_folder(NEWEST));
    let mut command = command(
        BINARY,
        &format!("forecast --from {url} --server {bindir} --json --overwrite --out"),
    );
    command.arg(scratch("forecast")).arg(build.statement());
    command.args(
        build
            .settings
            .iter()
            .map(|setting| format!("--set={setting}")),
    );
    let mut forecast = Value::Null;
    let whole_command = seconds(|| forecast = json(command));
    let judged = Judged {
        time: Miss::of(&forecast["seconds"], truth.seconds),
        size: Miss::of(&forecast["index_bytes"], truth.index_bytes),
        wal: Miss::of(&forecast["wal_bytes"], truth.wal_bytes),
        samples: number(&forecast["sampling_seconds"]) / truth.seconds,
        whole_command: whole_command / truth.seconds,
    };
    println!(
        "| {} | {} | {:.1} | {} | {} | {:.2} | {:.0}% |",
        build.name,
        truth.rows,
        truth.seconds,
        judged.time,
        judged.size,
        judged.wal.value,
        100.0 * judged.samples
    );
    judged
}

pub fn run() {
    let mut server = Server::empty(NEWEST);
    server.run("CREATE EXTENSION vector; CREATE EXTENSION pg_trgm");
    println!("| build | rows | seconds | time | size | WAL | samples |");
    let all: Vec<Judged> = BUILDS
        .iter()
        .map(|build| judge(&mut server, build))
        .collect();
    let count = |what: &str, holds: fn(&Judged) -> bool| {
        let holding = all.iter().filter(|judged| holds(judged));
        println!("{what}: {} of {}", holding.count(), all.len());
    };
    let typical = |what: &str, figure: fn(&Judged) -> f64| {
        let largest = all.iter().map(figure).fold(0.0, f64::max);
        println!(
            "{what}: median {:.2}, largest {largest:.2}",
            median(all.iter().map(figure))
        );
    };
    count("time within a factor of 1.5 (target 4 in 5)", |it| {
        it.time.value.ln().abs() <= 1.5_f64.ln()
    });
    count("size within 15% (target 4 in 5)", |it| {
        (it.size.value - 1.0).abs() <= 0.15
    });
    count("the range holds the time (target 9 in 10)", |it| {
        it.time.range_holds()
    });
    count("the range holds the size (target 9 in 10)", |it| {
        it.size.range_holds()
    });
    count("the range holds the WAL", |it| it.wal.range_holds());
    count("the samples cost at most a fifth (target all)", |it| {
        it.samples <= 0.2
    });
    typical("span of the time's range (target 3)", |it| {
        it.time.high / it.time.low
    });
    typical("span of the size's range (target 3)", |it| {
        it.size.high / it.size.low
    });
    typical("cost of the samples", |it| it.samples);
    typical("cost of the whole command", |it| it.whole_command);
}
