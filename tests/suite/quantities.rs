//! Peak memory and recall, from the build to the gate.

use serde_json::json;

use crate::common::{Sandbox, named, number, variant};
use crate::postgres::{NEWEST, bindir};
use crate::stored_run::{BASELINE, PROCINFO, StoredRun};

const MEGABYTE: f64 = (1 << 20) as f64;

#[test]
fn shared_memory_counts_towards_the_peak_and_is_gated() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    // pgvector sets nearly all of maintenance_work_mem aside for a parallel build.
    sandbox.write(
        "w.sql",
        "CREATE EXTENSION vector;
         CREATE TABLE t WITH (parallel_workers = 1) AS
             SELECT ARRAY[random(), random(), random()]::vector(3) v FROM generate_series(1, 1500);
         CREATE INDEX ON t USING hnsw (v vector_l2_ops)",
    );
    let memory = "--set a:maintenance_work_mem=16MB --set b:maintenance_work_mem=48MB";
    let build = format!(
        "build w.sql --server a={bindir} --server b={bindir} {memory} --runs 3 --no-profile --full --out run"
    );
    sandbox
        .run(&build)
        .exits(0)
        .says("its peak memory is")
        .says("of that shared");
    let run = sandbox.json("run/run.json");
    let megabytes = |name, key: &str| number(&variant(&run, name)[key]) / MEGABYTE;
    assert!(
        (44.0..49.0).contains(&megabytes("b", "shared_memory_bytes")),
        "{run}"
    );
    let private = megabytes("b", "peak_memory_bytes") - megabytes("b", "shared_memory_bytes");
    assert!((1.0..20.0).contains(&private), "{run}");
    let peak = named(&run["other_comparisons"], "quantity", "peak-memory");
    assert_eq!(peak["verdict"], "worse");
    sandbox
        .run("gate run --max-memory-growth 50")
        .exits(3)
        .says("b against a: peak memory +");
    sandbox.run("gate run --max-memory-growth 400").exits(0);
}

#[test]
fn a_larger_sort_has_a_larger_peak_and_no_shared_memory() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let memory = "--set a:maintenance_work_mem=1MB --set b:maintenance_work_mem=64MB";
    let run = Sandbox::new()
        .run(&format!(
            "build shape:type=integer+rows=300k --server a={bindir} --server b={bindir} {memory} \
             --set max_parallel_maintenance_workers=0 --runs 2 --no-profile --json"
        ))
        .json();
    let peak = |name| number(&variant(&run, name)["peak_memory_bytes"]) / MEGABYTE;
    // Each row takes a slot of 24 bytes and a tuple of 16.
    assert!((8.0..25.0).contains(&(peak("b") - peak("a"))), "{run}");
    assert_eq!(variant(&run, "b")["shared_memory_bytes"], 0);
}

#[test]
fn a_loss_of_recall_is_judged_by_its_whole_interval() {
    let gate = |recalls: [f64; 3], percent: u32| {
        StoredRun::of_servers()
            .variant(
                BASELINE,
                "queries/rebuilt_recall",
                json!([0.899, 0.9, 0.901]),
            )
            .variant(PROCINFO, "queries/rebuilt_recall", json!(recalls))
            .command(&format!("gate run --max-recall-loss {percent}"))
    };
    let lower = [0.809, 0.81, 0.811];
    gate(lower, 9).exits(3).says("recall -10.0%");
    gate(lower, 10).exits(4);
    gate(lower, 11).exits(0);
    gate([0.989, 0.99, 0.991], 0).exits(0);
    let without = StoredRun::of_servers().command("gate run --max-recall-loss 1");
    without.exits(4).says("nearest neighbours");
}
