//! A git repository of the small extension in `tests/fixtures/extension`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::{Sandbox, in_project};
use crate::shared::GitRepository;

/// Its one commit has `busywork(integer)`, an immutable function that takes 100 steps.
pub fn extension_repository(folder: &Path) -> GitRepository {
    copy_extension(folder);
    GitRepository::of_files(folder, "Add busywork")
}

/// Builds `rows` rows in the folder `run`, with the extension as `old`, and as `new` after an edit of
/// `mix.c`.
pub fn run_of_edit(bindir: &str, [before, after]: [&str; 2], rows: u32) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    extension_repository(&sandbox.path("extension")).edit("mix.c", before, after);
    let table = format!("CREATE TABLE t AS SELECT generate_series(1, {rows}) k");
    let workload = format!("CREATE EXTENSION busywork; {table}; CREATE INDEX ON t (busywork(k));");
    let build = format!(
        "SPGBENCH_CACHE=$PWD/cache spgbench build w.sql --repo extension --server {bindir} \
         --git old=main --git new=. --layouts 1 --runs 2 --out run --json"
    );
    let run = sandbox.write("w.sql", workload).sh(&build).json();
    (sandbox, run)
}

pub fn copy_extension(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for file in fs::read_dir(in_project("tests/fixtures/extension")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.join(file.file_name())).unwrap();
    }
}

/// Edits the working tree. The function's time is in proportion to its steps.
pub fn set_steps(repository: &GitRepository, steps: u32) {
    let code = fs::read_to_string(repository.folder.join("busywork.c")).unwrap();
    let old = code.lines().find(|line| line.starts_with("#define STEPS"));
    let new = format!("#define STEPS {steps}");
    repository.edit("busywork.c", old.unwrap(), &new);
}
