//! The flags of `hunt`.

use std::time::Duration;

use super::config_flags::EndingFlags;
use super::encoding::EncodingFlag;
use super::server_flags::ServerFlags;
use super::values;
use crate::config::shape::{KeyType, TableShape};
use crate::config::{HuntConfig, WorkloadConfig};
use crate::error::Result;
use crate::spec::Collect;
use crate::study::{HuntStudy, StudyRequest};
use crate::workload::Overrides;

const EXAMPLES: &str = "\
Examples:
  spgbench hunt --type point --index 'CREATE INDEX ON t USING gist (k)' --server 13/bin --server 14/bin
  spgbench hunt --type text --index 'CREATE INDEX ON t USING gin (k gin_trgm_ops)' \\
      --setup setup.sql --git master --git my-branch

The index is on column k of table t, which hunt makes.
After Ctrl-C, the same command goes on where it stopped.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct HuntArgs {
    /// integer, bigint, text, uuid, timestamp, timestamptz, int4range, int8range, tsrange,
    /// tstzrange, point, box, inet, integer[], text[], jsonb, tsvector, vector or vector(N)
    #[arg(long = "type", value_name = "TYPE", requires = "index")]
    key_type: String,
    /// How long to search, once everything is compiled
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = values::seconds)]
    budget: Duration,
    /// How many rows each table has [default: as many as build in a tenth of a second]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    rows: Option<usize>,
    /// Seeds the rows and the choice of shapes [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Whole builds for each variant, when a loss is confirmed [default: until it is clear]
    #[arg(long, value_name = "N", value_parser = values::repetitions())]
    runs: Option<u32>,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    ending: EndingFlags,
    #[command(flatten)]
    servers: ServerFlags,
}

impl HuntArgs {
    pub fn request(&self) -> Result<StudyRequest<HuntStudy>> {
        let shape = TableShape::plain(KeyType::named(&self.key_type)?).overridden(Overrides {
            rows: self.rows,
            order: None,
            seed: self.seed,
        });
        let charset = self.encoding.charset();
        let plain = self.servers.workload_inputs(charset)?.shaped(shape);
        let collect = Collect {
            intervals: true,
            index_facts: true,
            ..Collect::default()
        };
        let mut run =
            self.servers
                .config(WorkloadConfig::Shape(plain.clone()), collect, charset)?;
        run.rounds = self.runs;
        let study = HuntStudy {
            config: HuntConfig::new(run, plain, self.rows.is_some())?,
            budget: self.budget,
        };
        Ok(self.ending.request(study, Some(self.budget)))
    }
}
