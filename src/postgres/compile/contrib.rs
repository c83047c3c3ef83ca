//! Which folders of `contrib` a workload needs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::files::{files_under, has_extension, moved};

/// The folders, relative to `source`, of the named extensions or libraries and of all that they
/// require. A name that `contrib` lacks is left for the server to complain of.
pub fn folders(source: &Path, names: &[String]) -> BTreeSet<PathBuf> {
    let contrib = source.join("contrib");
    let controls: Vec<PathBuf> = files_under(&contrib)
        .filter(|file| has_extension(file, &["control"]))
        .collect();
    let mut wanted: Vec<String> = names.to_vec();
    let mut seen = BTreeSet::new();
    let mut folders = BTreeSet::new();
    while let Some(name) = wanted.pop() {
        // A library may be named as in `$libdir/auto_explain.so`.
        let Some(stem) = Path::new(&name).file_stem() else {
            continue;
        };
        if !seen.insert(stem.to_owned()) {
            continue;
        }
        if let Some(control) = controls.iter().find(|file| file.file_stem() == Some(stem)) {
            folders.extend(control.parent().map(Path::to_path_buf));
            wanted.extend(required(&fs::read_to_string(control).unwrap_or_default()));
        } else if contrib.join(stem).is_dir() {
            folders.insert(contrib.join(stem));
        }
    }
    let relative = |folder: &PathBuf| moved(folder, source, Path::new(""));
    folders.iter().map(relative).collect()
}

fn required(control: &str) -> Vec<String> {
    let list = control.lines().find_map(|line| {
        let value = line.trim_start().strip_prefix("requires")?;
        value.split('\'').nth(1)
    });
    let names = list.into_iter().flat_map(|list| list.split(','));
    names.map(|name| name.trim().to_string()).collect()
}
