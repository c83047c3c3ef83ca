//! How often `check` lets a harmless change pass and stops a costly one, and how long it takes, on
//! the small extension in the folder beside this file.

use std::path::Path;

use serde_json::Value;
use spgbench::testing::stats::median;

use crate::common::{BINARY, beside_a_hog, command, scratch, seconds, server_folder, trials};
use crate::shared::{DEBIAN, GitRepository};
use crate::source::{described, percent};

const CODE: &str = "fuzzy.c";
const HELPERS: &str = "/* helpers */";
const FUNCTIONS: [&str; 3] = ["simhash", "shingles", "embed"];

/// Every 500th call spins for a twentieth of the CPU time since the last spin. So the part of the
/// build that scans the table costs 5% more, in every layout and on every machine.
const SLOWDOWN: &str = r"#include <time.h>

static double
cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void __attribute__((noinline))
slow_down(void)
{
	static long calls;
	static double last;
	double		end;

	if (calls++ % 500 != 0)
		return;
	end = cpu_seconds();
	end += last > 0 ? 0.05 * (end - last) : 0;
	while ((last = cpu_seconds()) < end)
		for (volatile int i = 0; i < 1000; i++) {}
}
";

fn repository() -> GitRepository {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/targets/check/extension");
    let folder = scratch("fuzzy");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    for file in std::fs::read_dir(source).unwrap().flatten() {
        std::fs::copy(file.path(), folder.join(file.file_name())).unwrap();
    }
    GitRepository::of_files(&folder, "Add fuzzy")
}

/// Each changes the compiled code, and no two alike.
fn edit_harmlessly(repository: &GitRepository, number: usize) {
    let function = FUNCTIONS[number % 3];
    let (old, new) = match number % 5 {
        0 => {
            let steps = "\t*total = *total * 31 + 7;\n".repeat(number + 1);
            let unused = "void unused(volatile long *total)";
            (
                HELPERS.into(),
                format!("{unused};\n{unused}\n{{\n{steps}}}"),
            )
        }
        1 => ("too long".into(), format!("too long (limit {number})")),
        2 => ("LONGEST 200".into(), format!("LONGEST {}", 201 + number)),
        3 => (
            format!("/* in {function} */"),
            format!("if (count == {})\n\t\tPG_RETURN_NULL();", 100 + number),
        ),
        _ => (HELPERS.into(), format!("char reserved[{}];", 100 * number)),
    };
    repository.edit(CODE, &old, &new);
}

fn edit_to_cost(repository: &GitRepository, number: usize) {
    let function = FUNCTIONS[number % 3];
    repository.edit(
        CODE,
        HELPERS,
        &format!("char reserved[{}];\n{SLOWDOWN}", number + 1),
    );
    repository.edit(CODE, &format!("/* in {function} */"), "slow_down();");
}

struct Trial {
    check: Value,
    comment: String,
    seconds: f64,
}

fn check(repository: &GitRepository, has_hog: bool) -> Trial {
    let out = scratch("check");
    let mut check = command(BINARY, "check --json --overwrite --server");
    check.arg(server_folder(DEBIAN)).arg("--out").arg(&out);
    check.current_dir(&repository.folder);
    let mut output = None;
    let mut timed = || seconds(|| output = Some(check.output()));
    let seconds = if has_hog {
        beside_a_hog(timed)
    } else {
        timed()
    };
    let output = output.unwrap().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 3 | 4)), "{said}");
    Trial {
        check: serde_json::from_slice(&output.stdout).unwrap(),
        comment: std::fs::read_to_string(out.join("comment.md")).unwrap(),
        seconds,
    }
}

pub fn run() {
    let repository = repository();
    let trial = |edit: fn(&GitRepository, usize), number: usize| {
        repository.git(&["restore", "."]);
        edit(&repository, number);
        let trial = check(&repository, number % 2 == 1);
        let benchmarks = trial.check["benchmarks"].as_array().unwrap();
        assert!(benchmarks.iter().all(|it| it["same_code"] == false));
        let times = Vec::from_iter(benchmarks.iter().map(|it| described(&it["comparisons"][0])));
        let result = &trial.check["result"];
        println!("  {result} in {:.0} s: {}", trial.seconds, times.join(", "));
        trial
    };
    let costly = Vec::from_iter((0..trials(20)).map(|it| trial(edit_to_cost, it)));
    let harmless = Vec::from_iter((0..2 * trials(20)).map(|it| trial(edit_harmlessly, it)));

    let with =
        |all: &[Trial], result: &str| all.iter().filter(|it| it.check["result"] == result).count();
    println!(
        "of {} harmless changes, {} pass (target 39 of 40) and {} fail",
        harmless.len(),
        with(&harmless, "pass"),
        with(&harmless, "fail")
    );
    let cost = |(number, trial): (usize, &Trial)| {
        percent(
            &trial.check["benchmarks"][number % 3]["comparisons"][0],
            "ratio",
        )
    };
    let is_named = |trial: &&Trial| trial.comment.contains("slow_down at fuzzy.c:");
    println!(
        "of {} costly changes, measured as {:+.1}%, {} pass (target 0) and {} fail; {} comments \
         name the function and its line",
        costly.len(),
        median(costly.iter().enumerate().map(cost)),
        with(&costly, "pass"),
        with(&costly, "fail"),
        costly.iter().filter(is_named).count()
    );
    let all = || harmless.iter().chain(&costly).map(|it| it.seconds);
    println!(
        "the median check takes {:.0} s (target 60), and the longest {:.0} s",
        median(all()),
        all().fold(0.0, f64::max)
    );
}
