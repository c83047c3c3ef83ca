//! What a run will cost the user's server, in words, before anything is written.

use crate::config::RunConfig;
use crate::measure::MOST_DEFAULT_ROUNDS;
use crate::postgres::settings::{self, Setting};
use crate::units::plural;

fn most_rounds(config: &RunConfig) -> usize {
    config
        .rounds
        .map_or(MOST_DEFAULT_ROUNDS, |rounds| rounds as usize)
}

fn profiled_too(config: &RunConfig) -> &'static str {
    if config.collect.profiles {
        ", and more often for the profile"
    } else {
        ""
    }
}

/// For a workload that brings its own rows. `variants` are those on this server.
pub fn describe_workload(config: &RunConfig, variants: usize) -> String {
    format!(
        "the workload is loaded into {} on the running server, and its index is built up to {} \
         times{}; the rows and every build also go to the WAL, and so to replicas and archives",
        plural(variants, "scratch database"),
        variants * (1 + most_rounds(config)),
        profiled_too(config)
    )
}

/// For `--from`: what is done with each copy.
pub fn describe_builds(config: &RunConfig, runs: usize, varied: &[Setting]) -> String {
    let again = match (runs, varied) {
        (1, _) => String::new(),
        (_, []) => format!(" (all that anew for each of {runs} runs)"),
        _ => format!(
            " (all that anew for each of {runs} runs, which go through {})",
            settings::listed(varied)
        ),
    };
    let builds = 1 + most_rounds(config);
    format!(
        "builds the index in each up to {builds} times{}{again}",
        profiled_too(config)
    )
}
