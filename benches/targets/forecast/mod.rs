//! Forecasts against the real builds that they are of.

mod builds;
mod truth;

use builds::{BUILDS, Build};
use serde_json::Value;
use spgbench::testing::stats::median;
use truth::{Truth, load};

use crate::common::{BINARY, Server, command, json, number, scratch, seconds, server_folder};
use crate::shared::NEWEST;

/// The keys of the figures, of which the first is the time.
const FIGURES: [&str; 4] = ["seconds", "index_bytes", "temp_bytes", "wal_bytes"];
/// Smaller sizes count as this, since nobody plans for them.
const NEGLIGIBLE_BYTES: f64 = 1e6;

/// A forecast and its range, each divided by the truth.
#[derive(Clone, Copy)]
struct Miss {
    value: f64,
    low: f64,
    high: f64,
    is_declined: bool,
}

impl Miss {
    fn of(forecast: &Value, figure: &str, truth: f64) -> Miss {
        let least = if figure == FIGURES[0] {
            0.0
        } else {
            NEGLIGIBLE_BYTES
        };
        let ratio = |key| number(&forecast[figure][key]).max(least) / truth.max(least);
        let [value, low, high] = ["value", "low", "high"].map(ratio);
        let mut unknown = forecast["unknown"].as_array().unwrap().iter();
        Miss {
            value,
            low,
            high,
            is_declined: unknown.any(|it| it["figure"] == figure),
        }
    }

    fn range_holds(self) -> bool {
        (self.low..=self.high).contains(&1.0)
    }

    fn is_within(self, factor: f64) -> bool {
        !self.is_declined && self.value.ln().abs() <= factor.ln()
    }
}

impl std::fmt::Display for Miss {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.is_declined {
            true => write!(out, "declined")?,
            false => write!(out, "{:.2}", self.value)?,
        }
        write!(out, " ({:.2} to {:.2})", self.low, self.high)
    }
}

struct Judged {
    /// In the order of `FIGURES`.
    misses: [Miss; 4],
    /// Both are shares of the real build's time.
    samples_cost: f64,
    command_cost: f64,
}

fn forecast(server: &Server, build: &Build) -> Value {
    let (url, bindir) = (server.url(), server_folder(NEWEST));
    let arguments = format!("forecast --from {url} --server {bindir} --json --overwrite --out");
    let mut command = command(BINARY, &arguments);
    command.arg(scratch("forecast")).arg(build.statement());
    command.args(build.settings.iter().map(|it| format!("--set={it}")));
    json(command)
}

/// The table grows until its build is long enough on this machine.
fn judge(server: &mut Server, build: &Build, rows: u64) -> Judged {
    load(server, build, rows);
    let mut found = Value::Null;
    let command_seconds = seconds(|| found = forecast(server, build));
    let truth = Truth::of(server, build);
    if truth.seconds < build.shortest_seconds {
        let growth = (1.2 * build.shortest_seconds / truth.seconds).min(3.0);
        return judge(server, build, (rows as f64 * growth) as u64);
    }
    let truths = [
        truth.seconds,
        truth.index_bytes,
        truth.temp_bytes,
        truth.wal_bytes,
    ];
    let misses = std::array::from_fn(|at| Miss::of(&found, FIGURES[at], truths[at]));
    let samples_cost = number(&found["sampling_seconds"]) / truth.seconds;
    let cells = misses.map(|it| it.to_string()).join(" | ");
    println!(
        "| {} | {:.1} | {cells} | {:.0}% |",
        build.name,
        truth.seconds,
        100.0 * samples_cost
    );
    Judged {
        misses,
        samples_cost,
        command_cost: command_seconds / truth.seconds,
    }
}

pub fn run() {
    let mut server = Server::empty(NEWEST);
    server.run("CREATE EXTENSION vector; CREATE EXTENSION pg_trgm");
    println!("| build | seconds | time | size | temporary files | WAL | samples |");
    let all = Vec::from_iter(BUILDS.iter().map(|it| judge(&mut server, it, it.rows)));
    let count = |what: &str, holds: &dyn Fn(&Judged) -> bool| {
        let holding = all.iter().filter(|judged| holds(judged));
        println!("{what}: {} of {}", holding.count(), all.len());
    };
    for (at, figure) in FIGURES.iter().enumerate() {
        let what = format!("the range holds {figure} (target 9 in 10)");
        count(&what, &|it| it.misses[at].range_holds());
    }
    count(
        "a stated figure is off by a factor of 3 (target none)",
        &|it| {
            it.misses
                .iter()
                .any(|it| !it.is_declined && !it.is_within(3.0))
        },
    );
    count(
        "the time is within a factor of 1.5 (target 4 in 5)",
        &|it| it.misses[0].is_within(1.5),
    );
    count("the size is within 15%", &|it| it.misses[1].is_within(1.15));
    count("a figure is declined (target 1 in 10)", &|it| {
        it.misses.iter().any(|it| it.is_declined)
    });
    count("the samples cost at most a fifth (target all)", &|it| {
        it.samples_cost <= 0.2
    });
    let typical = |what: &str, figure: &dyn Fn(&Judged) -> f64| {
        let largest = all.iter().map(figure).fold(0.0, f64::max);
        let median = median(all.iter().map(figure));
        println!("{what}: median {median:.2}, largest {largest:.2}");
    };
    for (at, figure) in FIGURES.iter().enumerate().take(2) {
        let what = format!("the span of the range of {figure} (target 3)");
        typical(&what, &|it| it.misses[at].high / it.misses[at].low);
    }
    typical("the cost of the samples", &|it| it.samples_cost);
    typical("the cost of the whole command", &|it| it.command_cost);
}
