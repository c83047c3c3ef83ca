//! The flags that every measuring command shares, and the `RunConfig` that they make.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::encoding::EncodingFlag;
use super::server_flags::{SERVER_GROUP, SERVERS, ServerFlags};
use super::terminal::Terminal;
use super::values;
use crate::app::Destination;
use crate::config::toggles::engine_variants;
use crate::config::{
    ROWS_VARIABLE, RunConfig, VariantConfig, WorkloadConfig, WorkloadInputs, only_running_server,
};
use crate::error::{Result, bad_input};
use crate::postgres::connect::Address;
use crate::postgres::settings::Setting;
use crate::spec::Collect;
use crate::study::StudyRequest;
use crate::workload::script::MeasuredBuilds;
use crate::workload::{Order, Overrides, builtin, data};

const ENGINE: &str = "Engine";
const DATA: &str = "Your own rows";

#[derive(clap::Args)]
pub struct ConfigFlags {
    #[command(flatten)]
    pub run: RunFlags,
    /// all, none, A,B (two variants) or A+B (one with both) [default: all; none for scale]
    #[arg(long, value_name = "TOGGLES", help_heading = ENGINE, conflicts_with = SERVER_GROUP)]
    opt: Vec<String>,
    /// Toggles that the baseline already has
    #[arg(long, value_name = "TOGGLES", help_heading = ENGINE, conflicts_with = SERVER_GROUP)]
    base: Option<String>,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    servers: ServerFlags,
    /// Build an index like this one on a copy of its table. Without --from, it is read on --server URL
    #[arg(long, value_name = "NAME", help_heading = SERVERS, requires = SERVER_GROUP)]
    #[arg(conflicts_with_all = ["workload", "data", "index", "setup"])]
    like_index: Option<String>,
    /// Read the table of --like-index or --index on this server, and build on --server. It needs only SELECT
    #[arg(long, value_name = "URL", help_heading = SERVERS, requires = SERVER_GROUP)]
    #[arg(conflicts_with_all = ["workload", "data", "setup"])]
    from: Option<String>,
}

/// The workload, and how long to go on.
#[derive(clap::Args)]
pub struct RunFlags {
    /// A built-in workload, FILE.toml, FILE.sql or shape:WORDS [default: range-series]
    workload: Option<String>,
    /// A psql variable for a script, as psql's -v
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = values::variable)]
    variable: Vec<Setting>,
    /// Which of a script's builds are compared: an index's name, or all [default: the last]
    #[arg(long, value_name = "NAME|all")]
    measure: Option<String>,
    /// The order of the rows in the table
    #[arg(long, ignore_case = true)]
    order: Option<Order>,
    /// Seeds the rows and the engine's random draws [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Whole builds for each variant [default: until the answer is clear]
    #[arg(long, value_name = "N", value_parser = values::repetitions())]
    pub runs: Option<u32>,
    /// Go on without asking: with a run of hours, or a copy of your table
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    pub encoding: EncodingFlag,
    #[command(flatten)]
    pub ending: EndingFlags,
}

/// When to stop, and where the results go.
#[derive(clap::Args)]
pub struct EndingFlags {
    /// Stop after this long, and keep what has finished
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    pub timeout: Option<Duration>,
    /// The folder for the results [default: a new one under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the results that are in that folder
    #[arg(long)]
    overwrite: bool,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct DataFlags {
    /// CSV, TSV, COPY text or one value a line; - is standard input
    #[arg(long, value_name = "FILE", help_heading = DATA)]
    #[arg(requires = "value_type", conflicts_with = "workload")]
    data: Option<PathBuf>,
    /// One column, or two for a range's bounds or a point, or four for a box; by name or number
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',')]
    #[arg(help_heading = DATA, requires = "data")]
    column: Vec<String>,
    /// int4range, int8range, point, box, text, inet or int4
    #[arg(long = "type", value_name = "TYPE", help_heading = DATA, requires = "data")]
    value_type: Option<String>,
    /// The operator class [default: the type's]
    #[arg(long, value_name = "NAME", help_heading = DATA, requires = "data")]
    opclass: Option<String>,
    /// How to read the file [default: detected]
    #[arg(long, value_name = "FORMAT", help_heading = DATA, requires = "data")]
    data_format: Option<data::Format>,
}

impl RunFlags {
    pub fn workload(&self, flags: &DataFlags, inputs: &WorkloadInputs) -> Result<WorkloadConfig> {
        let DataFlags {
            data: Some(path),
            value_type: Some(type_name),
            ..
        } = flags
        else {
            return WorkloadConfig::named(
                self.workload.as_deref().unwrap_or(builtin::DEFAULT),
                inputs,
            );
        };
        let opclass = flags.opclass.as_deref();
        let charset = self.encoding.charset();
        WorkloadConfig::of_data(
            path,
            charset,
            type_name,
            opclass,
            &flags.column,
            flags.data_format,
        )
    }

    /// `-v` and `--measure`.
    pub fn add_to(&self, inputs: &mut WorkloadInputs) {
        inputs.script.measured = MeasuredBuilds::of_flag(self.measure.as_deref());
        let pairs = self.variable.iter().cloned().map(|it| (it.name, it.value));
        inputs.script.initial_variables.extend(pairs);
    }

    pub fn overrides(&self, rows: Option<usize>) -> Overrides {
        Overrides {
            rows,
            order: self.order,
            seed: self.seed,
        }
    }

    pub fn terminal(&self) -> Terminal {
        Terminal::new(self.yes)
    }
}

impl EndingFlags {
    pub fn request<S>(&self, study: S, budget: Option<Duration>) -> StudyRequest<S> {
        StudyRequest {
            study,
            budget,
            timeout: self.timeout,
            destination: self.destination(),
        }
    }

    pub fn destination(&self) -> Destination {
        Destination {
            folder: self.out.clone(),
            overwrite: self.overwrite,
            prints_json: self.json,
        }
    }
}

impl ConfigFlags {
    /// `default_opt` stands in for `--opt`.
    pub fn config(
        &self,
        rows: Option<usize>,
        default_opt: &str,
        collect: Collect,
    ) -> Result<RunConfig> {
        self.config_of(
            self.workload(None, BTreeMap::new())?,
            rows,
            default_opt,
            collect,
        )
    }

    /// The one of that `name`, or else the command's own.
    pub fn workload(
        &self,
        name: Option<&str>,
        variables: BTreeMap<String, String>,
    ) -> Result<WorkloadConfig> {
        let mut inputs = self.servers.workload_inputs(self.run.encoding.charset())?;
        inputs.script.varied_variables = variables;
        self.run.add_to(&mut inputs);
        let workload = self.workload_with(name, &inputs)?;
        let is_script = matches!(workload, WorkloadConfig::Script(_));
        let script = &inputs.script;
        if script.measured == MeasuredBuilds::All && script.default_build.is_some() {
            return Err(bad_input!(
                "--index takes the place of one build, so --measure must name one"
            ));
        }
        let is_for_script =
            script.measured != MeasuredBuilds::Last || !script.initial_variables.is_empty();
        if is_for_script && !is_script {
            return Err(bad_input!("-v and --measure are for a .sql workload"));
        }
        Ok(workload)
    }

    fn workload_with(&self, name: Option<&str>, inputs: &WorkloadInputs) -> Result<WorkloadConfig> {
        match (name, &self.like_index) {
            (Some(name), _) => WorkloadConfig::named(name, inputs),
            (None, like_index) if let Some(from) = &self.from => {
                let from = Address::of_argument("--from", from)?;
                WorkloadConfig::imported(from, like_index.as_deref(), &self.servers.indexes()?)
            }
            (None, Some(index)) => {
                let from = only_running_server(self.servers.arguments())?;
                WorkloadConfig::imported(from, Some(index), &[])
            }
            (None, None) => self.run.workload(&self.data, inputs),
        }
    }

    pub fn config_of(
        &self,
        workload: WorkloadConfig,
        rows: Option<usize>,
        default_opt: &str,
        collect: Collect,
    ) -> Result<RunConfig> {
        let config = if self.servers.are_given() {
            self.servers
                .config(workload, collect, self.run.encoding.charset())?
        } else {
            let opt = if self.opt.is_empty() {
                default_opt.to_string()
            } else {
                self.opt.join(",")
            };
            let variants = engine_variants(&workload, &opt, self.base.as_deref())?;
            let variants = variants.into_iter().map(VariantConfig::Engine).collect();
            RunConfig::new(workload, variants, collect)
        };
        // A script that uses `:rows` has been given the number already.
        let rows = rows.filter(|_| !config.workload.uses_variable(ROWS_VARIABLE));
        Ok(RunConfig {
            overrides: self.run.overrides(rows),
            rounds: self.run.runs,
            ..config
        })
    }
}
