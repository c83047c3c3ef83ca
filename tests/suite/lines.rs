//! Time by line of source, and the debug information that it comes from.

use std::io::Read;
use std::process::Stdio;

use serde_json::Value;
use spgbench::testing::os::Process;
use spgbench::testing::profile::{BinaryCache, BuildProcesses, Recording, SERVER_HZ, Sampler};

use crate::common::{
    BINARY, Sandbox, in_project, mentions, named, number, program, share, skip, variant, wait_until,
};
use crate::postgres::{DEBIAN, Server, bindir};
use crate::repository::run_of_edit;

/// Nearly all of its time is at one line of a function that is inlined into a static one.
const SPIN: &str = r#"#include "postgres.h"
#include "fmgr.h"
PG_MODULE_MAGIC;
static inline __attribute__((always_inline)) uint64 stir(uint64 x) {
    for (int i = 0; i < 3000; i++) x = x * 6364136223846793005ULL + (x >> 7); /* <b>hot */
    return x;
}
static __attribute__((noinline)) uint64 churn(uint64 x) {
    return stir(x) + 1;
}
static volatile uint64 sink;
PG_FUNCTION_INFO_V1(spin);
Datum spin(PG_FUNCTION_ARGS) {
    sink = churn(PG_GETARG_INT32(0));
    PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}
"#;

/// A module that a user has compiled, and a workload `w.sql` whose index calls it.
pub struct Module {
    pub sandbox: Sandbox,
    bindir: String,
}

impl Module {
    /// `afterwards` is a line of shell that may change `spin.so`.
    pub fn compile(afterwards: &str) -> Option<Module> {
        let bindir = bindir(DEBIAN)?;
        program("gcc")?;
        let sandbox = Sandbox::new();
        let library = sandbox.path("spin.so");
        let workload = format!(
            "CREATE FUNCTION spin(int) RETURNS int IMMUTABLE STRICT LANGUAGE C AS '{}';
             CREATE TABLE t AS SELECT generate_series(1, 100000) k;
             CREATE INDEX ON t (spin(k));",
            library.display()
        );
        let compile = format!(
            "gcc -O2 -g -shared -fPIC -I$({bindir}/pg_config --includedir-server) spin.c \
             -o spin.so && {afterwards}"
        );
        sandbox.write("spin.c", SPIN).write("w.sql", workload);
        sandbox.sh(&compile).exits(0);
        Some(Module { sandbox, bindir })
    }

    /// Returns its one variant. The run is in the folder `run`.
    pub fn build(&self) -> Value {
        let server = &self.bindir;
        let command = format!("build w.sql --server pg={server} --runs 1 --out run --json");
        variant(&self.sandbox.run(&command).json(), "pg").clone()
    }
}

#[track_caller]
fn assert_finds_the_hot_line(variant: &Value) {
    let hottest = &variant["profile"]["lines"][0];
    assert_eq!(hottest["symbol"], "churn", "{hottest}");
    assert!(hottest["file"].as_str().unwrap().ends_with("/spin.c"));
    assert_eq!(hottest["line"], 5);
    assert_eq!(hottest["inlined"]["function"], "stir");
    assert_eq!(hottest["inlined"]["into_line"], 9);
    assert!(number(&hottest["self_percent"]) > 50.0, "{hottest}");
}

#[test]
fn a_modules_hot_line_is_shown_with_its_source_after_that_is_gone() {
    let Some(module) = Module::compile("true") else {
        return;
    };
    assert_finds_the_hot_line(&module.build());
    let sandbox = &module.sandbox;
    sandbox.sh("rm spin.c spin.so").exits(0);
    let shown = sandbox.run("show run --lines churn --format markdown");
    let shown = shown.exits(0).says("stir(x) + 1").says("stir spin.c:5");
    assert!(!shown.out.contains("<b>hot"), "{}", shown.out);
    let caller = sandbox.run("show run:pg --lines spin --json").json();
    let call = named(
        &caller["listings"][0]["lines"],
        "source",
        "    sink = churn(PG_GETARG_INT32(0));",
    );
    assert!(number(&call["variants"][0]["calls_percent"]) > 50.0);

    let inlined = sandbox.run("show run --lines stir").exits(0);
    inlined
        .says("inlined into churn")
        .says("<b>hot")
        .says("return x;");
    for (arguments, cause) in [
        ("run --lines chrun", "churn"),
        ("run --lines btbuild", "no debug information"),
        ("run/pg.folded --lines churn", "needs a run"),
        ("run --lines churn --format svg", "terminal"),
    ] {
        sandbox
            .run(&format!("show {arguments}"))
            .exits(2)
            .says(cause);
    }
    sandbox.write("run/pg.source.json", "{");
    let shown = sandbox.run("show run --lines churn").exits(0);
    shown.says("stir spin.c:5").says("is lost");
}

/// lld packs the segments of a small library into one page of its file.
#[test]
fn a_library_whose_segments_share_a_page_has_its_lines() {
    let relink = "gcc -O2 -g -shared -fPIC -I/usr/include/postgresql/15/server spin.c -o spin.so \
         -fuse-ld=lld -B$(rustc --print target-libdir)/../bin/gcc-ld";
    if let Some(module) = Module::compile(relink) {
        assert_finds_the_hot_line(&module.build());
    }
}

#[test]
#[ignore = "slow"]
fn source_that_was_edited_after_compiling_is_not_shown() {
    let Some(module) = Module::compile("touch -d '1 minute' spin.c") else {
        return;
    };
    assert_finds_the_hot_line(&module.build());
    let shown = module.sandbox.run("show run --lines churn").exits(0);
    assert!(!shown.says("had changed").out.contains("stir(x)"));
}

const SPLIT: &str = "objcopy --only-keep-debug --compress-debug-sections spin.so spin.debug \
     && objcopy --strip-all --add-gnu-debuglink=spin.debug spin.so";

#[test]
fn a_debug_link_is_followed() {
    let moved = format!("{SPLIT} && mkdir .debug && mv spin.debug .debug");
    if let Some(module) = Module::compile(&moved) {
        assert_finds_the_hot_line(&module.build());
    }
}

#[test]
fn a_debug_file_of_another_build_is_not_believed() {
    if let Some(module) = Module::compile(&format!("{SPLIT} && echo >> spin.debug")) {
        assert!(share(&module.build(), "[unknown in spin.so]") > 50.0);
    }
}

#[test]
#[ignore = "slow"]
fn the_names_in_gnu_debugdata_are_read() {
    let packed = "objcopy --only-keep-debug spin.so names && objcopy --strip-debug names \
         && xz names && objcopy --strip-all --add-section .gnu_debugdata=names.xz spin.so";
    if let Some(module) = program("xz").and(Module::compile(packed)) {
        assert!(share(&module.build(), "churn") > 50.0);
    }
}

#[test]
fn a_library_that_was_replaced_under_a_running_server_is_said_to_be() {
    let (Some(module), Some(mut server)) = (Module::compile("true"), Server::start(DEBIAN)) else {
        return;
    };
    let library = module.sandbox.path("spin.so");
    let preload = format!("shared_preload_libraries={}", library.display());
    server.cluster.settings.push(preload);
    server.restart();
    let replace = "cp spin.so new.so && strip new.so && mv new.so spin.so";
    module.sandbox.sh(replace).exits(0);
    let url = server.url();
    let command = format!("build w.sql --server 'pg={url}' --yes --runs 1 --json");
    let run = module.sandbox.run(&command).json();
    assert!(mentions(&run["notes"], "spin.so was replaced on disk"));
    if !mentions(&run["notes"], "only root may read") {
        assert_finds_the_hot_line(variant(&run, "pg"));
    }
}

#[test]
fn a_program_that_was_replaced_keeps_its_names() {
    let sandbox = Sandbox::new();
    let spin = "#include <stdio.h>\nint main(void) { puts(\"\"); fflush(stdout); for (;;); }";
    if program("gcc").is_none() {
        return;
    }
    sandbox.write("a.c", spin).sh("gcc -g a.c -o spin").exits(0);
    let mut running = sandbox.shell("exec ./spin");
    let mut running = running.stdout(Stdio::piped()).spawn().unwrap();
    running.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    sandbox.sh("strip spin -o new && mv new spin").exits(0);
    let process = Process::from(&running);
    let sampler = Sampler::start(
        &BuildProcesses::alone(process),
        SERVER_HZ,
        &BinaryCache::default(),
    );
    let cpu = || process.scheduling().unwrap().running;
    let before = cpu();
    wait_until("it has run a little", || cpu() > before + 0.05);
    running.kill().and_then(|()| running.wait()).unwrap();
    let mut recording = Recording::default();
    match sampler {
        Ok(sampler) => sampler.finish(None, &mut recording),
        Err(refusal) => return skip(&format!("perf events: {refusal}")).unwrap_or_default(),
    };
    assert_eq!(recording.lines.hottest()[0].symbol, "main");
    assert_eq!(
        recording.replaced.first().unwrap().path,
        sandbox.path("spin")
    );
}

#[test]
fn lines_that_cannot_be_matched_show_no_change() {
    let sandbox = Sandbox::new();
    let build = "build --opt memset --rows 5000 --runs 2 --out run";
    sandbox.run(build).exits(0);
    // With counts, no change in time is shown at all.
    sandbox.sh("rm run/*.work.json").exits(0);
    let own_table = || {
        let shown = sandbox.run("show run --lines spg_do_insert").exits(0).out;
        let header = shown.lines().find(|line| line.starts_with("line "));
        header.unwrap().to_string()
    };
    assert!(own_table().contains("change"));
    sandbox.sh("rm run/memset.source.json").exits(0);
    assert!(!own_table().contains("change"));
}

#[test]
#[ignore = "slow"]
fn a_line_that_a_patch_moved_stands_beside_itself_and_a_new_one_alone() {
    let Some(bindir) = bindir(DEBIAN) else {
        return;
    };
    let slow = "for (volatile int idle = 0; idle < 3000; idle++);";
    let patched = format!("int\t\t\tstep;\n\n\t{slow}");
    let (sandbox, _) = run_of_edit(&bindir, ["int\t\t\tstep;\n", &patched], 100_000);
    let shown = sandbox.run("show run --lines mix_repeatedly --json").json();
    let listing = &shown["listings"][0];
    assert_eq!(listing["file"], "mix.c");
    let new = &named(&listing["lines"], "source", &format!("    {slow}"))["variants"];
    assert!(
        new[0].is_null() && number(&new[1]["self_percent"]) > 30.0,
        "{new}"
    );
    let call = "        state = mix_fold(mix_multiply(state));";
    let moved = &named(&listing["lines"], "source", call)["variants"];
    assert_eq!([&moved[0]["line"], &moved[1]["line"]], [24, 25]);
}

#[test]
fn the_engines_memset_toggle_shows_at_its_lines() {
    let sandbox = Sandbox::new();
    let build = "build --opt memset --rows 20000 --runs 2 --out run";
    sandbox.run(build).exits(0);
    let shown = sandbox
        .run("show run:memset --lines spg_do_insert --json")
        .json();
    let body = named(&shown["listings"], "file", "src/engine/spgist/insert.rs");
    let source = std::fs::read_to_string(in_project("src/engine/spgist/insert.rs")).unwrap();
    let lines = body["lines"].as_array().unwrap();
    for line in lines {
        let at = number(&line["variants"][0]["line"]) as usize;
        assert_eq!(line["source"], source.lines().nth(at - 1).unwrap());
    }
    let calls_memset = |line: &&Value| mentions(&line["source"], "c_memset::<");
    let sides = &lines.iter().find(calls_memset).unwrap()["variants"];
    assert!(number(&sides[0]["calls_percent"]) > 0.0, "{sides}");
    assert_eq!(sides[1]["calls_percent"], 0.0);
}

#[test]
fn a_stripped_spgbench_says_why_it_has_no_profile() {
    if program("strip").is_none() {
        return;
    }
    let build = "./stripped build --opt memset --rows 2000 --runs 2 --json";
    let ran = Sandbox::new().sh(&format!("strip {BINARY} -o stripped && {build}"));
    assert!(mentions(&ran.json()["notes"], "this spgbench was stripped"));
}
