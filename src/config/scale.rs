//! The runs that `scale` makes: one config for each number of rows.

use std::collections::BTreeMap;

use super::run::RunConfig;
use super::workload::WorkloadConfig;
use crate::error::{Result, bad_input};
use crate::record::{Role, Schedule};

const SERVER_ROUNDS: u32 = 3;
pub const ROWS_VARIABLE: &str = "rows";

pub struct ScaleConfig {
    /// Two or more, the smallest first.
    pub sizes: Vec<RunConfig>,
    pub most_rows: usize,
    /// How often the engine goes through the sizes, if the user has said.
    pub passes: Option<u32>,
}

impl ScaleConfig {
    /// `make` gives the command's config, with these psql variables in its workload.
    pub fn new(
        counts: &[usize],
        make: impl Fn(BTreeMap<String, String>) -> Result<RunConfig>,
    ) -> Result<ScaleConfig> {
        let mut counts = counts.to_vec();
        counts.sort_unstable();
        counts.dedup();
        let [fewest_rows, .., most_rows] = counts[..] else {
            return Err(bad_input!(
                "--rows needs two or more different counts, such as 10000,20000,40000"
            ));
        };
        let with_rows =
            |rows: usize| make(BTreeMap::from([(ROWS_VARIABLE.into(), rows.to_string())]));
        let first = with_rows(fewest_rows)?;
        if first.workload.reads_standard_input() {
            return Err(bad_input!(
                "scale reads its rows once for each size, so --data needs a file"
            ));
        }
        let mut sizes = Vec::new();
        for rows in counts {
            let mut config = first.clone();
            match &first.workload {
                workload if workload.uses_variable(ROWS_VARIABLE) => config = with_rows(rows)?,
                WorkloadConfig::Script(_) => config.first_rows = Some(rows),
                workload if workload.has_own_rows() => {
                    return Err(bad_input!(
                        "scale cannot choose the rows of your table; `spgbench forecast` builds on samples of it"
                    ));
                }
                _ => config.overrides.rows = Some(rows),
            }
            sizes.push(one_of_a_series(config, rows == most_rows));
        }
        Ok(ScaleConfig {
            sizes,
            most_rows,
            passes: first.rounds,
        })
    }
}

fn one_of_a_series(mut config: RunConfig, is_largest: bool) -> RunConfig {
    if config.servers().is_empty() {
        config.variants.retain(|variant| {
            variant
                .engine()
                .is_none_or(|engine| engine.role != Role::Control)
        });
        config.rounds = Some(1);
    } else {
        // Starting a cluster is slow, so servers do all of a size's rounds at once.
        config.rounds = Some(config.rounds.unwrap_or(SERVER_ROUNDS));
        // Left to itself, each size could choose another schedule, and with it another clock.
        config.schedule = Some(config.schedule.unwrap_or(Schedule::InTurn));
        config.collect.diagnoses = is_largest;
    }
    config
}
