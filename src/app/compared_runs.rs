//! The runs behind the profiles that `compare` is given, and what they say against comparing them.

use std::path::PathBuf;

use super::shown::NamedRun;
use crate::error::{Context, Result};
use crate::record::{Machine, Record, Run};
use crate::report::functions::Separation;
use crate::report::summary::run_warnings;
use crate::units::plural;

struct StoredRun {
    /// As the user wrote it.
    name: String,
    real_path: PathBuf,
    run: Run,
}

/// Each run once. A profile from another tool has none.
pub struct ComparedRuns(Vec<StoredRun>);

impl ComparedRuns {
    pub fn named_by<'a>(arguments: impl Iterator<Item = &'a String>) -> Result<ComparedRuns> {
        let mut runs: Vec<StoredRun> = Vec::new();
        for NamedRun { folder, .. } in arguments.filter_map(|argument| NamedRun::of(argument)) {
            let real_path = folder.canonicalize().or_unreadable(&folder)?;
            if runs.iter().all(|known| known.real_path != real_path) {
                runs.push(StoredRun {
                    name: folder.display().to_string(),
                    real_path,
                    run: Run::read(&folder)?,
                });
            }
        }
        Ok(ComparedRuns(runs))
    }

    pub fn only_run(&self) -> Option<&Run> {
        match &self.0[..] {
            [only] => Some(&only.run),
            _ => None,
        }
    }

    pub fn separation(&self) -> Separation {
        match &self.0[..] {
            [before, after] if before.run.metadata.machine != after.run.metadata.machine => {
                Separation::Machines
            }
            [_, _] => Separation::Runs,
            _ => Separation::None,
        }
    }

    /// What stands between the runs, and then each run's own warnings.
    pub fn warnings(&self) -> Vec<String> {
        let [before, after] = &self.0[..] else {
            return self
                .0
                .iter()
                .flat_map(|only| run_warnings(&only.run))
                .collect();
        };
        let cause = if self.separation() == Separation::Machines {
            let [first, second] = [before, after].map(|side| {
                let Machine {
                    processor,
                    cores,
                    kernel,
                } = side.run.metadata.machine.as_ref()?;
                Some(format!(
                    "{} ran on {processor} ({}, kernel {kernel})",
                    side.name,
                    plural(*cores, "core")
                ))
            });
            [first, second]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", and ")
        } else {
            format!(
                "{} and {} are separate runs, and a machine's speed can drift by tens of percent \
                 between two",
                before.name, after.name
            )
        };
        let mut warnings = vec![format!(
            "{cause}; for a verdict, build both variants in one run"
        )];
        for side in [before, after] {
            let own = run_warnings(&side.run).into_iter();
            warnings.extend(own.map(|warning| format!("{}: {warning}", side.name)));
        }
        warnings
    }
}
