//! The flags of `bisect`.

use clap::ArgGroup;

use super::config_flags::{DataFlags, RunFlags};
use super::server_flags::{CompilingFlags, GIT, GIT_GROUP, SERVERS, ServerSchedule};
use super::terminal::Terminal;
use super::values;
use crate::config::{BisectConfig, BisectRange, RunConfig, WorkloadInputs};
use crate::error::Result;
use crate::spec::Collect;
use crate::study::{BisectStudy, StudyRequest};

const EXAMPLES: &str = "\
Examples:
  spgbench bisect my.sql --good REL_17_0 --bad master
  spgbench bisect hnsw.sql --good v0.7.0 --bad HEAD --server pg17/bin --threshold 5

After Ctrl-C, the same command goes on where it stopped.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new(GIT_GROUP).arg("good"))]
pub struct BisectArgs {
    /// A commit at which the build was fast
    #[arg(long, value_name = "REF")]
    good: String,
    /// A later commit at which it is slow
    #[arg(long, value_name = "REF")]
    bad: String,
    /// The smallest change of time that matters
    #[arg(long, value_name = "PCT", default_value = "3", value_parser = values::positive_percent)]
    threshold: f64,
    /// How many rows [default: the workload's]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    rows: Option<usize>,
    /// Accepted as in build; bisect takes no profiles
    #[arg(long, hide = true)]
    no_profile: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    data: DataFlags,
    /// The PostgreSQL that an extension is compiled against
    #[arg(long, value_name = "BINDIR", help_heading = SERVERS)]
    server: Option<String>,
    /// A setting for all commits
    #[arg(long, value_name = "NAME=VALUE", help_heading = SERVERS)]
    set: Vec<String>,
    /// How builds share the machine [default: chosen from a warm-up build]
    #[arg(long, help_heading = SERVERS)]
    schedule: Option<ServerSchedule>,
    #[command(flatten)]
    compiling: CompilingFlags,
    /// The most link orders for one comparison [default: --runs, or else 128]
    #[arg(long, value_name = "N", help_heading = GIT, value_parser = values::repetitions())]
    layouts: Option<u32>,
}

impl BisectArgs {
    pub fn request(&self) -> Result<StudyRequest<BisectStudy>> {
        let collect = Collect {
            needs_all_variants: true,
            ..Collect::default()
        };
        let mut inputs = WorkloadInputs::in_encoding(self.run.encoding.charset());
        self.run.add_to(&mut inputs);
        let workload = self.run.workload(&self.data, &inputs)?;
        let run = RunConfig {
            overrides: self.run.overrides(self.rows),
            rounds: self.run.runs,
            layouts: self.layouts,
            schedule: self.schedule.map(Into::into),
            ..RunConfig::new(workload, Vec::new(), collect)
        };
        let range = BisectRange {
            good: &self.good,
            bad: &self.bad,
            server: self.server.as_deref(),
            compiling: (&self.compiling).into(),
            assignments: &self.set,
        };
        let study = BisectStudy::new(BisectConfig::new(run, &range, self.threshold)?)?;
        Ok(self.run.ending.request(study, None))
    }

    pub fn terminal(&self) -> Terminal {
        self.run.terminal()
    }
}
