//! The subfolder in which a study keeps its runs. A study that replaces another takes one with a new
//! number, so that the earlier one stays whole until then.

use std::fs;
use std::path::{Path, PathBuf};

use super::runner::Runner;
use crate::error::Result;
use crate::record::folder::remove_run;

pub struct RunFolders {
    /// What stands before the number.
    pub prefix: &'static str,
}

impl RunFolders {
    /// The name of the subfolder, which is the same in every try.
    pub fn choose(&self, runner: &mut Runner) -> Result<String> {
        let first_free = |runner: &mut Runner| {
            let mut names = (1..u32::MAX).map(|number| format!("{}{number}", self.prefix));
            let is_free = |name: &String| !runner.output.path().join(name).exists();
            Ok(names.find(is_free).expect("some number is free"))
        };
        runner.step("choose the runs' folder", first_free, |_| true)
    }

    /// Removes the subfolders of `folder` that hold none of the `kept` runs.
    pub fn remove_others(&self, folder: &Path, kept: &[&str]) {
        for runs in subfolders(folder) {
            let name = runs.file_name().unwrap_or_default().to_string_lossy();
            let number = name.strip_prefix(self.prefix);
            let is_numbered = number.is_some_and(|number| number.parse::<u32>().is_ok());
            if is_numbered && !kept.iter().any(|run| Path::new(run).starts_with(&*name)) {
                subfolders(&runs).for_each(|run| remove_run(&run));
                // This fails if the user keeps files there.
                let _ = fs::remove_dir(&runs);
            }
        }
    }
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path())
}
