//! Kills, full disks, limits and awkward terminals.

use crate::common::{Ran, Sandbox, program, wait_until};

const QUICK: &str = "build --rows 500 --runs 1 --opt labels --no-profile";

#[test]
fn a_kill_or_a_full_disk_leaves_the_earlier_run_whole() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{QUICK} --out run")).exits(0);
    let (earlier, files) = (sandbox.read("run/run.json"), sandbox.listing("run"));

    let mut child = sandbox.start("build --rows 30000 --runs 50 --out run --overwrite");
    wait_until("it has started workers", || sandbox.processes().len() > 1);
    sandbox
        .run(&format!("{QUICK} --out run --overwrite"))
        .exits(2)
        .says("another run is writing");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(sandbox.listing("tmp").len(), 1);

    // The limit lets the scratch files and the first reports through, and stops the page.
    sandbox
        .sh(
            "trap '' XFSZ; ulimit -f 6; spgbench build count-scan --rows 50 --runs 1 \
         --no-profile --out run --overwrite",
        )
        .exits(1)
        .says("cannot write run/report.html")
        .says("differs from baseline");
    sandbox.run("show run-unfinished").exits(0);
    assert_eq!(
        (sandbox.read("run/run.json"), sandbox.listing("run")),
        (earlier, files)
    );
    sandbox.assert_clean();
}

#[test]
fn escape_codes_in_a_path_or_an_argument_do_not_reach_the_terminal() {
    let sandbox = Sandbox::new();
    for (arguments, code) in [
        (format!("{QUICK} --out 'a\u{1b}[31m'"), 0),
        (
            "scale --rows 300,600 --runs 1 --out 'b\u{1b}[31m'".into(),
            0,
        ),
        ("build '--\u{9b}31m'".into(), 2),
        ("build --rows '\u{9b}31m'".into(), 2),
    ] {
        let ran = sandbox.run(&arguments).exits(code).says("31m");
        assert!(
            !(ran.out + &ran.err).contains(['\u{1b}', '\u{9b}']),
            "{arguments}"
        );
    }
}

#[test]
fn runs_at_the_same_time_get_folders_of_their_own() {
    let sandbox = Sandbox::new();
    for child in [(); 3].map(|()| sandbox.start(QUICK)) {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(sandbox.listing("reports").len(), 3);
}

#[test]
fn input_past_a_limit_is_refused_under_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    sandbox
        .write("deep", "f;".repeat(5000) + "g 1\n")
        .write("deep.toml", format!("rows = {}", "[".repeat(100_000)));
    sandbox
        .sh("truncate -s 9G big.csv big.sql big.toml big.idx")
        .exits(0);
    for (command, message) in [
        ("build --rows 400M", "of memory"),
        ("build --rows 2M --order shuffled", "of memory"),
        (
            "build --data big.csv --type int4",
            "larger than the limit of 8.00 GB",
        ),
        ("build big.sql", "larger than the limit"),
        ("build big.toml", "larger than the limit"),
        ("build deep.toml", "deep.toml, line 1"),
        (
            "show <(tr '\\0' x < /dev/zero)",
            "line 1: the line is longer than the limit",
        ),
        ("show /dev/zero", "holds zero bytes"),
        ("show deep", "deeper than the limit of 4096"),
        ("inspect big.idx", "of memory"),
    ] {
        sandbox
            .sh(&format!("ulimit -v 1000000 -t 20; spgbench {command}"))
            .exits(2)
            .says(message);
    }
}

#[test]
fn output_suits_a_closed_pipe_a_narrow_terminal_and_no_color() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{QUICK} --out run")).exits(0);
    for command in ["list", "show run --json", "completions bash", "man"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Ran::from(
                sandbox
                    .shell(&format!("spgbench {command}"))
                    .stdout(writer)
                    .output()
                    .unwrap()
            )
            .exits(0)
            .err,
            ""
        );
    }
    for command in ["list", "show run"] {
        let narrow = sandbox
            .sh(&format!("COLUMNS=44 spgbench {command}"))
            .exits(0)
            .out;
        assert!(
            narrow.lines().all(|line| line.chars().count() <= 44),
            "{narrow}"
        );
    }
    assert!(
        sandbox
            .sh("NO_COLOR= CLICOLOR_FORCE=1 spgbench show run")
            .out
            .contains('\u{1b}')
    );
    assert!(
        !sandbox
            .sh("NO_COLOR=1 CLICOLOR_FORCE=1 spgbench show run")
            .out
            .contains('\u{1b}')
    );
    sandbox
        .run("man")
        .says("SPGBENCH BUILD")
        .says("count\\-instructions");
}

#[test]
#[ignore = "slow"]
fn every_workload_passes_memcheck() {
    let Some(_) = program("valgrind") else { return };
    let sandbox = Sandbox::new();
    sandbox.write(
        "long",
        (0..40)
            .map(|i| format!("{}{i}\n", "x".repeat(300 * i)))
            .collect::<String>(),
    );
    let plain = [
        "range-series",
        "points-quad",
        "points-kd",
        "boxes",
        "words",
        "networks",
        "int-concurrently",
        "count-scan",
    ];
    let toggled = [
        "--base all",
        "--base short-values+is-reset-late",
        "boxes --base bulk",
        "int-concurrently --base all",
    ];
    for arguments in plain
        .iter()
        .chain(&toggled)
        .map(|workload| format!("{workload} --rows 3000"))
        .chain(["--data long --type text".into()])
    {
        sandbox
            .sh(&format!(
                "valgrind --quiet --error-exitcode=9 spgbench internal-once {arguments}"
            ))
            .exits(0);
    }
}
