//! What `scale`, `sweep`, `hunt` and `bisect` have in common: resuming, and `--overwrite`.

use nix::sys::signal::Signal;
use serde_json::Value;
use spgbench::testing::os::Process;

use crate::common::{Ran, Sandbox, wait_until};
use crate::postgres::{NEWEST, bindir};

fn steps(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(sandbox.path(&format!("out/{kind}-progress.json")));
    let journal: Value = serde_json::from_str(&text.unwrap_or("{}".into())).unwrap();
    journal["steps"].as_array().cloned().unwrap_or_default()
}

/// `command` must take far more than two steps.
fn assert_goes_on_and_spares_its_result(kind: &str, command: &str) {
    let sandbox = Sandbox::new();
    let command = format!("{kind} {command} --out out");
    let interrupt = |flags: &str, earlier: &[Value]| {
        let child = sandbox.start(&format!("{command} {flags}"));
        wait_until("two steps are done", || {
            let now = steps(&sandbox, kind);
            now.len() >= 2 && now != earlier
        });
        Process::from(&child).signal(Signal::SIGINT);
        Ran::from(child.wait_with_output().unwrap()).exits(1)
    };
    interrupt("", &[]).says("the same command goes on");
    let first = steps(&sandbox, kind);
    sandbox
        .run(&format!("{command} --seed 9"))
        .exits(2)
        .says(&format!("holds an unfinished {kind}"));

    sandbox.run(&command).exits(0).says("going on with");
    let all = steps(&sandbox, kind);
    assert!(all.len() > first.len() && all.starts_with(&first));
    let result = sandbox.json(&format!("out/{kind}.json"));
    assert!(result["stopped"].is_null());

    sandbox
        .run(&command)
        .exits(0)
        .says("pass --overwrite to measure it again");
    assert_eq!(steps(&sandbox, kind), all);
    interrupt("--overwrite", &all).says("without --overwrite");
    assert_eq!(sandbox.json(&format!("out/{kind}.json")), result);
}

#[test]
fn scale_goes_on_and_spares_its_result() {
    // The last size takes seconds, so that even a late signal arrives during it.
    assert_goes_on_and_spares_its_result("scale", "--rows 2000,4000,22000 --runs 6");
}

#[test]
#[ignore = "slow"]
fn hunt_goes_on_and_spares_its_result() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let index = "--type integer --index 'CREATE INDEX ON t (k)' --rows 2000 --runs 2";
    assert_goes_on_and_spares_its_result(
        "hunt",
        &format!("{index} --server a={bindir} --server b={bindir} --budget 30"),
    );
}

#[test]
fn a_study_that_fails_at_once_leaves_the_folder_as_it_was() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sweep = |sql: &str, flags: &str| {
        sandbox.write(
            "w.sql",
            format!("CREATE TABLE t AS SELECT {sql} k; CREATE INDEX ON t (k)"),
        );
        sandbox.run(&format!("sweep w.sql --server {bindir} --vary work_mem=4MB,8MB --runs 1 --no-profile --out out {flags}"))
    };
    assert_ne!(sweep("nonsense", "").code, Some(0));
    assert_eq!(sandbox.listing("out"), [""; 0]);
    sweep("1", "").exits(0);
    let before = steps(&sandbox, "sweep");
    assert_ne!(sweep("nonsense", "--overwrite").code, Some(0));
    assert_eq!(steps(&sandbox, "sweep"), before);
}
