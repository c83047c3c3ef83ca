//! Where a command that measures puts its results, and what it says when it has.

use std::path::{Path, PathBuf};

use super::reply::{Ending, Reply};
use crate::error::{Error, Result};
use crate::record::folder::{Output, to_json};
use crate::report::document::Reported;
use crate::text::printable;

/// `--out`, `--overwrite` and `--json`.
#[derive(Debug, Clone, Default)]
pub struct Destination {
    /// `None` for a new folder under `reports/`.
    pub folder: Option<PathBuf>,
    pub overwrite: bool,
    pub prints_json: bool,
}

/// A result, ready to be printed.
pub struct Printout {
    pub json: String,
    pub text: String,
    /// What the file that the user should open next is called in the last line.
    pub pointer: &'static str,
}

impl Printout {
    pub fn of<R: Reported>(record: &R) -> Result<Printout> {
        let is_plot = R::EXPORTS[0].name.ends_with(".svg");
        Ok(Printout {
            json: to_json(record)?,
            text: record.on_screen(),
            pointer: if is_plot { "Plot" } else { "Report" },
        })
    }
}

/// Writes a record with its exports and whatever is staged. Returns the file to open first.
pub fn save<R: Reported>(record: &mut R, output: Output) -> Result<PathBuf> {
    for export in R::EXPORTS {
        output.write(export.name, (export.render)(record))?;
    }
    Ok(output.commit_record(record)?.join(R::EXPORTS[0].name))
}

impl Destination {
    /// `files` are those that may be written. A new folder is named after `subject`.
    pub fn claim(&self, subject: &str, files: &[String]) -> Result<Output> {
        match &self.folder {
            Some(path) => Output::claim(path, files, self.overwrite),
            None => Output::fresh(subject),
        }
    }

    /// The result is printed even if it could not be `saved`. `trouble` is what cut the work short.
    pub fn reply(
        &self,
        printout: Printout,
        saved: Result<PathBuf>,
        trouble: Option<Error>,
    ) -> Reply {
        let Printout {
            json,
            mut text,
            pointer,
        } = printout;
        if let Ok(file) = &saved {
            text += &format!("\n{pointer}: {}\n", shown_path(file));
        }
        let ending = match (saved, trouble) {
            (Err(error), _) => Ending::Failed(error.then("the result was printed, but not saved")),
            (Ok(file), Some(error)) => {
                let folder = shown_path(file.parent().unwrap_or(&file));
                Ending::Failed(
                    Error::Failure(error.to_string())
                        .then(&format!("what had finished is kept in {folder}")),
                )
            }
            (Ok(_), None) => Ending::Success,
        };
        Reply {
            output: if self.prints_json { json } else { text }.into(),
            ending,
        }
    }
}

pub fn shown_path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}
