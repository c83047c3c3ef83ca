//! Imports between the crate's folders point one way.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::common::in_project;

/// Any folder but `stats` and `engine` may use these modules too.
const SHARED: [&str; 4] = ["error", "limits", "text", "units"];

/// Each folder with those that it may use, all of which stand below it.
const LAYERS: [(&str, &str); 16] = [
    (
        "cli",
        "study app gate measure config spec postgres workload record os",
    ),
    (
        "study",
        "app bench report gate measure config spec postgres workload record profile os stats",
    ),
    (
        "app",
        "bench report gate measure config postgres workload record profile os engine stats",
    ),
    (
        "bench",
        "measure config spec postgres workload record profile os engine stats",
    ),
    ("report", "record profile stats"),
    ("gate", "record profile stats"),
    ("measure", "spec record profile os stats"),
    ("config", "spec postgres workload record engine"),
    ("spec", "record"),
    ("postgres", "workload record os engine"),
    ("workload", "os engine"),
    ("record", "profile os stats"),
    ("profile", "os"),
    ("os", ""),
    ("engine", ""),
    ("stats", ""),
];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

#[test]
fn each_folder_uses_only_those_below_it() {
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for (at, (folder, allowed)) in LAYERS.into_iter().enumerate() {
        let mut allowed: Vec<&str> = allowed.split_whitespace().collect();
        assert!(
            allowed
                .iter()
                .all(|name| LAYERS[at + 1..].iter().any(|layer| layer.0 == *name))
        );
        allowed.push(folder);
        if !["stats", "engine"].contains(&folder) {
            allowed.extend(SHARED);
        }
        for file in rust_files(&in_project("src").join(folder)) {
            let code = std::fs::read_to_string(&file).unwrap();
            for found in import.captures_iter(&code) {
                for used in found[1].trim_matches(['{', '}']).split(',') {
                    let used = used.trim().split("::").next().unwrap();
                    assert!(allowed.contains(&used), "{} uses {used}", file.display());
                }
            }
        }
    }
}

#[test]
fn every_folder_has_its_place() {
    for entry in std::fs::read_dir(in_project("src")).unwrap() {
        let path = entry.unwrap().path();
        let has_place = LAYERS.iter().any(|(folder, _)| path.ends_with(folder));
        let is_shared = SHARED.iter().any(|module| path.ends_with(module));
        assert!(
            has_place || is_shared || path.is_file(),
            "{}",
            path.display()
        );
    }
}
