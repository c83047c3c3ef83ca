//! The flags of `check`.

use std::path::{Path, PathBuf};

use super::benchmark_keys::Arguments;
use super::config_flags::EndingFlags;
use super::encoding::EncodingFlag;
use super::rule_flags::StrictFlags;
use crate::config::{Shard, SuiteFile};
use crate::error::{Result, bad_input};
use crate::postgres::compile::{Repository, choose_base};
use crate::record::check::Base;
use crate::study::{BenchmarkConfig, CheckStudy, StudyRequest};

const DEFAULT_FILE: &str = "spgbench.toml";

const EXAMPLES: &str = "\
Examples:
  spgbench check
  spgbench check --base v0.8.0 --server /usr/lib/postgresql/17/bin --shard 1/2

A benchmark takes build's options and gate's rules, by their flags' names:
  server = \"/usr/lib/postgresql/16/bin\"
  [[benchmark]]
  name = \"hnsw\"
  workload = \"bench/hnsw.sql\"
  max-slowdown = 2

Exit codes: 0 passed, 1 stopped, 2 bad input, 3 a rule failed, 4 a rule is inconclusive.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckArgs {
    /// The commit that the working tree is compared with [default: the merge base with a pull
    /// request's target, or else with the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The benchmarks [default: spgbench.toml, here or in a folder above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The PostgreSQL that an extension is compiled against, in place of the file's
    #[arg(long, value_name = "BINDIR")]
    server: Option<String>,
    /// Check only the Ith of N parts of the benchmarks
    #[arg(long, value_name = "I/N", value_parser = Shard::parse)]
    shard: Option<Shard>,
    #[command(flatten)]
    strict: StrictFlags,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    ending: EndingFlags,
}

impl CheckArgs {
    pub fn request(&self) -> Result<StudyRequest<CheckStudy>> {
        let path = self.config.clone().map_or_else(nearest_file, Ok)?;
        let file = SuiteFile::read(&path, self.encoding.charset())?;
        let mut all = Vec::new();
        for entries in &file.benchmarks {
            let mut arguments = Arguments::of(&file, entries)?;
            arguments.add_flags(self.server.as_deref(), self.encoding.name());
            // Mistakes in the file come first, as they are the same in every checkout.
            arguments.check()?;
            all.push(arguments);
        }
        let base = self.base_of(&all)?;
        let commit = base.as_ref().map(|base| base.commit.as_str());
        let benchmarks: Result<Vec<BenchmarkConfig>> =
            all.iter().map(|it| it.benchmark(commit)).collect();
        let study = CheckStudy::new(benchmarks?, base, self.shard, self.strict.is_strict());
        Ok(self.ending.request(study, None))
    }

    /// `None` if nothing is compiled.
    fn base_of(&self, all: &[Arguments]) -> Result<Option<Base>> {
        let Some(folder) = all.iter().find_map(Arguments::repository) else {
            return match self.base {
                Some(_) => Err(bad_input!(
                    "--base names a commit, and no benchmark compiles one"
                )),
                None => Ok(None),
            };
        };
        choose_base(&Repository::open(&folder)?, self.base.as_deref()).map(Some)
    }
}

/// It looks no further up than the root of the checkout.
fn nearest_file() -> Result<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut relative = PathBuf::new();
    let is_root = |folder: &Path| folder.join(".git").exists();
    let levels = here.ancestors().position(is_root).unwrap_or(0);
    for _ in 0..=levels {
        if relative.join(DEFAULT_FILE).exists() {
            return Ok(relative.join(DEFAULT_FILE));
        }
        relative.push("..");
    }
    Err(bad_input!(
        "there is no {DEFAULT_FILE} here; write one as `spgbench check --help` shows, or name it \
         with --config"
    ))
}
