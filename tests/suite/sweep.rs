//! `spgbench sweep`, and `show` and `gate` on its folders.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use spgbench::testing::os::Process;

use crate::common::{Ran, Sandbox, number, variant, wait_until};
use crate::postgres::{DEBIAN, NEWEST, bindir};
use crate::running::QUICK;
use crate::snapshots::shape;

pub const ON_ENGINE: &str = "sweep --vary rows=3000,4k,5000 --vary order=ordered,shuffled \
                             --opt labels --runs 3 --no-profile";

fn cells(sweep: &Value) -> &Vec<Value> {
    sweep["cells"].as_array().unwrap()
}

fn run_of(sandbox: &Sandbox, folder: &str, cell: &Value) -> Value {
    sandbox.json(&format!(
        "{folder}/{}/run.json",
        cell["run"].as_str().unwrap()
    ))
}

/// Each cell's values, the name of its folder, and the index that it built.
fn contents(sandbox: &Sandbox, sweep: &Value, folder: &str) -> BTreeSet<String> {
    let content = |cell: &Value| {
        let key = cell["run"].as_str().unwrap().rsplit('/').next().unwrap();
        let digest = &variant(&run_of(sandbox, folder, cell), "labels")["index"]["digest"].clone();
        format!("{} {key} {digest}", cell["values"])
    };
    cells(sweep).iter().map(content).collect()
}

#[test]
fn each_cell_is_an_ordinary_run_and_the_worst_leads() {
    let sandbox = Sandbox::new();
    let sweep = sandbox.run(&format!("{ON_ENGINE} --out s --json")).json();
    assert_snapshot!("json-sweep", shape(&sweep));
    assert_eq!(cells(&sweep).len(), 6);
    let badness = |cell: &Value| {
        let comparison = &cell["comparisons"][0];
        (
            comparison["verdict"] == "slower",
            number(&comparison["ratio"]),
        )
    };
    assert!(cells(&sweep).is_sorted_by(|a, b| badness(a) >= badness(b)));
    for cell in cells(&sweep) {
        let workload = &run_of(&sandbox, "s", cell)["workload"];
        assert_eq!(workload["order"], cell["values"]["order"]);
        let rows = cell["values"]["rows"].as_str().unwrap().replace('k', "000");
        assert_eq!(workload["rows"].to_string(), rows);
    }
    let worst = &cells(&sweep)[0]["values"];
    let [rows, order] = ["rows", "order"].map(|name| worst[name].as_str().unwrap());
    let mail = sandbox.run("show s --format mail").exits(0).out;
    assert!(mail.starts_with(&format!("The worst cell is rows={rows}, order={order}:")));
    assert!(mail.lines().all(|line| line.len() <= 72));
}

#[test]
fn three_shards_make_one_whole() {
    let sandbox = Sandbox::new();
    let whole = sandbox
        .run(&format!("{ON_ENGINE} --out whole --json"))
        .json();
    for shard in 1..=3 {
        let command = format!("{ON_ENGINE} --shard {shard}/3 --out s{shard} --json");
        assert_eq!(cells(&sandbox.run(&command).json()).len(), 2);
    }
    let joined = sandbox.run("show s1 s2 s3 --json").json();
    assert_eq!(
        contents(&sandbox, &joined, "."),
        contents(&sandbox, &whole, "whole")
    );
    assert_eq!(joined["missing"], json!([]));
    sandbox.run("gate s3 s1 s2 --strict").exits(0);

    let lacking = "rows=3000, order=shuffled";
    sandbox
        .run("show s1 s3")
        .exits(0)
        .says(&format!("missing: {lacking}; rows=5000, order=ordered"));
    sandbox
        .run("gate s1 s3 --strict")
        .exits(4)
        .says(&format!("{lacking} is missing"));
    sandbox
        .run("gate s1 s1")
        .exits(2)
        .says("give each shard once");
    sandbox
        .run("sweep --vary rows=99 --runs 1 --no-profile --out other")
        .exits(0);
    sandbox
        .run("show s1 other")
        .exits(2)
        .says("not shards of one sweep");
}

fn ranges(count: u32) -> String {
    (0..count)
        .map(|low| format!("[{low},{})\n", low + 9))
        .collect()
}

fn on_data(file: &str) -> String {
    format!("sweep --data {file} --type int4range --vary order=ordered,shuffled {QUICK}")
}

#[test]
fn shards_are_merged_by_the_content_of_their_data_and_not_by_its_name() {
    let sandbox = Sandbox::new();
    for (file, rows, shard, folder) in [
        ("rows.txt", 200, 1, "first"),
        ("rows.txt", 300, 2, "other"),
        ("moved.txt", 200, 2, "second"),
    ] {
        sandbox.write(file, ranges(rows));
        let command = format!("{} --shard {shard}/2 --out {folder}", on_data(file));
        sandbox.run(&command).exits(0);
    }
    sandbox.run("show first second").exits(0);
    for command in ["show", "gate"] {
        let ran = sandbox.run(&format!("{command} first other")).exits(2);
        ran.says("they differ in the file of --data");
    }
}

#[test]
fn shards_that_ran_other_binaries_or_statements_are_not_merged() {
    let Some(_) = bindir(DEBIAN) else { return };
    let sandbox = Sandbox::new();
    let originals = format!("/usr/lib/postgresql/{DEBIAN} /usr/share/postgresql/{DEBIAN}");
    let copy = format!("mkdir copy && cp -rL --parents {originals} copy");
    sandbox.sh(&copy).exits(0);
    let server = format!("copy/usr/lib/postgresql/{DEBIAN}");
    let sql = "CREATE EXTENSION cube; CREATE TABLE t AS SELECT cube(1) AS k; \
               CREATE INDEX ON t USING gist (k)";
    sandbox.write("w.sql", sql).write("q.sql", "TABLE t");
    let shard = |number: u32, folder: &str| {
        format!(
            "sweep w.sql --queries q.sql --server pg={server} --vary work_mem=5MB,6MB {QUICK} \
             --shard {number}/2 --out {folder}"
        )
    };
    sandbox.run(&shard(1, "first")).exits(0);
    for (change, difference) in [
        (format!("echo >>{server}/lib/cube.so"), "the cube.so of pg"),
        (
            format!("echo >>{server}/bin/postgres"),
            "the binaries of pg",
        ),
    ] {
        sandbox.sh(&change).exits(0);
        sandbox.run(&shard(1, "first")).exits(2).says("--overwrite");
        sandbox.run(&(shard(2, "second") + " --overwrite")).exits(0);
        sandbox.run("show first second").exits(2).says(difference);
    }
    sandbox.write("q.sql", "TABLE t LIMIT 1");
    sandbox.run(&shard(1, "third")).exits(0);
    sandbox.run("show second third").exits(2).says("queries");
}

#[test]
fn a_finished_sweep_that_is_run_again_prints_its_result_unless_its_rows_have_changed() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.txt", ranges(200));
    let command = format!("{} --json --out s", on_data("rows.txt"));
    let first = sandbox.run(&command).json();
    let again = sandbox.run(&command).says("holds this sweep already");
    assert!(!again.err.contains("cell 1 of"));
    assert_eq!(again.json(), first);

    let same_size_and_time = "cp -p rows.txt old; sed -i s/,9/,8/ rows.txt; touch -r old rows.txt";
    sandbox.sh(same_size_and_time).exits(0);
    sandbox.run(&command).exits(2).says("--overwrite");
}

#[test]
fn a_file_that_changes_between_cells_ends_the_sweep() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.sh("echo 1 >rows && chmod 666 rows").exits(0);
    let rows = sandbox.path("rows").display().to_string();
    let sql = format!(
        "CREATE TABLE t (k int); COPY t FROM '{rows}'; COPY (SELECT 2) TO '{rows}';
         CREATE INDEX ON t (k)"
    );
    sandbox.write("w.sql", sql);
    let command = format!("sweep w.sql --server {server} --vary work_mem=5MB,6MB {QUICK} --out s");
    let ran = sandbox.run(&command).exits(1);
    ran.says(&format!("the file {rows} changed"));
    assert_eq!(cells(&sandbox.json("s/sweep.json")).len(), 1);
}

#[test]
fn the_gate_fails_a_sweep_for_one_cell() {
    let sandbox = Sandbox::new();
    let sweep = sandbox.run(&format!("{ON_ENGINE} --out s --json")).json();
    let cell = &cells(&sweep)[3];
    let mut run = run_of(&sandbox, "s", cell);
    run["variants"][0]["queries"]["wrong"] = json!(["a query"]);
    sandbox.write(
        &format!("s/{}/run.json", cell["run"].as_str().unwrap()),
        run.to_string(),
    );
    let ran = sandbox.run("gate s").exits(3);
    let failures: Vec<&str> = ran
        .out
        .lines()
        .filter(|line| line.starts_with("FAIL"))
        .collect();
    let rows = cell["values"]["rows"].as_str().unwrap();
    assert!(failures.len() == 1 && failures[0].contains(&format!("rows={rows}, ")));
}

/// Its second cell lasts until the file `go` exists.
fn gated_sweep(sandbox: &Sandbox, server: &str) -> String {
    let sql = "CREATE TABLE t (k int); COPY t FROM PROGRAM :'cell'; CREATE INDEX ON t (k)";
    sandbox.write("w.sql", sql);
    let waiting = format!(
        "until test -e {}; do sleep 0.1; done; echo 2",
        sandbox.path("go").display()
    );
    format!("sweep w.sql --server {server} --vary 'cell=echo 1,{waiting},echo 3' {QUICK} --out s")
}

fn interrupt_after_first_cell(sandbox: &Sandbox, command: &str) -> Ran {
    let child = sandbox.start(command);
    wait_until("the second cell waits", || {
        sandbox
            .processes()
            .iter()
            .any(|(_, title)| title.starts_with("sleep"))
    });
    Process::from(&child).signal(Signal::SIGINT);
    child.wait_with_output().unwrap().into()
}

#[test]
fn an_interrupted_sweep_goes_on_and_never_spoils_an_earlier_one() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let command = gated_sweep(&sandbox, &server);
    interrupt_after_first_cell(&sandbox, &command)
        .exits(1)
        .says("the same command goes on");
    let first = cells(&sandbox.json("s/sweep.json"))[0].clone();
    let before = run_of(&sandbox, "s", &first);
    sandbox
        .run(&format!("{command} --set work_mem=9MB"))
        .exits(2)
        .says("unfinished sweep");

    sandbox.write("go", "");
    sandbox.run(&command).exits(0).says("cell 2 of 2");
    assert_eq!(run_of(&sandbox, "s", &first), before);
    let whole = sandbox.json("s/sweep.json");
    assert_eq!(cells(&whole).len(), 3);
    sandbox
        .run(&format!("{command} --set work_mem=9MB"))
        .exits(2)
        .says("--overwrite");

    std::fs::remove_file(sandbox.path("go")).unwrap();
    for _ in 0..2 {
        interrupt_after_first_cell(&sandbox, &format!("{command} --overwrite"))
            .exits(1)
            .says("without --overwrite");
    }
    assert_eq!(sandbox.json("s/sweep.json"), whole);
    assert_eq!(run_of(&sandbox, "s", &first), before);
    sandbox.write("go", "");
    sandbox.run(&command).exits(0);
    assert_eq!(
        sandbox.listing("s")[..3],
        ["cells-3", "sweep-progress.json", "sweep.html"]
    );
}

#[test]
fn a_cell_that_could_not_be_measured_is_tried_again() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sql = "CREATE TABLE t (k int); COPY t FROM PROGRAM :'cell'; CREATE INDEX ON t (k)";
    sandbox.write("w.sql", sql);
    let rows = sandbox.path("rows");
    let axis = format!("--vary 'cell=echo 1,cat {}'", rows.display());
    let command = format!("sweep w.sql --server {server} {axis} {QUICK} --out s");
    sandbox.run(&command).exits(1).says("could not be measured");
    sandbox.write("rows", "2");
    sandbox.run(&command).exits(0).says("cell 1 of 1");
}

#[test]
fn variables_settings_and_workloads_are_varied() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sql =
        "\\set rows 5\nCREATE TABLE t AS SELECT generate_series(1, :rows) k; CREATE INDEX ON t (k)";
    sandbox.write("w.sql", sql);
    let axes = "--vary workload=w.sql,shape:type=uuid --vary rows=1k --vary Work_Mem=5MB,6MB";
    let sweep = sandbox
        .run(&format!(
            "sweep --server pg={server} {axes} {QUICK} --out s --json"
        ))
        .json();
    assert_eq!(cells(&sweep).len(), 4);
    for cell in cells(&sweep) {
        let run = run_of(&sandbox, "s", cell);
        assert_eq!(run["workload"]["rows"], 1000);
        let is_script = cell["values"]["workload"] == "w.sql";
        assert_eq!(
            run["workload"]["name"],
            if is_script {
                "w"
            } else {
                "type=uuid rows=1000"
            }
        );
        assert_eq!(
            variant(&run, "pg")["server"]["settings"]["work_mem"],
            cell["values"]["Work_Mem"]
        );
    }
}

#[test]
fn a_much_larger_index_makes_its_cell_the_worst() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    // Without repeated values, the two indexes are the same.
    let indexes = "--index 'a=CREATE INDEX ON t (k)' \
                   --index 'b=CREATE INDEX ON t (k) WITH (deduplicate_items = off)'";
    let shapes = "shape:type=text+rows=5k+width=100 --vary distinct=5000,10";
    let options = format!("--server {server} {indexes} --runs 3 --no-profile");
    sandbox
        .run(&format!("sweep {shapes} {options} --out s"))
        .exits(0);
    // The warnings of a busy machine can push the sentence off the one screen.
    sandbox
        .run("show s --full")
        .exits(0)
        .says("The worst cell is distinct=10: b changes the index size by +");
}

#[test]
fn bad_input_is_refused_before_any_cell() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", "CREATE TABLE t (k int); CREATE INDEX ON t (k)");
    let script = format!("w.sql --server {server}");
    let values = |count| {
        (1..=count)
            .map(|value: u32| value.to_string())
            .collect::<Vec<_>>()
            .join(",")
    };
    for (arguments, cause) in [
        ("--vary rows".to_string(), "NAME=A,B"),
        ("--vary rows=5,x".into(), "--vary rows=x"),
        ("--vary rows=5,5".into(), "twice"),
        ("--vary order=sorted,random".into(), "no order is called"),
        ("--vary work_mem=1MB".into(), "needs --server"),
        ("--vary rows=5 --shard 0/3".into(), "from 1 to N"),
        (
            format!("--vary rows={0} --vary seed={0}", values(40)),
            "limit of 1000 cells",
        ),
        (format!("{script} --vary rows=5"), "write :rows"),
        (
            format!("{script} --vary work_mem=1MB,lots"),
            "work_mem=lots",
        ),
        (format!("{script} --vary n=1,2"), "does not use as :n"),
    ] {
        let ran = sandbox
            .run(&format!("sweep {arguments} --out s"))
            .exits(2)
            .says(cause);
        assert!(!ran.err.contains("cell 1 of") && !sandbox.path("s").exists());
    }
}
