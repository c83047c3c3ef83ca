//! The steps that a study has finished. A study is a function of its steps' results, so replaying
//! them leads to where it was stopped.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::app::Destination;
use crate::app::results_folder::shown_path;
use crate::error::{Result, bad_input};
use crate::record::Kind;
use crate::record::folder::{DEFAULT_PARENT, read_json};

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// Equal for two commands that measure the same thing.
    key: String,
    /// Whether the folder's record is another study's, which stays until this one has ended.
    pub holds_earlier: bool,
    pub is_finished: bool,
    /// The start of the first try.
    pub started: Option<String>,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    name: String,
    seconds: f64,
    result: Value,
    /// Whether this process has replayed or added the step. Each is replayed once.
    #[serde(skip)]
    is_used: bool,
}

pub struct Replayed<T> {
    pub result: T,
    pub seconds: f64,
}

impl Journal {
    pub fn new(key: String, started: Option<String>, holds_earlier: bool) -> Journal {
        Journal {
            key,
            started,
            holds_earlier,
            is_finished: false,
            steps: Vec::new(),
        }
    }

    /// The folder in which the same command has worked before, with its journal. Without `--out`,
    /// only an unfinished one counts.
    pub fn find(
        kind: Kind,
        key: &str,
        destination: &Destination,
    ) -> Result<Option<(PathBuf, Journal)>> {
        let read = |folder: &Path| read_json::<Journal>(&folder.join(kind.journal_file())).ok();
        if destination.overwrite {
            return Ok(None);
        }
        let Some(folder) = &destination.folder else {
            let entries = std::fs::read_dir(DEFAULT_PARENT)
                .into_iter()
                .flatten()
                .flatten();
            let mut journals =
                entries.filter_map(|entry| Some((entry.path(), read(&entry.path())?)));
            return Ok(journals.find(|(_, journal)| journal.key == key && !journal.is_finished));
        };
        match read(folder) {
            Some(journal) if journal.key == key => Ok(Some((folder.clone(), journal))),
            Some(journal) if !journal.is_finished => Err(bad_input!(
                "{} holds an unfinished {} with other options, binaries or rows; pass --overwrite to \
                 start anew, or choose another --out",
                folder.display(),
                kind.name()
            )),
            _ => Ok(None),
        }
    }

    pub fn resuming_note(&self, kind: Kind, folder: &Path) -> String {
        let (name, folder) = (kind.name(), shown_path(folder));
        if !self.is_finished {
            return format!("going on with the {name} in {folder}");
        }
        let time = self.started.as_deref().unwrap_or_default();
        format!(
            "{folder} holds this {name} already, as measured at {time}; pass --overwrite to \
             measure it again"
        )
    }

    pub fn replay<T: DeserializeOwned>(&mut self, name: &str) -> Option<Replayed<T>> {
        let step = self
            .steps
            .iter_mut()
            .find(|step| !step.is_used && step.name == name)?;
        step.is_used = true;
        Some(Replayed {
            result: T::deserialize(&step.result).ok()?,
            seconds: step.seconds,
        })
    }

    pub fn add(&mut self, name: &str, seconds: f64, result: Value) {
        self.is_finished = false;
        self.steps.push(Step {
            name: name.into(),
            seconds,
            result,
            is_used: true,
        });
    }
}
