//! The runs that `scale` makes: one spec for each number of rows.

use std::collections::BTreeMap;

use super::run::Spec;
use super::workload::WorkloadSpec;
use crate::error::{Result, bad_input};
use crate::record::{Role, Schedule};

const SERVER_ROUNDS: u32 = 3;
const ROWS_VARIABLE: &str = "rows";

pub struct ScaleSpec {
    /// Two or more, the smallest first.
    pub sizes: Vec<Spec>,
    pub most_rows: usize,
    /// How often the engine goes through the sizes, if the user has said.
    pub passes: Option<u32>,
}

impl ScaleSpec {
    /// `make` gives the command's spec, with these psql variables in its workload.
    pub fn new(
        counts: &[usize],
        make: impl Fn(BTreeMap<String, String>) -> Result<Spec>,
    ) -> Result<ScaleSpec> {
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
            let mut spec = first.clone();
            match &first.workload {
                workload if workload.uses_variable(ROWS_VARIABLE) => spec = with_rows(rows)?,
                WorkloadSpec::Script(_) => spec.first_rows = Some(rows),
                workload if workload.has_own_rows() => {
                    return Err(bad_input!(
                        "scale cannot choose the rows of your table; `spgbench forecast` builds on samples of it"
                    ));
                }
                _ => spec.overrides.rows = Some(rows),
            }
            sizes.push(one_of_a_series(spec, rows == most_rows));
        }
        Ok(ScaleSpec {
            sizes,
            most_rows,
            passes: first.rounds,
        })
    }
}

fn one_of_a_series(mut spec: Spec, is_largest: bool) -> Spec {
    if spec.servers().is_empty() {
        spec.variants.retain(|variant| {
            variant
                .engine()
                .is_none_or(|engine| engine.role != Role::Control)
        });
        spec.rounds = Some(1);
    } else {
        // Starting a cluster is slow, so servers do all of a size's rounds at once.
        spec.rounds = Some(spec.rounds.unwrap_or(SERVER_ROUNDS));
        // Left to itself, each size could choose another schedule, and with it another clock.
        spec.schedule = Some(spec.schedule.unwrap_or(Schedule::InTurn));
        spec.collect.diagnoses = is_largest;
    }
    spec
}
