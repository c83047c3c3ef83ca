//! The flags of the commands that measure: `build`, `sweep` and `scale`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::config_flags::ConfigFlags;
use super::terminal::Terminal;
use super::values;
use crate::app::build::BuildRequest;
use crate::config::{ROWS_VARIABLE, RunConfig, ScaleConfig, Shard, SweepConfig, WorkloadConfig};
use crate::error::{Result, bad_input};
use crate::spec::{Collect, Goal};
use crate::study::{ScaleStudy, StudyRequest, SweepStudy};

pub const BUILD_EXAMPLES: &str = "\
Examples:
  spgbench build --opt=all
  spgbench build points-kd --opt=procinfo,labels,procinfo+labels --rows 1M
  spgbench build --data trips.csv --column lon,lat --type point
  spgbench build my.sql --git master --git my-branch
  spgbench build hnsw.sql --git v0.8.0 --git . --server pg15/bin
  spgbench build my.sql --server before=old/bin --server after=new/bin
  spgbench build my.sql --server pg/bin --index 'CREATE INDEX ON t (k)' \\
      --index 'CREATE INDEX ON t USING brin (k)' --writes inserts.sql
  spgbench build --like-index orders_pkey --from postgresql://db/shop --server pg/bin \\
      --set maintenance_work_mem=64MB --set maintenance_work_mem=1GB";

#[derive(clap::Args)]
pub struct BuildArgs {
    /// How many rows [default: the workload's]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    rows: Option<usize>,
    /// The most time to take, apart from compiling. It ends sooner once the answer is clear
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    #[arg(conflicts_with_all = ["runs", "layouts"])]
    budget: Option<Duration>,
    /// Go on until each interval reaches only this far to each side [default: until each verdict is
    /// settled, within 2 points or a quarter of the change]
    #[arg(long, value_name = "PCT", value_parser = values::positive_percent)]
    #[arg(conflicts_with_all = ["runs", "layouts"])]
    precision: Option<f64>,
    /// Time only: no profiles or flamegraphs
    #[arg(long)]
    no_profile: bool,
    /// How many samples each profile gets [default: 1000]
    #[arg(long, value_name = "N", value_parser = values::samples, conflicts_with = "no_profile")]
    samples: Option<u64>,
    /// Also count each whole build's instructions exactly, under Valgrind
    #[arg(long)]
    count_instructions: bool,
    /// Keep each variant's index file, as VARIANT.idx
    #[arg(long)]
    keep_index: bool,
    #[command(flatten)]
    flags: ConfigFlags,
}

impl BuildArgs {
    fn collect(&self) -> Collect {
        Collect {
            intervals: true,
            index_facts: true,
            diagnoses: true,
            profiles: !self.no_profile,
            samples: self.samples,
            instructions: self.count_instructions,
            index_files: self.keep_index,
            ..Collect::default()
        }
    }

    fn config_of(&self, workload: WorkloadConfig) -> Result<RunConfig> {
        let mut config = self
            .flags
            .config_of(workload, self.rows, "all", self.collect())?;
        if let Some(percent) = self.precision {
            if config.variants.len() < 2 {
                return Err(bad_input!(
                    "--precision is that of a comparison, and there is only one variant; use --runs"
                ));
            }
            config.stopping.goal = Goal::Precision(percent / 100.0);
        }
        Ok(config)
    }

    /// A script gets `--rows` as `:rows`.
    fn workload(
        &self,
        name: Option<&str>,
        mut variables: BTreeMap<String, String>,
    ) -> Result<WorkloadConfig> {
        if let Some(rows) = self.rows {
            let variable = variables.entry(ROWS_VARIABLE.into());
            variable.or_insert(rows.to_string());
        }
        self.flags.workload(name, variables)
    }

    pub fn config(&self) -> Result<RunConfig> {
        let mut config = self.config_of(self.workload(None, BTreeMap::new())?)?;
        config.stopping.budget_seconds = self.budget.map(|budget| budget.as_secs_f64());
        Ok(config)
    }

    pub fn request(&self, is_full: bool) -> Result<BuildRequest> {
        Ok(BuildRequest {
            config: self.config()?,
            timeout: self.flags.run.ending.timeout,
            destination: self.flags.run.ending.destination(),
            is_full,
        })
    }

    pub fn terminal(&self) -> Terminal {
        self.flags.run.terminal()
    }
}

const SWEEP_EXAMPLES: &str = "\
Examples:
  spgbench sweep --vary rows=10k,30k --vary order=ordered,shuffled --opt=labels
  spgbench sweep my.sql --git master --git my-branch --vary maintenance_work_mem=4MB,1GB
  spgbench sweep shape:type=text --server old/bin --server new/bin --vary distinct=10,10k --shard 1/2

After Ctrl-C, the same command goes on where it stopped.";

#[derive(clap::Args)]
#[command(after_help = SWEEP_EXAMPLES)]
pub struct SweepArgs {
    /// rows, order, seed, workload, a psql variable, a part of a shape, or a setting. Repeat it
    /// for a grid
    #[arg(long, value_name = "NAME=A,B,...", required = true)]
    vary: Vec<String>,
    /// Measure only the Ith of N parts of the cells
    #[arg(long, value_name = "I/N", value_parser = Shard::parse)]
    shard: Option<Shard>,
    #[command(flatten)]
    build: BuildArgs,
}

impl SweepArgs {
    pub fn request(&self) -> Result<StudyRequest<SweepStudy>> {
        let BuildArgs { budget, flags, .. } = &self.build;
        let config = SweepConfig::new(
            &self.vary,
            |name, variables| self.build.workload(name, variables),
            |workload| self.build.config_of(workload),
        )?;
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        Ok(flags
            .run
            .ending
            .request(SweepStudy { config, shard }, *budget))
    }

    pub fn terminal(&self) -> Terminal {
        self.build.terminal()
    }
}

const SCALE_EXAMPLES: &str = "\
Examples:
  spgbench scale --rows 10000,20000,40000
  spgbench scale --rows 10k,20k,40k --opt=bulk --forecast 5M
  spgbench scale my.sql --rows 100k,200k,400k --server pg/bin

A .sql workload gets each count as :rows. If it has no such variable, its table is cut to its first rows.";

#[derive(clap::Args)]
#[command(after_help = SCALE_EXAMPLES)]
// They are taken only to be refused with a pointer to `forecast`.
#[command(mut_arg("like_index", |arg| arg.hide(true)), mut_arg("from", |arg| arg.hide(true)))]
pub struct ScaleArgs {
    /// Two or more row counts
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', required = true)]
    #[arg(value_parser = values::rows)]
    rows: Vec<usize>,
    /// The row count to forecast for [default: 100 times the largest]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    forecast: Option<usize>,
    /// Accepted as in build; scale takes no profiles
    #[arg(long, hide = true)]
    no_profile: bool,
    #[command(flatten)]
    flags: ConfigFlags,
}

impl ScaleArgs {
    pub fn request(&self) -> Result<StudyRequest<ScaleStudy>> {
        let study = ScaleStudy {
            config: ScaleConfig::new(&self.rows, |variables| {
                let workload = self.flags.workload(None, variables)?;
                self.flags
                    .config_of(workload, None, "none", Collect::default())
            })?,
            forecast_rows: self.forecast,
        };
        Ok(self.flags.run.ending.request(study, None))
    }

    pub fn terminal(&self) -> Terminal {
        self.flags.run.terminal()
    }
}

#[derive(clap::Args)]
pub struct OnceArgs {
    #[arg(long, value_parser = values::rows)]
    rows: Option<usize>,
    #[command(flatten)]
    flags: ConfigFlags,
}

impl OnceArgs {
    pub fn config(&self) -> Result<RunConfig> {
        self.flags.config(self.rows, "none", Collect::default())
    }
}
