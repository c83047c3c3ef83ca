//! The flags of `forecast`.

use std::time::Duration;

use super::config_flags::EndingFlags;
use super::encoding::EncodingFlag;
use super::terminal::Terminal;
use super::values;
use crate::app::forecast::ForecastRequest;
use crate::config::ForecastConfig;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  spgbench forecast 'CREATE INDEX ON orders (placed)' --from postgresql://db/shop
  spgbench forecast migration.sql --from postgresql://db/shop
  spgbench forecast 'REINDEX DATABASE' --collated-only --jobs 4 --from postgresql://db/shop
  spgbench forecast --like-index items_embedding_idx --from postgresql://standby/shop \\
      --server pg17/bin --set maintenance_work_mem=8GB

The server of --from is only read. The time is for the machine that builds the samples.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ForecastArgs {
    /// Statements, or a file of them: CREATE INDEX, constraints, REINDEX, and what comes before them
    #[arg(value_name = "SQL|FILE.sql", required_unless_present = "like_index")]
    sql: Option<String>,
    /// Forecast a rebuild of this index
    #[arg(long, value_name = "NAME", conflicts_with = "sql")]
    like_index: Option<String>,
    /// The server that has the table. It needs only SELECT, and may be a standby or a pooler
    #[arg(long, value_name = "URL")]
    from: String,
    /// Where to build the samples [default: a temporary cluster of a PostgreSQL on this machine]
    #[arg(long, value_name = "BINDIR|URL")]
    server: Option<String>,
    /// A setting for the build [default: the memory and workers of --from]
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Plan for this many builds at once, the longest first
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = values::repetitions())]
    jobs: u32,
    /// Of a REINDEX, keep only the indexes that an upgrade of the C library affects
    #[arg(long, conflicts_with = "like_index")]
    collated_only: bool,
    /// The most time to spend on samples [default: a seventh of the forecast, and at most 300]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    budget: Option<Duration>,
    /// Copy rows to a running --server without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    ending: EndingFlags,
}

impl ForecastArgs {
    pub fn request(&self) -> Result<ForecastRequest> {
        let mut config = ForecastConfig::new(
            &self.from,
            self.sql.as_deref(),
            self.like_index.as_deref(),
            &self.set,
            self.encoding.charset(),
        )?;
        config.is_collated_only = self.collated_only;
        Ok(ForecastRequest {
            config,
            jobs: self.jobs as usize,
            server: self.server.clone(),
            budget: self.budget,
            timeout: self.ending.timeout,
            destination: self.ending.destination(),
        })
    }

    pub fn terminal(&self) -> Terminal {
        Terminal::new(self.yes)
    }
}
