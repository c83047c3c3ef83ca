//! From a git repository to a verdict, with a small extension.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use spgbench::testing::os::Process;

use crate::common::{Ran, Sandbox, mentions, named, number, variant, wait_until};
use crate::postgres::{DEBIAN, bindir};
use crate::repository::{extension_repository, set_steps};
use crate::shared::GitRepository;

const WORKLOAD: &str = "CREATE EXTENSION busywork;
CREATE TABLE t AS SELECT generate_series(1, 40000) AS k;
SET max_parallel_maintenance_workers = 0;
CREATE INDEX ON t (busywork(k));";

pub struct Project {
    pub sandbox: Sandbox,
    repository: GitRepository,
    /// The flags that name the workload, the repository and the server.
    flags: String,
}

impl Project {
    pub fn new() -> Option<Project> {
        let flags = format!("w.sql --repo extension --server {}", bindir(DEBIAN)?);
        let sandbox = Sandbox::new();
        sandbox.write("w.sql", WORKLOAD);
        let repository = extension_repository(&sandbox.path("extension"));
        Some(Project {
            sandbox,
            repository,
            flags,
        })
    }

    pub fn line(&self, command: &str, options: &str) -> String {
        format!(
            "SPGBENCH_CACHE=$PWD/cache exec spgbench {command} {} {options}",
            self.flags
        )
    }

    fn build(&self, options: &str) -> Ran {
        self.sandbox.sh(&self.line("build", options))
    }

    pub fn commit_steps(&self, steps: u32, subject: &str) -> String {
        set_steps(&self.repository, steps);
        self.repository.commit(subject)
    }

    fn commit_notes(&self, subject: &str) -> String {
        self.repository.write("NOTES", subject);
        self.repository.commit(subject)
    }

    pub fn commit_code(&self, old: &str, new: &str, subject: &str) -> String {
        self.repository.edit("mix.c", old, new);
        self.repository.commit(subject)
    }
}

fn names(run: &Value) -> Vec<&str> {
    let variants = run["variants"].as_array().unwrap().iter();
    variants
        .map(|variant| variant["name"].as_str().unwrap())
        .collect()
}

#[test]
#[ignore = "slow"]
fn the_working_tree_is_timed_against_a_commit_over_layouts() {
    let Some(project) = Project::new() else {
        return;
    };
    set_steps(&project.repository, 2000);
    let run = project
        .build("--git main --git . --layouts 6 --runs 6 --json --out run")
        .json();
    assert_eq!(names(&run), ["main", "working-tree"]);
    let comparison = &run["comparisons"][0];
    assert_eq!(comparison["verdict"], "slower");
    assert!(comparison["layout_allowance"].is_null());
    for name in names(&run) {
        // It counts the different binaries that the server was seen to run.
        assert_eq!(variant(&run, name)["source"]["layouts"], 6);
        assert!(
            variant(&run, name)["profile"]["top"]
                .to_string()
                .contains("mix_")
        );
    }
    let kept = project.sandbox.read("run/working-tree.uncommitted.patch");
    assert!(kept.contains("+#define STEPS 2000"));
    project.sandbox.assert_clean();
}

#[test]
fn of_an_untracked_file_the_run_folder_keeps_only_the_name_and_the_hash() {
    let Some(project) = Project::new() else {
        return;
    };
    let (sandbox, repository) = (&project.sandbox, &project.repository);
    repository.write(".env", "PASSWORD=swordfish\n");
    // Lines with samples are kept in the run folder too, if their file is tracked.
    let code = "static __attribute__((noinline)) void spin(void) {\n\
                for (volatile int i = 0; i < 3000; i++); /* swordfish */\n}\n";
    repository.write("spin.h", code);
    repository.edit(
        "busywork.c",
        "#define STEPS",
        "#include \"spin.h\"\n#define STEPS",
    );
    repository.edit("busywork.c", "PG_RETURN_INT32(", "spin(); PG_RETURN_INT32(");
    let run = project.build("--git . --runs 1 --json --out run").json();
    assert!(mentions(&variant(&run, "working-tree")["profile"], "spin"));

    assert_eq!(sandbox.sh("grep -rl swordfish run").out, "");
    let kept = sandbox.read("run/working-tree.uncommitted.patch");
    let hashes = sandbox.sh("cd extension && sha256sum .env spin.h").out;
    assert!(kept.contains(&hashes) && kept.contains("+#include \"spin.h\""));
    repository.git(&[
        "apply",
        "--reverse",
        "../run/working-tree.uncommitted.patch",
    ]);
}

#[test]
fn names_keep_their_letters_and_a_branch_may_hold_an_equals_sign() {
    let Some(project) = Project::new() else {
        return;
    };
    for branch in ["größe", "fix=1"] {
        project.repository.git(&["branch", branch]);
    }
    set_steps(&project.repository, 50);
    let pack = "git -C extension diff | gzip >修正.patch.gz";
    project.sandbox.sh(pack).exits(0);
    let variants = "--git größe --git fix=1 --git हिन्दी=main --patch 修正.patch.gz";
    let run = project
        .build(&format!("{variants} --runs 1 --no-profile --json"))
        .json();
    assert_eq!(names(&run), ["größe", "fix_1", "हिन्दी", "修正"]);
    let hash = &project.sandbox.sh("sha256sum 修正.patch.gz").out[..64];
    assert_eq!(
        variant(&run, "修正")["source"]["patches"][0]["sha256"],
        hash
    );
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_instruction_that_valgrind_lacks_is_explained_and_fails_no_variant() {
    let (Some(project), Some(_)) = (Project::new(), crate::common::program("valgrind")) else {
        return;
    };
    // An instruction of AVX-512, run only under Valgrind, since this processor may lack it too.
    let code = r#"if (getenv("LD_PRELOAD") && strstr(getenv("LD_PRELOAD"), "vgpreload"))
        __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); PG_RETURN_INT32("#;
    project
        .repository
        .edit("busywork.c", "PG_RETURN_INT32(", code);
    project
        .build("--git . --runs 1 --no-profile --count-instructions --out run")
        .exits(1)
        .says("Valgrind cannot run an instruction in busywork")
        .says("-march=native");
    let run = project.sandbox.json("run/run.json");
    assert!(variant(&run, "working-tree")["error"].is_null());
}

#[test]
fn a_compiler_that_defaults_to_c23_is_held_to_c17() {
    let Some(project) = Project::new() else {
        return;
    };
    let refusal = "#if __STDC_VERSION__ > 201710L\n#error bool is a keyword\n#endif\n/* Each";
    project.commit_code("/* Each", refusal, "Be old");
    let gcc = crate::common::program("gcc").unwrap();
    let script = format!("#!/bin/sh\nexec {} -std=gnu2x \"$@\"", gcc.display());
    let sandbox = &project.sandbox;
    sandbox.write("gcc", script).sh("chmod +x gcc").exits(0);
    let line = project.line("build", "--git HEAD --runs 1 --no-profile --json");
    let run = sandbox.sh(&format!("PATH=$PWD:$PATH {line}")).json();
    assert!(mentions(
        &variant(&run, "HEAD")["source"]["flags"],
        "-std=gnu17"
    ));
}

#[test]
fn a_variable_or_a_script_that_shapes_the_code_is_part_of_the_caches_key() {
    let Some(project) = Project::new() else {
        return;
    };
    let sandbox = &project.sandbox;
    let script = sandbox.path("build.sh");
    let flags_with = |variables: &str, of_script: &str| {
        sandbox.write(
            "build.sh",
            format!("make install PG_CFLAGS=\"$1 $2 {of_script}\""),
        );
        let make = format!(
            "--make 'sh {} $NAMED \"$(printenv OTHER)\"'",
            script.display()
        );
        let options = format!("--git main {make} --runs 1 --no-profile --json");
        let line = project.line("build", &options);
        let run = sandbox.sh(&format!("export {variables}; {line}")).json();
        variant(&run, "main")["source"]["flags"].to_string()
    };
    let first = flags_with("NAMED=-DONE OTHER=-DUNKEYED", "");
    assert!(first.contains("-DONE") && !first.contains("-DUNKEYED"));
    assert!(flags_with("NAMED=-DTWO", "").contains("-DTWO"));
    assert!(flags_with("NAMED=-DTWO", "-DTHREE").contains("-DTHREE"));
}

#[test]
#[ignore = "slow"]
fn a_patch_that_only_sleeps_fails_the_gate_though_builds_share_a_core() {
    let Some(project) = Project::new() else {
        return;
    };
    let sleep = "pg_usleep(PG_GETARG_INT32(0) == 1 ? 500000 : 0); PG_RETURN_INT32(";
    project
        .repository
        .edit("busywork.c", "PG_RETURN_INT32(", sleep);
    project
        .build("--git main --git . --schedule paired --runs 8 --no-profile --out run")
        .exits(0)
        .says("CPU time leaves out waiting");
    project.sandbox.run("gate run --max-slowdown 20").exits(3);
}

#[test]
fn the_full_report_has_all_that_repeats_the_run() {
    let Some(project) = Project::new() else {
        return;
    };
    let flagged = "PG_CFLAGS = -funroll-loops\nOBJS";
    project.repository.edit("Makefile", "OBJS", flagged);
    let base = project.repository.commit("Unroll");
    project.commit_steps(50, "Halve the steps");
    let patch = project
        .repository
        .git(&["format-patch", "--stdout", "HEAD~"]);
    project.repository.git(&["reset", "--hard", "HEAD~"]);
    project.sandbox.write("0001-halve.patch", patch);
    project
        .build("--patch 0001-halve.patch --runs 2 --no-profile --out run")
        .exits(0);

    let run = project.sandbox.json("run/run.json");
    assert_eq!(names(&run), ["HEAD", "0001-halve"]);
    let patched = variant(&run, "0001-halve");
    let library = named(&patched["server"]["binaries"], "file", "busywork.so");
    let patch_hash = project.sandbox.sh("sha256sum 0001-halve.patch").out;
    let mail = project.sandbox.run("show run --full --format mail");
    for report in [mail.exits(0).out, project.sandbox.read("run/report.html")] {
        let library_hash = library["sha256"].as_str().unwrap();
        for fact in [
            base.trim(),
            &patch_hash[..64],
            library_hash,
            "-funroll-loops",
            "lld ",
            &patched["source"]["first_seed"].to_string(),
            "CREATE EXTENSION busywork",
        ] {
            assert!(report.contains(fact), "no {fact} in {report}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_range_has_a_row_for_each_commit_and_its_own_step() {
    let Some(project) = Project::new() else {
        return;
    };
    let slower = project.commit_steps(2000, "Mix more");
    let harmless = project.commit_notes("Write notes");
    let run = project
        .build("--git HEAD~2..HEAD --runs 6 --no-profile --json")
        .json();
    assert_eq!(names(&run), ["HEAD_2", &slower[..10], &harmless[..10]]);
    assert_eq!(
        [
            &run["comparisons"][0]["verdict"],
            &run["comparisons"][1]["verdict"]
        ],
        ["slower"; 2]
    );
    let step = &run["steps"][1];
    assert_eq!(step["against"], slower[..10]);
    assert!(number(&step["ratio"]) < number(&run["comparisons"][1]["ratio"]));
    let warning = format!(
        "{} and {} have identical code",
        &slower[..10],
        &harmless[..10]
    );
    assert!(mentions(&run["warnings"], &warning), "{}", run["warnings"]);
}

#[test]
fn a_commit_that_does_not_compile_shows_its_error_and_the_others_are_timed() {
    let Some(project) = Project::new() else {
        return;
    };
    project.commit_code("return state;", "return missing;", "Break it");
    project
        .build("--git good=HEAD~ --git broken=HEAD --runs 2 --no-profile --out run")
        .exits(1)
        .says("missing")
        .says("mix.c");
    let run = project.sandbox.json("run/run.json");
    assert!(variant(&run, "broken")["error"].is_string());
    assert!(number(&variant(&run, "good")["seconds"]) > 0.0);
}

#[test]
fn a_step_passes_over_a_commit_that_does_not_compile() {
    let Some(project) = Project::new() else {
        return;
    };
    project.commit_code("return state;", "return missing;", "Break it");
    project.commit_code("return missing;", "return state;", "Mend it");
    project
        .build("--git HEAD~2..HEAD --runs 2 --no-profile")
        .says(", since HEAD_2");
}

#[test]
fn a_crash_is_reported_with_its_signal() {
    let Some(project) = Project::new() else {
        return;
    };
    project.commit_code("return state;", "return *(volatile uint64 *) 8;", "Crash");
    project
        .build("--git HEAD --no-profile")
        .exits(1)
        .says("signal 11");
}

#[test]
fn a_workload_that_never_runs_the_extension_is_refused() {
    let Some(project) = Project::new() else {
        return;
    };
    project
        .sandbox
        .write("w.sql", "CREATE TABLE t (k int); CREATE INDEX ON t (k)");
    project
        .build("--git main")
        .exits(2)
        .says("never loaded busywork.so");
}

#[test]
fn bad_references_and_flags_are_refused_before_anything_is_compiled() {
    let Some(project) = Project::new() else {
        return;
    };
    for (options, message) in [
        ("--git mian", "mian"),
        ("--git fix=1", "the label \"fix\" for the revision \"1\""),
        ("--git main...main", "two dots"),
        (
            "--git main --make 'make && sudo make install'",
            "sudo would",
        ),
        ("--git a=main --git a=.", "two variants have the label"),
        (
            "--git main --patch missing.diff",
            "cannot read missing.diff",
        ),
        (
            "--git main --server postgresql:///shop",
            "one --server BINDIR",
        ),
    ] {
        project.build(options).exits(2).says(message);
    }
    assert_eq!(project.sandbox.listing("cache"), [""; 0]);
}

#[test]
fn the_cache_lists_what_was_compiled_and_can_be_cleared() {
    let Some(project) = Project::new() else {
        return;
    };
    project.build("--git main --runs 1 --no-profile").exits(0);
    let cache = |action| {
        project.sandbox.sh(&format!(
            "SPGBENCH_CACHE=$PWD/cache spgbench cache {action}"
        ))
    };
    cache("list").exits(0).says("Add busywork");
    cache("clear").exits(0);
    assert_eq!(cache("list --json").json()["entries"], json!([]));
}

/// Copies of Debian's server, each with other bytes in a section that is loaded but never read.
fn distinct_copies(sandbox: &Sandbox, count: usize) -> Vec<String> {
    let mut folders = Vec::new();
    for number in 0..count {
        let root = format!("copy{number}");
        let folder = format!("{root}/usr/lib/postgresql/{DEBIAN}/bin");
        let originals = format!("/usr/lib/postgresql/{DEBIAN} /usr/share/postgresql/{DEBIAN}");
        sandbox
            .sh(&format!(
                "mkdir {root} && cp -rL --parents {originals} {root}"
            ))
            .exits(0);
        let program = sandbox.path(&format!("{folder}/postgres"));
        let mut bytes = std::fs::read(&program).unwrap();
        let at = memchr::memmem::find(&bytes, b"Report bugs to").unwrap();
        bytes[at] = b'0' + number as u8;
        std::fs::write(program, bytes).unwrap();
        folders.push(folder);
    }
    folders
}

#[test]
fn folders_under_one_label_are_its_layouts() {
    let Some(_) = bindir(DEBIAN) else { return };
    let sandbox = Sandbox::new();
    let folders = distinct_copies(&sandbox, 4);
    let servers = ["a", "a", "b", "b"].iter().zip(&folders);
    let servers: String = servers
        .map(|(label, folder)| format!(" --server {label}={folder}"))
        .collect();
    let run = sandbox
        .run(&format!(
            "build --rows 3000 --runs 4 --no-profile --json{servers}"
        ))
        .json();
    assert_eq!(names(&run), ["a", "b"]);
    assert_eq!(variant(&run, "b")["source"]["layouts"], 2);
    let hashed = variant(&run, "b")["server"]["binaries"].as_array().unwrap();
    let programs = hashed.iter().filter(|one| one["file"] == "postgres");
    assert_eq!(programs.count(), 2);
    assert!(run["comparisons"][0]["layout_allowance"].is_null());
    let layouts: Vec<&Value> = run["legs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|leg| &leg["layout"])
        .collect();
    assert_eq!(layouts, [0, 1, 0, 1]);
}

/// Two culprits, with a commit that does not compile in the middle.
fn history_with_two_culprits(project: &Project) -> [String; 3] {
    let first = project.commit_steps(400, "Mix more");
    let broken = project.commit_code("return state;", "return missing;", "Break it");
    project.commit_code("return missing;", "return state;", "Mend it");
    let second = project.commit_steps(1200, "Mix yet more");
    [first, broken, second]
}

const BISECT: &str = "--good HEAD~4 --bad HEAD --threshold 40 --json";

fn commits(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item["commit"].as_str().unwrap())
        .collect()
}

#[test]
#[ignore = "slow"]
fn bisect_finds_two_culprits_past_a_broken_commit_and_goes_on_after_ctrl_c() {
    let Some(project) = Project::new() else {
        return;
    };
    let [first, broken, second] = history_with_two_culprits(&project);
    let sandbox = &project.sandbox;
    let piped = std::process::Stdio::piped;
    let child = sandbox
        .shell(&project.line("bisect", BISECT))
        .stdout(piped())
        .stderr(piped())
        .spawn()
        .unwrap();
    let progress = || {
        format!(
            "reports/{}/bisect-progress.json",
            sandbox.listing("reports").concat()
        )
    };
    wait_until("a batch is saved", || sandbox.path(&progress()).exists());
    Process::from(&child).signal(Signal::SIGINT);
    let stopped = Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("the same command goes on");
    let stopped: Value = serde_json::from_str(&stopped.out).unwrap();
    assert_eq!(stopped["undecided"][0]["to"], second);

    let found = sandbox
        .sh(&project.line("bisect", BISECT))
        .says("going on with the bisect")
        .json();
    assert_eq!(found["probes"][0], stopped["probes"][0]);
    assert_eq!(commits(&found["culprits"]), [&first, &second]);
    assert_eq!(commits(&found["skipped"]), [&broken]);
    assert_eq!(found["undecided"], json!([]));
    assert_eq!(found["culprits"][0]["subject"], "Mix more");
    insta::assert_snapshot!("json-bisect", crate::snapshots::shape(&found));

    let folder = sandbox.listing("reports").concat();
    sandbox
        .run(&format!("show reports/{folder}"))
        .exits(0)
        .says("2 commits made the build slower");
    sandbox.assert_clean();
}
