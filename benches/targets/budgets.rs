//! Whether commands keep to their `--budget`.

use crate::common::{BINARY, command, output, scratch, seconds, server_folder};
use crate::shared::NEWEST;
use crate::source::{add_dead_code, branch, build_from, repository};

/// The variants are equal, so that no run ends early for having a large effect.
pub fn run() {
    let repository = repository("15");
    branch(&repository, "dead-code", || add_dead_code(&repository));
    let commits = "--git main --git dead-code";
    // A budget leaves compiling out.
    build_from(&repository, &format!("{commits} --rows 1000 --runs 1"));
    let commits = format!("{commits} --repo {}", repository.folder.display());
    let grid = "--vary rows=5k,10k,20k --vary order=ordered,shuffled";
    let server = server_folder(NEWEST);
    let servers = format!("--server a={server} --server b={server}");
    let gist = ["--index", "CREATE INDEX ON t USING gist (k)"];
    for (name, budget, arguments, further) in [
        (
            "build",
            30,
            format!("{commits} --rows 22k --precision 0.1"),
            &[][..],
        ),
        ("sweep", 80, format!("{commits} {grid}"), &[]),
        ("sweep", 20, format!("--opt=all {grid}"), &[]),
        ("hunt", 100, format!("{commits} --type box"), &gist),
        ("hunt", 30, format!("{servers} --type box"), &gist),
    ] {
        let options = format!("{name} {arguments} --budget {budget} --overwrite --out");
        let mut run = command(BINARY, &options);
        run.arg(scratch(&format!("budget-{name}"))).args(further);
        let taken = seconds(|| drop(output(run)));
        println!(
            "{name} --budget {budget} takes {taken:.0} s, {:.2} times that (target 1.2)",
            taken / f64::from(budget)
        );
    }
}
