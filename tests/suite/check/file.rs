//! Mistakes in `spgbench.toml`. Each is found before git is asked.

use crate::common::Sandbox;

const FIRST: &str = "[[benchmark]]\nname = 'a'\n";

#[test]
fn a_mistake_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox
        .run("check")
        .exits(2)
        .says("there is no spgbench.toml");
    for (rest, line, words) in [
        (
            "server = 'pg'\nmax_slowdown = 2",
            4,
            "did you mean \"max-slowdown\"?",
        ),
        (
            "server = 'pg'\n\nmax-slowdown = 'much'",
            5,
            "max-slowdown = much: give a percentage",
        ),
        ("max-slowdown = true", 3, "takes a value"),
        ("max-slowdown = [1, 2]", 3, "max-slowdown takes one value"),
        ("require-identical = 'yes'", 3, "is true or false"),
        ("runs = 2\nbudget = 9", 4, "cannot be used with"),
        ("git = 'main'", 3, "git is no key of this file"),
        (
            "from = 'postgresql://u:secret@db/shop'",
            3,
            "no running server",
        ),
        ("set = { hnsw.ef_search = 9 }", 3, "needs quotes"),
        ("order = 'sideways'", 3, "shuffled"),
        ("rows = 1\nrows = 2", 4, "duplicate key"),
        ("set = 'work_mem=1MB'", 1, "add the key server"),
        (
            "[[benchmark]]\nname = 'a'",
            4,
            "on line 1 is called \"a\" too",
        ),
        ("[[benchmark]]\nrows = 1", 3, "has no name"),
        (
            "[[benchmarks]]\nname = 'b'",
            3,
            "with the line [[benchmark]]",
        ),
        ("server = 'pg'", 1, "a needs the key workload"),
        ("base = 'main'", 1, "the flag --base a commit"),
        ("rows = 1000", 1, "it has no rule"),
        (
            "opt = 'labels'\nrequire-speedup = { label = 1 }",
            1,
            "did you mean \"labels\"?",
        ),
        (
            "max-slowdown = 1\nworkload = 'none.sql'",
            1,
            "cannot read none.sql",
        ),
    ] {
        let ran = sandbox
            .write("spgbench.toml", format!("{FIRST}{rest}\n"))
            .run("check");
        let ran = ran
            .exits(2)
            .says(&format!("spgbench.toml, line {line}: "))
            .says(words);
        assert!(!ran.err.contains("secret"));
    }
    sandbox.write("spgbench.toml", format!("sever = 'pg'\n{FIRST}"));
    sandbox
        .run("check")
        .exits(2)
        .says("line 1: no key is called \"sever\"; did you mean \"server\"?");
    sandbox.write("spgbench.toml", "max-slowdown = 2");
    sandbox.run("check").exits(2).says("has no benchmark");
    sandbox.write("spgbench.toml", format!("{FIRST}max-slowdown = 2"));
    sandbox
        .run("check --base main")
        .exits(2)
        .says("no benchmark compiles one");
    sandbox
        .sh("git init -q && spgbench check")
        .exits(2)
        .says("a needs the key server");
    sandbox.write("spgbench.toml", FIRST.repeat(101));
    sandbox
        .run("check")
        .exits(2)
        .says("limit of 100 benchmarks");
    assert_eq!(sandbox.listing("reports"), [""; 0]);
}
