//! What a command has to say, and how it ends.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::record::folder::to_json;
use crate::record::judgement::Status;

pub struct Reply {
    /// For standard output. It is printed whatever the ending.
    pub output: Vec<u8>,
    pub ending: Ending,
}

pub enum Ending {
    Success,
    /// A success, with notes that the text's format has no place for.
    Noted(Vec<String>),
    /// The text tells of a fault in what was examined.
    ProblemFound,
    Regression,
    /// A gate could not decide a rule.
    Inconclusive,
    /// The work went wrong, and the text shows what had finished.
    Failed(Error),
}

impl Ending {
    /// `is_strict` says that an undecided rule gives an exit code other than 0.
    pub fn of_gate(status: Status, is_strict: bool) -> Ending {
        match status {
            Status::Fail => Ending::Regression,
            Status::Inconclusive if is_strict => Ending::Inconclusive,
            _ => Ending::Success,
        }
    }
}

impl Reply {
    pub fn success(text: String) -> Reply {
        Reply {
            output: text.into(),
            ending: Ending::Success,
        }
    }

    /// An ending that tells of trouble already stays.
    pub fn fail(&mut self, error: Error) {
        if matches!(self.ending, Ending::Success) {
            self.ending = Ending::Failed(error);
        }
    }

    pub fn json(value: &impl Serialize) -> Result<Reply> {
        to_json(value).map(Reply::success)
    }
}
