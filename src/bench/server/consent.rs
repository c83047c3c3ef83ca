//! What a run will cost the user's server, in words, before anything is written.

use crate::measure::MOST_DEFAULT_ROUNDS;
use crate::postgres::settings::{self, Setting};
use crate::spec::Spec;
use crate::units::plural;

fn most_rounds(spec: &Spec) -> usize {
    spec.rounds
        .map_or(MOST_DEFAULT_ROUNDS, |rounds| rounds as usize)
}

fn profiled_too(spec: &Spec) -> &'static str {
    if spec.collect.profiles {
        ", and more often for the profile"
    } else {
        ""
    }
}

/// For a workload that brings its own rows. `variants` are those on this server.
pub fn describe_workload(spec: &Spec, variants: usize) -> String {
    format!(
        "the workload is loaded into {} on the running server, and its index is built up to {} \
         times{}; the rows and every build also go to the WAL, and so to replicas and archives",
        plural(variants, "scratch database"),
        variants * (1 + most_rounds(spec)),
        profiled_too(spec)
    )
}

/// For `--from`: what is done with each copy.
pub fn describe_builds(spec: &Spec, runs: usize, varied: &[Setting]) -> String {
    let again = match (runs, varied) {
        (1, _) => String::new(),
        (_, []) => format!(" (all that anew for each of {runs} runs)"),
        _ => format!(
            " (all that anew for each of {runs} runs, which go through {})",
            settings::listed(varied)
        ),
    };
    let builds = 1 + most_rounds(spec);
    format!(
        "builds the index in each up to {builds} times{}{again}",
        profiled_too(spec)
    )
}
