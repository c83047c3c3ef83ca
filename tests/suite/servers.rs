//! What `build` and `scale` measure on temporary clusters.

use serde_json::json;

use crate::common::{
    BINARY, Sandbox, in_project, mentions, named, number, program, share, variant,
};
use crate::postgres::{DEBIAN, NEWEST, bindir};
use crate::running::QUICK;

const PARALLEL: &str = "CREATE TABLE t WITH (parallel_workers = 2) AS \
                        SELECT md5(i::text) v FROM generate_series(1, 200000) i; \
                        SET maintenance_work_mem = '128MB'; CREATE INDEX ON t (v)";

/// Its table is so wide and its index so cheap that reading is most of the work.
const READING: &str = "CREATE UNLOGGED TABLE t (k int, pad char(1900)); \
                       INSERT INTO t SELECT i, '' FROM generate_series(1, 40000) i; \
                       SET max_parallel_maintenance_workers = 0; CREATE INDEX ON t USING brin (k)";

/// The share of the samples in a file of folded stacks whose line passes `test`.
fn folded_share(folded: &str, test: impl Fn(&str) -> bool) -> f64 {
    let weight = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
    let passing: f64 = folded.lines().filter(|line| test(line)).map(weight).sum();
    passing / folded.lines().map(weight).sum::<f64>()
}

#[test]
fn old_servers_show_the_tid_sort_in_phases_and_profiles() {
    let Some((old, new)) = bindir("9.5.4").zip(bindir("9.6.3")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let servers = format!("--schedule paired --server old={old} --server new={new}");
    let run = sandbox
        .run(&format!(
            "build int-concurrently --rows 200000 --runs 2 {servers} --json"
        ))
        .json();
    let [old, new] = ["old", "new"].map(|name| variant(&run, name));
    assert!(share(old, "ItemPointerCompare") > 1.0 + share(new, "ItemPointerCompare"));
    let sorting = named(&old["phases"], "name", "index validation: sorting tuples");
    assert!(number(&sorting["seconds"]) > 0.0);
    for figure in [
        "wall_seconds",
        "cpu_seconds",
        "peak_memory_bytes",
        "wal_bytes",
    ] {
        assert!(number(&new[figure]) > 0.0, "{figure}");
    }
    sandbox.assert_clean();
}

#[test]
fn a_sorted_gist_build_is_smaller_reads_more_and_its_stacks_line_up() {
    let Some((old, new)) = bindir("13.23").zip(bindir("14.23")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let workload = in_project("workloads/examples/gist-points.toml");
    let servers = format!("--server old={old} --server new={new}");
    sandbox
        .run(&format!(
            "build {} --rows 60000 --runs 3 {servers} --full --out run",
            workload.display()
        ))
        .exits(0)
        .says("queries read")
        .says("Query time");
    for name in ["old", "new"] {
        let folded = sandbox.read(&format!("run/{name}.folded"));
        let root = "statement;DefineIndex;index_create;index_build;gistbuild";
        assert!(
            folded_share(&folded, |line| line.starts_with(root)) > 0.8,
            "{folded}"
        );
    }
}

#[test]
fn one_binary_against_itself_shows_the_spread_of_its_index_and_no_allowance() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write(
        "equal.toml",
        "type = 'point'\nrows = 20000\n[values]\ndistribution = 'skewed'\ndistinct = 5",
    );
    let command = format!(
        "build equal.toml --server a={bindir} --server b={bindir} --runs 5 --no-profile --json"
    );
    let run = sandbox.run(&command).json();
    let sizes = |name| {
        variant(&run, name)["index"]["rebuilt_pages"]
            .as_array()
            .unwrap()
            .clone()
    };
    let sizes = [sizes("a"), sizes("b")].concat();
    assert_eq!(sizes.len(), 12);
    assert!(sizes.iter().any(|pages| *pages != sizes[0]), "{sizes:?}");
    assert!(run["comparisons"][0]["layout_allowance"].is_null());
    assert!(mentions(&run["warnings"], "a and b have identical code"));
}

#[test]
#[ignore = "slow"]
fn other_binaries_get_an_allowance_for_layout_and_the_report_says_so() {
    let Some((old, new)) = bindir("13.23").zip(bindir("14.23")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let command = format!(
        "build points-quad --rows 5000 --server a={old} --server b={new} --runs 3 --no-profile"
    );
    sandbox
        .run(&format!("{command} --full --out run"))
        .exits(0)
        .says("layout");
    let run = sandbox.json("run/run.json");
    let comparison = &run["comparisons"][0];
    assert_eq!(comparison["layout_allowance"], 0.11);
    assert!(number(&comparison["high"]) >= 1.11 * number(&comparison["ratio"]));
    let binary = &variant(&run, "a")["server"]["binaries"][0];
    let expected = sandbox.sh(&format!("sha256sum {old}/postgres")).out;
    assert_eq!(
        binary,
        &json!({"file": "postgres", "sha256": &expected[..64]})
    );
}

#[test]
fn parallel_workers_are_counted_and_sampled() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let run = sandbox
        .write("p.sql", PARALLEL)
        .run(&format!(
            "build p.sql --server pg={bindir} --runs 1 --out run --json"
        ))
        .json();
    assert_eq!(
        variant(&run, "pg")["workers"],
        json!({"requested": 2, "started": 2})
    );
    assert!(
        sandbox
            .read("run/pg.folded")
            .contains("parallel worker;_bt_parallel_build_main")
    );
    assert!(mentions(&variant(&run, "pg")["phases"], "building index"));
    assert_eq!(run["diagnoses"], json!([]));
}

#[test]
fn missing_workers_and_a_spill_are_diagnosed() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let settings = "--set none:max_parallel_workers=0 --set spills:maintenance_work_mem=1MB \
                    --set spills:max_parallel_maintenance_workers=0";
    let run = Sandbox::new()
        .write("p.sql", PARALLEL)
        .run(&format!(
            "build p.sql --server {bindir} {settings} {QUICK} --json"
        ))
        .json();
    for finding in [
        "none asked for 2 parallel workers and 0 started.",
        "A sort of spills spilled",
    ] {
        assert!(mentions(&run["diagnoses"], finding), "{}", run["diagnoses"]);
    }
}

#[test]
#[ignore = "slow"]
fn the_reads_that_io_workers_take_over_are_counted_and_sampled() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let settings =
        "--set shared_buffers=8MB --set worker:io_method=worker --set sync:io_method=sync";
    let command = format!(
        "build r.sql --server {bindir} {settings} --schedule paired --runs 2 --samples 3000 --out run"
    );
    sandbox.write("r.sql", READING).run(&command).exits(0);
    let run = sandbox.json("run/run.json");
    let in_helpers = |name| {
        let folded = sandbox.read(&format!("run/{name}.folded"));
        folded_share(&folded, |line| line.starts_with("helper process"))
    };
    // Without the right to sample the kernel, the reading itself gives no samples.
    assert!(in_helpers("worker") > in_helpers("sync"));
    // The rate is samples over counted CPU time, so uncounted samples would raise it. So many
    // samples of so short a build are taken at 1,999 Hz.
    assert!(number(&variant(&run, "worker")["profile"]["hz"]) < 4400.0);
}

#[test]
fn without_root_the_kernels_time_is_not_spread_over_other_functions() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox
        .write("r.sql", READING)
        .sh(&format!("cp {BINARY} copy && chmod 777 . tmp"))
        .exits(0);
    let unprivileged = if nix::unistd::geteuid().is_root() {
        "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    } else {
        ""
    };
    let settings = "--set shared_buffers=8MB --set io_method=sync";
    let run = sandbox
        .sh(&format!(
            "{unprivileged} ./copy build r.sql --server pg={bindir} {settings} --runs 1 --json"
        ))
        .json();
    assert!(share(variant(&run, "pg"), "[kernel]") > 20.0, "{run}");
}

#[test]
#[ignore = "slow"]
fn unlike_servers_get_warnings_equal_rows_and_honest_unknowns() {
    let Some((debian, old)) = bindir(DEBIAN).zip(bindir("13.23")) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "r.sql",
        "CREATE TABLE t AS SELECT int4range(i, i + 1 + (random() * 9)::int) v
         FROM generate_series(1, 30000) i; CREATE INDEX ON t USING spgist (v)",
    );
    let run = sandbox
        .run(&format!(
            "build r.sql --server a={debian} --server b={old} --runs 1 --json"
        ))
        .json();
    assert!(
        mentions(&run["warnings"], "differ in compiler"),
        "{}",
        run["warnings"]
    );
    assert!(
        mentions(&run["warnings"], "other rows"),
        "{}",
        run["warnings"]
    );
    assert!(share(variant(&run, "a"), "[unknown in postgres]") > 0.0);
    assert!(mentions(&run["diagnoses"], "make it a chain"));
}

#[test]
fn an_extensions_build_shows_its_functions_and_its_notices() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write(
        "h.sql",
        "\\timing\nCREATE EXTENSION vector;
         CREATE TABLE t AS SELECT ARRAY[i % 97, i % 89, i % 83]::vector(3) v
         FROM generate_series(1, 2500) i;
         SET maintenance_work_mem = '1MB'; CREATE INDEX ON t USING hnsw (v vector_l2_ops);",
    );
    sandbox.write("q.sql", "SELECT v FROM t ORDER BY v <-> '[5,5,5]' LIMIT 1;");
    let run = sandbox
        .run(&format!(
            "build h.sql --server pg={bindir} --queries q.sql --runs 1 --json"
        ))
        .json();
    let built = variant(&run, "pg");
    assert!(share(built, "HnswSearchLayer") > 0.0);
    assert!(number(&built["queries"]["pages_read"]) > 0.0);
    assert!(mentions(
        &built["notices"],
        "no longer fits into maintenance_work_mem"
    ));
    assert_eq!(built["server"]["binaries"][1]["file"], "vector.so");
}

#[test]
fn scale_on_servers_times_every_size_by_one_clock() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let command = format!(
        "scale points-quad --rows 1000,20000 --server a={bindir} --server b={bindir} --json"
    );
    let scaled = Sandbox::new().run(&command).json();
    assert_eq!(scaled["metric"], "wall");
    assert!(number(&scaled["variants"][1]["exponent"]) > 0.0);
}

#[test]
fn a_label_cannot_take_the_name_of_another_file() {
    let Some(bindir) = bindir(NEWEST) else { return };
    Sandbox::new()
        .run(&format!("build --server report.mail={bindir}"))
        .exits(2)
        .says("report.mail");
}

#[test]
fn a_server_that_speaks_german_gives_the_same_figures() {
    let Some((bindir, _)) = bindir(DEBIAN).zip(program("localedef")) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox
        .sh("mkdir locales && localedef -i de_DE -f UTF-8 locales/de_DE.UTF-8")
        .exits(0);
    sandbox.write("p.sql", format!("DROP TABLE IF EXISTS t; {PARALLEL}"));
    let languages = "--set en:lc_messages=C --set de:lc_messages=de_DE.UTF-8";
    let command = format!("spgbench build p.sql --server {bindir} {languages} {QUICK} --json");
    let run = sandbox
        .sh(&format!("LOCPATH=$PWD/locales {command}"))
        .json();
    let [english, german] = ["en", "de"].map(|name| variant(&run, name));
    // The one notice is that of DROP TABLE. Our own log lines are none.
    assert_eq!(german["notices"].as_array().unwrap().len(), 1);
    assert!(
        mentions(&german["notices"], "existiert nicht"),
        "{}",
        german["notices"]
    );
    assert_eq!(german["workers"], english["workers"]);
    let ratio = number(&german["temp_bytes"]) / number(&english["temp_bytes"]);
    assert!((0.95..1.05).contains(&ratio), "{ratio}");
}
