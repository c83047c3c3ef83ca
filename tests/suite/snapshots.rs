//! What scripts rely on: every `--help`, the shape of every `--json`, and how a stored run is
//! shown.
//!
//! After a change that is meant, rerun with `INSTA_UPDATE=always` and read the difference. A line
//! may be added to a shape, but none may go.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::Value;

use crate::common::{Sandbox, in_project};
use crate::postgres::{NEWEST, bindir};

/// Keys that come and go with the noise of the machine, or with where its samples fall. The
/// schemas pin these.
const BY_CHANCE: [&str; 13] = [
    ".shifted[]",
    ".causes[].ms",
    ".leads[]",
    ".profile.lines[]",
    ".layout_error",
    ".diagnoses[].tried",
    ".rounds_to_settle",
    ".extra_waiting",
    ".waits[]",
    ".leader.waits",
    ".warnings[]",
    ".notes[]",
    ".phases",
];

fn collect_keys(value: &Value, path: &str, keys: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(members) => {
            for (key, member) in members {
                collect_keys(member, &format!("{path}.{key}"), keys);
            }
            return;
        }
        Value::Array(items) => {
            for item in items {
                collect_keys(item, &format!("{path}[]"), keys);
            }
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    if !BY_CHANCE.iter().any(|key| path.contains(key)) {
        keys.insert(format!("{path}: {kind}\n"));
    }
}

/// Every key with the type of its value, one a line.
pub fn shape(value: &Value) -> String {
    let mut keys = BTreeSet::new();
    collect_keys(value, "", &mut keys);
    keys.into_iter().collect()
}

fn sandbox_with_fixture() -> Sandbox {
    let sandbox = Sandbox::new();
    let fixture = in_project("tests/fixtures/format-1");
    sandbox
        .sh(&format!("cp -r {} run", fixture.display()))
        .exits(0);
    sandbox
}

#[test]
fn help_of_every_command() {
    let sandbox = Sandbox::new();
    let overview = sandbox.run("--help").exits(0).out;
    assert_snapshot!("help", overview);
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|command| *command != "help") {
        let help = sandbox.run(&format!("{command} --help")).exits(0).out;
        assert_snapshot!(format!("help-{command}"), help);
    }
}

#[test]
fn json_of_the_commands_that_read() {
    let sandbox = sandbox_with_fixture();
    for (name, command) in [
        ("list", "list"),
        ("show-run", "show run"),
        ("show-profile", "show run:procinfo"),
        ("compare", "compare run:baseline run:procinfo"),
        ("gate", "gate run --max-slowdown 50"),
    ] {
        let printed = sandbox.run(&format!("{command} --json")).json();
        assert_snapshot!(format!("json-{name}"), shape(&printed));
    }
}

#[test]
fn json_of_the_commands_that_use_the_engine() {
    let sandbox = Sandbox::new();
    for (name, command) in [
        (
            "build",
            "build --rows 30000 --runs 2 --opt labels --keep-index --out run",
        ),
        ("inspect", "inspect run/baseline.idx --opclass range_ops"),
        ("scale", "scale --rows 2000,4000,8000 --runs 1"),
    ] {
        let mut printed = sandbox.run(&format!("{command} --json")).json();
        if name == "scale" {
            // The order of so few rows costs enough for a diagnosis only on a slow machine.
            printed.as_object_mut().unwrap().remove("diagnoses");
        }
        assert_snapshot!(format!("json-{name}"), shape(&printed));
    }
}

#[test]
fn json_of_a_build_on_servers() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let servers = format!("--server a={bindir} --server b={bindir} --schedule paired");
    let command = format!("build points-quad --rows 9000 --runs 2 --no-profile {servers} --json");
    assert_snapshot!(
        "json-build-on-servers",
        shape(&Sandbox::new().run(&command).json())
    );
}

#[test]
fn the_format_1_fixture_as_shown() {
    let sandbox = sandbox_with_fixture();
    for format in ["terminal", "markdown", "mail", "csv", "perf"] {
        let shown = sandbox
            .run(&format!("show run --format {format}"))
            .exits(0)
            .out;
        assert_snapshot!(format!("show-{format}"), shown);
    }
}
