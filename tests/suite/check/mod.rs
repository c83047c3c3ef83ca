//! `spgbench check`.

mod base;
mod engine;
mod extension;
mod file;

use serde_json::Value;

use crate::common::{Ran, Sandbox};
use crate::repository::extension_repository;
use crate::shared::GitRepository;

const WORKLOAD: &str = "CREATE EXTENSION busywork;\n\
                        CREATE TABLE t AS SELECT generate_series(1, 100000) k;\n\
                        CREATE INDEX ON t (busywork(k));\n";

/// The small extension with one benchmark, all committed on `main`.
struct Project {
    sandbox: Sandbox,
    repository: GitRepository,
}

impl Project {
    fn new(bindir: &str, rules: &str) -> Project {
        let sandbox = Sandbox::new();
        let repository = extension_repository(&sandbox.path("project"));
        let benchmark = "[[benchmark]]\nname = 'busy'\nworkload = 'bench/w.sql'";
        repository.write(
            "spgbench.toml",
            &format!("server = '{bindir}'\n{benchmark}\n{rules}\n"),
        );
        repository.write("bench/w.sql", WORKLOAD);
        repository.commit("Add a benchmark");
        Project {
            sandbox,
            repository,
        }
    }

    /// `before` is a line of shell that ends where a command may begin. The results go to `out`.
    fn check_after(&self, before: &str, flags: &str) -> Ran {
        let out = self.sandbox.path("out");
        self.sandbox.sh(&format!(
            "export SPGBENCH_CACHE=$PWD/cache && cd project && {before} \
             spgbench check --overwrite --out {} {flags}",
            out.display()
        ))
    }

    fn check(&self, flags: &str) -> Ran {
        self.check_after("", flags)
    }

    fn record(&self) -> Value {
        self.sandbox.json("out/check.json")
    }
}

/// Those that Markdown shows. A busy machine may add warnings.
fn lines_without_warnings(comment: &str) -> usize {
    let counts = |line: &&str| !line.is_empty() && !line.starts_with("> **Warning");
    comment.lines().filter(counts).count()
}
