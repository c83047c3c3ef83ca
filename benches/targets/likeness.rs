//! How like the engine's profile is to the server's, and an experiment on the largest difference.

use std::collections::BTreeMap;
use std::path::Path;

use spgbench::testing::profile::match_key;

use crate::common::{BINARY, build_command, compile, json, scratch, server_folder};
use crate::shared::NEWEST;

/// As PostgreSQL 18 is. Its source calls `memset`, but compilers turn that call into stores.
const ENGINE: &str = "--base memset+procinfo+labels+is-reset+short-values --opt none";
const COMMON: &str = "--rows 50000 --runs 1";
/// Together they have so many samples that chance moves a share by about half a point.
const PROFILES: usize = 5;

/// Callers and callees that are one function on the other side. The engine's `detoast_attr` leaves
/// its copying to the C library, and it sizes a leaf with the one call of 2012.
const ONE_FUNCTION: [[&str; 2]; 2] = [
    ["detoast_attr", "memmove"],
    ["SpGistGetLeafTupleSize", "heap_compute_data_size"],
];

/// Samples of self time, by the name that both sides have in common.
#[derive(Default)]
struct SelfSamples(BTreeMap<String, f64>);

impl SelfSamples {
    fn add_folded(&mut self, folded: &str) {
        let joined = ONE_FUNCTION.map(|pair| pair.map(match_key));
        for line in folded.lines() {
            let (stack, samples) = line.rsplit_once(' ').unwrap();
            let mut frames: Vec<String> = stack.split(';').map(match_key).collect();
            if joined.iter().any(|pair| frames.ends_with(pair)) {
                frames.pop();
            }
            *self.0.entry(frames.pop().unwrap()).or_default() += samples.parse::<f64>().unwrap();
        }
    }

    fn percent(&self, function: &str) -> f64 {
        100.0 * self.0.get(function).unwrap_or(&0.0) / self.0.values().sum::<f64>()
    }

    fn top_ten(&self) -> Vec<&str> {
        let mut functions: Vec<&str> = self.0.keys().map(String::as_str).collect();
        functions.sort_by(|a, b| self.0[*b].total_cmp(&self.0[*a]));
        functions.truncate(10);
        functions
    }
}

fn folded_profile(binary: &Path, arguments: &str) -> String {
    let run = json(build_command(binary, &format!("{COMMON} {arguments}")));
    let file = run["variants"][0]["profile"]["file"].as_str().unwrap();
    std::fs::read_to_string(scratch("run").join(file)).unwrap()
}

pub fn run() {
    // This build's `detoast_attr` copies with `rep movsq`, as conda-forge's PostgreSQL 18 does.
    let copying_alike = compile("rep-movsq", "--features rep-movsq");
    let on_server = format!("--server {}", server_folder(NEWEST));
    let [mut server, mut engine, mut experiment] = [(); 3].map(|()| SelfSamples::default());
    for _ in 0..PROFILES {
        server.add_folded(&folded_profile(BINARY.as_ref(), &on_server));
        engine.add_folded(&folded_profile(BINARY.as_ref(), ENGINE));
        experiment.add_folded(&folded_profile(&copying_alike, ENGINE));
    }

    let mut functions = server.top_ten();
    for function in engine.top_ten() {
        if !functions.contains(&function) {
            functions.push(function);
        }
    }
    println!("server engine with rep movsq");
    for function in &functions {
        let [a, b, c] = [&server, &engine, &experiment].map(|side| side.percent(function));
        println!("{a:>6.1} {b:>6.1} {c:>14.1}  {function}");
    }
    let largest_gap = |side: &SelfSamples| {
        let gap = |function: &&str| (side.percent(function) - server.percent(function)).abs();
        functions.iter().map(gap).fold(0.0, f64::max)
    };
    println!(
        "largest gap {:.1} points, and {:.1} with rep movsq (target 3)",
        largest_gap(&engine),
        largest_gap(&experiment)
    );
}
