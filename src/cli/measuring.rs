//! The flags of the commands that measure: `build` and `scale`.

use super::spec_flags::SpecFlags;
use super::terminal::Terminal;
use super::values;
use crate::app::build::BuildRequest;
use crate::app::scale::ScaleRequest;
use crate::error::Result;
use crate::spec::{Collect, Spec};

const BUILD_EXAMPLES: &str = "\
Examples:
  spgbench build --opt=all
  spgbench build points-kd --opt=procinfo,labels,procinfo+labels --rows 1M
  spgbench build --data trips.csv --column lon,lat --type point
  spgbench build my.sql --git master --git my-branch
  spgbench build hnsw.sql --git v0.8.0 --git . --server pg15/bin
  spgbench build my.sql --server before=old/bin --server after=new/bin
  spgbench build --like-index orders_pkey --server postgresql://db/shop \\
      --set maintenance_work_mem=64MB --set maintenance_work_mem=1GB";

#[derive(clap::Args)]
#[command(after_help = BUILD_EXAMPLES)]
pub struct BuildArgs {
    /// How many rows [default: the workload's]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    rows: Option<usize>,
    /// Time only: no profiles or flamegraphs
    #[arg(long)]
    no_profile: bool,
    /// Also count each build's instructions exactly, under Valgrind
    #[arg(long)]
    count_instructions: bool,
    /// Keep each variant's index file, as VARIANT.idx
    #[arg(long)]
    keep_index: bool,
    #[command(flatten)]
    flags: SpecFlags,
}

impl BuildArgs {
    pub fn request(&self) -> Result<BuildRequest> {
        let collect = Collect {
            intervals: true,
            index_facts: true,
            profiles: !self.no_profile,
            instructions: self.count_instructions,
            index_files: self.keep_index,
            needs_all_variants: false,
        };
        Ok(BuildRequest {
            spec: self.flags.spec(self.rows, "all", collect)?,
            timeout: self.flags.run.timeout,
            destination: self.flags.run.destination(),
        })
    }

    pub fn terminal(&self) -> Terminal {
        self.flags.run.terminal()
    }
}

const SCALE_EXAMPLES: &str = "\
Examples:
  spgbench scale --rows 10000,20000,40000
  spgbench scale --rows 10k,20k,40k --opt=bulk --forecast 5M";

#[derive(clap::Args)]
#[command(after_help = SCALE_EXAMPLES)]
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
    flags: SpecFlags,
}

impl ScaleArgs {
    pub fn request(&self) -> Result<ScaleRequest> {
        Ok(ScaleRequest {
            spec: self.flags.spec(None, "none", Collect::default())?,
            sizes: self.rows.clone(),
            forecast_rows: self.forecast,
            timeout: self.flags.run.timeout,
            destination: self.flags.run.destination(),
        })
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
    flags: SpecFlags,
}

impl OnceArgs {
    pub fn spec(&self) -> Result<Spec> {
        self.flags.spec(self.rows, "none", Collect::default())
    }
}
