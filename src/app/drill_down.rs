//! `--callers`, `--lines` and `--asm`: one function, in one profile or in two.

use serde::Serialize;

use super::reply::Reply;
use super::show::ShowFormat;
use crate::error::{Result, bad_input};
use crate::record::DetailedProfile;
use crate::report::sections::Section;
use crate::report::{callers, lines, machine_code};

#[derive(Clone, Copy)]
pub enum Detail {
    Callers,
    Lines,
    MachineCode,
}

pub struct DrillDown {
    pub symbol: String,
    pub detail: Detail,
}

/// How the answer is printed.
#[derive(Clone, Copy)]
pub struct Printing {
    /// `None` for JSON.
    pub format: Option<ShowFormat>,
    /// How many rows a table lists.
    pub top: usize,
}

impl DrillDown {
    pub fn reply(&self, sides: &[DetailedProfile], printing: Printing) -> Result<Reply> {
        let (symbol, top) = (self.symbol.as_str(), printing.top);
        match self.detail {
            Detail::Callers => {
                let profiles = sides.iter().map(|side| side.profile).collect();
                let found = callers::neighbours(profiles, symbol)?;
                printing.reply(&found, found.describe(top))
            }
            Detail::Lines => {
                let found = lines::lines_of(sides, symbol)?;
                printing.reply(&found, found.describe(top))
            }
            Detail::MachineCode => {
                let found = machine_code::assembly(sides, symbol)?;
                printing.reply(&found, found.describe(top))
            }
        }
    }
}

impl Printing {
    fn reply(self, json: &impl Serialize, sections: Vec<Section>) -> Result<Reply> {
        let Some(format) = self.format else {
            return Reply::json(json);
        };
        format.text_of(&sections).map(Reply::success).ok_or_else(|| {
            bad_input!(
                "one function can be shown as terminal, markdown, mail or --json; in report.html, \
                 click on it"
            )
        })
    }
}
