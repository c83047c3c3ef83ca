//! The published optimizations in PostgreSQL's own source, timed over code layouts.

use crate::common::{build, comparison};
use crate::source::{
    branch, build_from, described, repository, take_out_labels, take_out_procinfo,
};

const WORKLOAD: &str = "range-series --rows 15000 --no-profile";

/// The two optimizations that were published, on a real server and in the engine.
pub fn published() {
    let repository = repository("15");
    branch(&repository, "neither", || {
        take_out_procinfo(&repository);
        take_out_labels(&repository);
    });
    branch(&repository, "procinfo", || take_out_labels(&repository));
    branch(&repository, "labels", || take_out_procinfo(&repository));
    let variants = "--git neither --git procinfo --git labels --git procinfo+labels=main";
    let on_server = build_from(&repository, &format!("{WORKLOAD} {variants} --layouts 64"));
    // The base has what PostgreSQL 15 does besides.
    let toggles = "--base is-reset+short-values --opt procinfo,labels,procinfo+labels";
    let in_engine = build(&format!("{WORKLOAD} {toggles}"));
    for name in ["procinfo", "labels", "procinfo+labels"] {
        let [server, engine] =
            [&on_server, &in_engine].map(|run| described(comparison(run, name, "cpu")));
        println!("{name}: PostgreSQL 15 {server}, the engine {engine}");
    }
}
