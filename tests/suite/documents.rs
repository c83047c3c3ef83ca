//! Every kind of folder that a release has written opens whole.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::{Sandbox, in_project, named, number};

const KINDS: [&str; 7] = [
    "run", "sweep", "hunt", "bisect", "forecast", "scale", "check",
];

/// The JSON file of every result under `tests/fixtures`.
fn stored_results() -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(in_project("tests/fixtures")).into_iter();
    let is_result = |path: &PathBuf| {
        KINDS
            .iter()
            .any(|kind| path.ends_with(format!("{kind}.json")))
    };
    all.map(|entry| entry.unwrap().into_path())
        .filter(is_result)
        .collect()
}

fn stored(file: &Path) -> Value {
    serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

/// `shown` may have more keys.
#[track_caller]
fn assert_keeps(stored: &Value, shown: &Value, place: &str) {
    match (stored, shown) {
        (Value::Object(members), _) => {
            for (key, member) in members.iter().filter(|(key, _)| *key != "format") {
                assert_keeps(member, &shown[key], &format!("{place}.{key}"));
            }
        }
        (Value::Array(items), Value::Array(shown)) if items.len() == shown.len() => {
            for (item, shown) in items.iter().zip(shown) {
                assert_keeps(item, shown, &format!("{place}[]"));
            }
        }
        _ => assert_eq!(stored, shown, "{place}"),
    }
}

#[test]
fn every_stored_folder_keeps_all_its_values_and_can_be_read_as_text() {
    let sandbox = Sandbox::new();
    for file in stored_results() {
        let show = format!("show {}", file.parent().unwrap().display());
        let shown = sandbox.run(&format!("{show} --json")).json();
        assert_keeps(&stored(&file), &shown, &file.display().to_string());
        assert_eq!(shown["format"], 2);
        assert_eq!(shown["kind"], file.file_stem().unwrap().to_str().unwrap());
        let text = sandbox
            .run(&format!("{show} --format markdown"))
            .exits(0)
            .out;
        assert!(
            !text.contains("is left out") && !text.contains("is lost"),
            "{text}"
        );
    }
}

#[test]
fn each_format_has_a_fixture_of_each_kind() {
    let results = stored_results();
    for format in [1, 2] {
        // Format 1 had no check.
        for kind in KINDS
            .into_iter()
            .filter(|kind| (format, *kind) != (1, "check"))
        {
            let is_it = |file: &PathBuf| {
                file.ends_with(format!("{kind}.json"))
                    && stored(file)["format"].as_u64().unwrap_or(1) == format
            };
            assert!(results.iter().any(is_it), "no {kind} of format {format}");
        }
    }
}

#[test]
fn sizes_in_format_1_are_compared_and_gated_as_todays_are() {
    let sandbox = Sandbox::new();
    let folder = in_project("tests/fixtures/format-1-b365fda");
    let run = sandbox
        .run(&format!("show {}/servers --json", folder.display()))
        .json();
    let pages = |at: usize| number(&run["variants"][at]["index"]["pages"]);
    let size = named(&run["other_comparisons"], "quantity", "size");
    assert!(
        (number(&size["ratio"]) / (pages(1) / pages(0)) - 1.0).abs() < 0.1,
        "{size}"
    );
    let gate =
        |kind: &str, rule: &str| sandbox.run(&format!("gate {}/{kind} {rule}", folder.display()));
    gate("servers", "--max-growth 1")
        .exits(0)
        .says("index size -11.6%");
    gate("sweep", "--max-growth 1")
        .exits(3)
        .says("index size +");
    gate("servers", "--max-memory-growth 50").exits(4);
    let sweep = sandbox.run(&format!("show {}/sweep", folder.display()));
    sweep.exits(0).says("Losses other than in time (2 in all)");
}

#[test]
fn one_of_several_results_in_a_folder_is_shown_by_its_file() {
    let sandbox = Sandbox::new();
    let fixtures = in_project("tests/fixtures/format-1-b365fda");
    sandbox
        .sh(&format!(
            "mkdir both && cp {0}/hunt/* {0}/scale/* both",
            fixtures.display()
        ))
        .exits(0);
    for kind in ["hunt", "scale"] {
        assert_eq!(
            sandbox.run(&format!("show both/{kind}.json --json")).json()["kind"],
            kind
        );
    }
}

#[test]
fn a_newer_format_of_any_kind_is_refused() {
    let sandbox = Sandbox::new();
    for kind in KINDS {
        sandbox
            .sh(&format!(
                "mkdir {kind} && echo '{{\"format\": 3}}' > {kind}/{kind}.json"
            ))
            .exits(0);
        sandbox
            .run(&format!("show {kind}"))
            .exits(2)
            .says("upgrade spgbench");
    }
}

#[test]
fn the_stored_schemas_are_current() {
    for kind in KINDS {
        let file = format!("docs/reference/schemas/{kind}.schema.json");
        let stored = std::fs::read_to_string(in_project(&file)).unwrap();
        assert!(
            Sandbox::new().run(&format!("schema {kind}")).out == stored,
            "run `spgbench schema {kind} > {file}`"
        );
    }
}
