//! `show` and `compare` on large profiles, under a limit on memory.

use std::fmt::Write;

use crate::common::Sandbox;

/// Folded stacks, all distinct, that branch ten ways in each of their last five frames.
fn stacks(count: usize, hot: &str) -> String {
    let callers: String = (0..15)
        .map(|depth| format!("outer_caller_{depth};"))
        .collect();
    let mut folded = format!("{callers}{hot} {count}\n");
    for number in 0..count {
        let digits = format!("{number:05}");
        let frames = digits
            .char_indices()
            .map(|(depth, digit)| format!("callee_{depth}_{digit}"));
        writeln!(folded, "{callers}{} 1", Vec::from_iter(frames).join(";")).unwrap();
    }
    folded
}

#[test]
fn two_profiles_of_100000_stacks_are_compared_and_drawn_in_200_megabytes() {
    let sandbox = Sandbox::new();
    sandbox.write("a", stacks(100_000, "slow_path"));
    sandbox.write("b", stacks(100_000, "fast_path"));
    // `-d` limits what we allocate, and leaves out the mapped binary.
    let ran = sandbox.sh("ulimit -d 195000; spgbench compare a b --out diff");
    ran.exits(0).says("[narrow frames]");
    assert!(sandbox.read("diff/diff.svg").contains("<title>fast_path"));
    assert!(sandbox.read("diff/compare.html").contains("callee_4_9"));
}

#[test]
fn a_profile_without_end_is_refused_before_the_memory_ends() {
    for (format, command) in [
        ("main;function_%.0f 1", "show -"),
        ("main;function_%.0f 1", "compare small -"),
        ("0.00%% [.] function_%.0f", "show -"),
        ("pg 7 1.000100: 3 cycles: 4a10 function_%.0f (pg)", "show -"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("small", "main;scan 1\n");
        let line = format!("ulimit -v 150000; seq -f '{format}' inf | spgbench {command}");
        sandbox.sh(&line).exits(2).says("allow more memory");
    }
}

#[test]
fn an_export_that_cannot_fit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("a", stacks(100_000, "slow_path"));
    let ran = sandbox.sh("ulimit -v 150000; spgbench show a --format folded");
    ran.exits(2).says("writing every stack needs about");
}
