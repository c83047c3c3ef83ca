//! Finds the builds that a migration will make on the server of `--from`, which is only read.

mod builds;
mod names;
mod planner;

use std::collections::BTreeMap;

use crate::error::{Error, Result, bad_input};
use crate::measure::Remarks;
use crate::measure::forecast::BuildTerms;
use crate::postgres::import::PlannedTable;
use crate::postgres::settings::Setting;
use crate::record::LiveIndex;
use crate::workload::sql::Statement;

pub struct PlannedBuild {
    pub terms: BuildTerms,
    /// With its schema, as SQL.
    pub table: String,
    /// Builds the same index on a copy of the table.
    pub on_sample: Statement,
    /// The migration's own, as far as they bear on a build.
    pub settings: Vec<Setting>,
    /// Earlier statements that change its keys, and so are run on each sample too.
    pub updates: Vec<String>,
    /// Of an earlier `UPDATE` that the samples do not get, which may still remove their duplicates.
    pub other_update_line: Option<usize>,
    pub live_index: Option<LiveIndex>,
}

/// A build that gets no forecast.
#[derive(Clone)]
pub struct LeftOutBuild {
    pub statement: String,
    pub why: Error,
}

#[derive(Default)]
pub struct Migration {
    /// In the order in which they will run.
    pub builds: Vec<PlannedBuild>,
    pub left_out: Vec<LeftOutBuild>,
    /// What the copy of each table needs.
    pub tables: BTreeMap<String, PlannedTable>,
    pub remarks: Remarks,
}

impl PlannedBuild {
    pub fn refuse_reaching_outside(&self) -> Result<()> {
        let mut updates = self.updates.iter().map(|sql| Statement::of_text(sql));
        match updates.find_map(|it| it.reaches_outside_database()) {
            Some(words) => Err(bad_input!(
                "{words} in an UPDATE would reach outside the database that builds the samples"
            )),
            None => Ok(()),
        }
    }
}
