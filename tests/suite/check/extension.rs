//! Checks that compile an extension.

use super::{Project, WORKLOAD, lines_without_warnings};
use crate::common::{named, number, program};
use crate::postgres::bindir;
use crate::repository::set_steps;
use crate::shared::DEBIAN;

#[test]
fn the_same_code_is_measured_only_for_a_rule_that_it_could_break() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-slowdown = 0");
    project.repository.edit("mix.c", "Each step", "Every step");
    project.check("").exits(0).says("same code");
    let benchmark = project.record()["benchmarks"][0].clone();
    assert!(benchmark["same_code"] == true && benchmark["run"].is_null());
    let metrics = project
        .sandbox
        .run("show out --format bencher")
        .says("pin it")
        .json();
    let measure = format!(
        "build-time-vs-{:.10}",
        project.repository.git(&["rev-parse", "HEAD"])
    );
    assert_eq!(metrics["busy"][measure]["value"], 1.0);

    project.repository.edit("bench/w.sql", "busywork;", "typo;");
    project.check("").exits(3).says("bench/w.sql, line 1");
    project
        .repository
        .edit("bench/w.sql", "typo;", "busywork; ");
    project.check("").exits(0).says("same code");

    let faster = "no-profile = true\nrequire-speedup = { working-tree = 80 }";
    project
        .repository
        .edit("spgbench.toml", "max-slowdown = 0", faster);
    project.check("").exits(3).says("require-speedup 80%");
}

#[test]
#[ignore = "slow"]
fn a_slowdown_fails_with_its_file_and_line_and_a_gain_passes_without_a_profile() {
    let Some((bindir, _)) = bindir(DEBIAN).zip(program("valgrind")) else {
        return;
    };
    let project = Project::new(&bindir, "max-slowdown = 10\nmax-growth = 0");
    let run = || {
        let folder = project.record()["benchmarks"][0]["run"].clone();
        project
            .sandbox
            .json(&format!("out/{}/run.json", folder.as_str().unwrap()))
    };
    set_steps(&project.repository, 250);
    project.check("").exits(3);
    let comment = project.sandbox.read("out/comment.md");
    assert!(
        comment.contains("Cause: mix_repeatedly") && comment.contains(" at mix.c:"),
        "{comment}"
    );
    assert_eq!(lines_without_warnings(&comment), 5, "{comment}");

    set_steps(&project.repository, 10);
    project.check("").exits(0);
    assert!(named(&run()["variants"], "name", "base")["profile"].is_null());
    assert_eq!(
        project.repository.git(&["status", "--porcelain"]),
        " M busywork.c\n"
    );
    project.sandbox.assert_clean();
}

#[test]
fn a_loss_by_waiting_is_not_blamed_on_more_work() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-slowdown = 10\nruns = 6");
    project.repository.edit("bench/w.sql", "100000", "20000");
    set_steps(&project.repository, 110);
    let nap = "if (value == 1)\n\t\tpg_usleep(500000);\n\tsink =";
    project.repository.edit("busywork.c", "\tsink =", nap);
    let ran = project
        .check("")
        .exits(3)
        .says("Most of the loss is waiting");
    assert!(!ran.out.contains("Cause"), "{ran:?}");
}

#[test]
fn one_stall_in_the_warm_up_does_not_choose_the_schedule() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-growth = 0\nruns = 2");
    let workload = "CREATE EXTENSION busywork; CREATE SEQUENCE calls;
        CREATE FUNCTION stalls_once(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('public.calls') = 1 THEN PERFORM pg_sleep(3); END IF;
            RETURN public.busywork(k); END $$;
        CREATE TABLE t AS SELECT generate_series(1, 5000) k;
        CREATE INDEX ON t (stalls_once(k));";
    project.repository.write("bench/w.sql", workload);
    set_steps(&project.repository, 101);
    project.check("--no-strict").exits(0);
    let run = project.sandbox.json("out/runs-1/busy/run.json");
    for variant in run["variants"].as_array().unwrap() {
        assert!(number(&variant["timeline"]["leader"]["seconds"]) < 3.0);
    }
}

#[test]
fn a_fault_is_blamed_on_the_side_that_has_it() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-slowdown = 2");
    let git = &project.repository;
    let script = "busywork--1.0.sql";
    git.edit("mix.c", "return state;", "return nothing;");
    project
        .check("")
        .exits(3)
        .says("\"working tree compiles\" fails")
        .says("mix.c");
    git.commit("Break it");
    git.edit("mix.c", "return nothing;", "return state;");
    project
        .check("")
        .exits(4)
        .says("\"base compiles\" is undecided");
    git.commit("Mend it");

    git.edit(
        script,
        "FUNCTION busywork(integer)",
        "FUNCTION renamed(integer)",
    );
    git.edit(script, "'MODULE_PATHNAME'", "'MODULE_PATHNAME', 'busywork'");
    project
        .check("")
        .exits(3)
        .says("\"working tree runs it\" fails");
    git.write(
        "bench/w.sql",
        &WORKLOAD.replace("busywork(k)", "renamed(k)"),
    );
    project
        .check("")
        .exits(4)
        .says("\"base runs it\" is undecided");
    git.write("bench/w.sql", &WORKLOAD.replace("SELECT", "SELEKT"));
    project
        .check("--no-strict")
        .exits(3)
        .says("bench/w.sql, line 2");
}

#[test]
fn without_lld_it_says_how_to_get_that() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let project = Project::new(&bindir, "max-slowdown = 0\nruns = 2\nno-profile = true");
    project.repository.edit(
        "busywork.c",
        "PG_MODULE_MAGIC;",
        "PG_MODULE_MAGIC; int unused = 1;",
    );
    let without = "mkdir ../bin && ln -s /usr/bin/* \"$(command -v spgbench)\" ../bin && \
                   rm -f ../bin/{rustc,ld.lld} && PATH=$PWD/../bin";
    project
        .check_after(without, "--no-strict")
        .says("install the package lld");
    let report = project.sandbox.run("show out/runs-1/busy --full").exits(0);
    assert!(
        !report
            .says("instead, install the package lld")
            .out
            .contains("use --git")
    );
}
