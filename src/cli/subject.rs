//! The arguments that `build` and `scale` share: what is built, and by which variants.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;

use super::values;
use crate::engine::opclass::QUAD_POINT_OPS;
use crate::engine::toggle::Toggle;
use crate::error::{Result, bad_input};
use crate::measure::engine::variants::EngineVariant;
use crate::measure::servers::ServerOptions;
use crate::measure::servers::variants::ServerVariant;
use crate::measure::{Options, engine, servers};
use crate::postgres::queries::QuerySet;
use crate::record::folder::Output;
use crate::record::{Run, Schedule};
use crate::workload::script::Script;
use crate::workload::{
    Experiment, Order, Overrides, Recipe, Source, Workload, builtin, data, value_type_named,
};
use crate::{limits, text};

const ENGINE: &str = "Engine";
const DATA: &str = "Your own rows";
const SERVERS: &str = "Real servers";

#[derive(Clone, Copy, ValueEnum)]
enum ServerSchedule {
    /// Both builds at once on one core, compared by CPU time
    Paired,
    /// One build after another, compared by wall time
    InTurn,
}

#[derive(clap::Args)]
pub struct Args {
    /// A built-in workload, FILE.toml or FILE.sql [default: range-series]
    #[arg(conflicts_with_all = ["data", "like_index"])]
    workload: Option<String>,
    /// The order of the rows in the table
    #[arg(long, ignore_case = true)]
    order: Option<Order>,
    /// Seeds the rows and the engine's random draws [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Whole builds for each variant [default: chosen from a trial build]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::RUNS)))]
    pub runs: Option<u32>,
    /// Stop after this long, and keep the rounds that finished
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    pub timeout: Option<Duration>,
    /// Go on without asking: with a run of hours, or a copy of your table
    #[arg(long, short)]
    pub yes: bool,
    /// The folder for the results [default: a new one under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the results that are in that folder
    #[arg(long)]
    overwrite: bool,
    /// Print JSON alone
    #[arg(long)]
    pub json: bool,

    /// all, none, A,B (two variants) or A+B (one with both) [default: all; none for scale]
    #[arg(long, value_name = "TOGGLES", help_heading = ENGINE, conflicts_with = "server")]
    opt: Vec<String>,
    /// Toggles that the baseline already has
    #[arg(long, value_name = "TOGGLES", help_heading = ENGINE, conflicts_with = "server")]
    base: Option<String>,

    /// CSV, TSV, COPY text or one value a line; - is standard input
    #[arg(long, value_name = "FILE", help_heading = DATA, requires = "value_type", conflicts_with = "like_index")]
    data: Option<PathBuf>,
    /// One column, or two for a range's bounds or a point, or four for a box; by name or number
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', help_heading = DATA, requires = "data")]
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

    /// A folder of binaries, or a running server. Repeat it; the first is the baseline
    #[arg(long, value_name = "[LABEL=]BINDIR|URL", help_heading = SERVERS)]
    server: Vec<String>,
    /// A setting for all variants or for one. Two labels or two values make two variants
    #[arg(long, value_name = "[LABEL:]NAME=VALUE", help_heading = SERVERS, requires = "server")]
    set: Vec<String>,
    /// How builds share the machine [default: chosen from a trial build]
    #[arg(long, help_heading = SERVERS, requires = "server")]
    schedule: Option<ServerSchedule>,
    /// Copy this index's definition and rows into a scratch schema, and build there
    #[arg(long, value_name = "NAME", help_heading = SERVERS, requires = "server")]
    like_index: Option<String>,
    /// Queries to run through each index and check against a sequential scan
    #[arg(long, value_name = "FILE.sql", help_heading = SERVERS, requires = "server")]
    queries: Option<PathBuf>,
}

enum Input {
    Recipe(Recipe),
    Data {
        path: PathBuf,
        request: data::Selection,
        experiment: Experiment,
    },
    Script(Script),
    LikeIndex(String),
}

pub enum Variants {
    Engine(Vec<EngineVariant>),
    Servers(Vec<ServerVariant>, ServerOptions),
}

/// The arguments, checked as far as is possible without making rows.
pub struct Subject {
    input: Input,
    overrides: Overrides,
    pub variants: Variants,
}

impl Args {
    pub fn check(&self, default_opt: &str) -> Result<Subject> {
        let input = self.input()?;
        let engine = |experiment: &Experiment, probes: &[Toggle]| {
            let opt = if self.opt.is_empty() {
                default_opt.to_string()
            } else {
                self.opt.join(",")
            };
            engine::variants::choose(&opt, self.base.as_deref(), experiment, probes)
                .map(Variants::Engine)
        };
        let variants = match &input {
            _ if !self.server.is_empty() => Variants::Servers(
                servers::variants::choose(&self.server, &self.set)?,
                self.server_options()?,
            ),
            Input::Recipe(recipe) => engine(&recipe.experiment, &recipe.probes)?,
            Input::Data { experiment, .. } => engine(experiment, &[])?,
            Input::Script(_) | Input::LikeIndex(_) => {
                return Err(bad_input!(
                    "the engine cannot run SQL; give a server with --server BINDIR or --server URL"
                ));
            }
        };
        Ok(Subject {
            input,
            overrides: Overrides {
                rows: None,
                order: self.order,
                seed: self.seed,
            },
            variants,
        })
    }

    fn input(&self) -> Result<Input> {
        if let Some(name) = &self.like_index {
            return Ok(Input::LikeIndex(name.clone()));
        }
        if let (Some(path), Some(value_type)) = (&self.data, &self.value_type) {
            let value_type = value_type_named(value_type)?;
            let experiment = Experiment::for_type(value_type, self.opclass.as_deref())?;
            let refuses_nan = matches!(experiment, Experiment::Spgist(index) if index.class.name == QUAD_POINT_OPS.name);
            let request = data::Selection {
                columns: self.column.clone(),
                value_type,
                format: self.data_format,
                refuses_nan,
            };
            return Ok(Input::Data {
                path: path.clone(),
                request,
                experiment,
            });
        }
        Ok(
            match Source::open(self.workload.as_deref().unwrap_or(builtin::DEFAULT))? {
                Source::Recipe(recipe) => Input::Recipe(recipe),
                Source::Script(script) => Input::Script(script),
            },
        )
    }

    fn server_options(&self) -> Result<ServerOptions> {
        let schedule = self.schedule.map(|schedule| match schedule {
            ServerSchedule::Paired => Schedule::Paired,
            ServerSchedule::InTurn => Schedule::InTurn,
        });
        let queries = self
            .queries
            .as_ref()
            .map(|path| QuerySet::parse(&text::read(path, limits::SQL_BYTES)?))
            .transpose()?;
        Ok(ServerOptions { schedule, queries })
    }

    /// `files` are those that may be written.
    pub fn output(&self, subject: &Subject, files: &[String]) -> Result<Output> {
        let name = match &subject.input {
            Input::Recipe(Recipe { name, .. })
            | Input::Script(Script { name, .. })
            | Input::LikeIndex(name) => name,
            Input::Data { .. } => "data",
        };
        self.out.as_ref().map_or_else(
            || Output::fresh(name),
            |path| Output::claim(path, files, self.overwrite),
        )
    }
}

impl Subject {
    pub fn variant_names(&self) -> Vec<&str> {
        match &self.variants {
            Variants::Engine(variants) => variants
                .iter()
                .map(|variant| variant.name.as_str())
                .collect(),
            Variants::Servers(variants, _) => variants
                .iter()
                .map(|variant| variant.name.as_str())
                .collect(),
        }
    }

    pub fn reads_standard_input(&self) -> bool {
        matches!(&self.input, Input::Data { path, .. } if path.as_os_str() == "-")
    }

    pub fn load(&self, rows: Option<usize>) -> Result<Workload> {
        let overrides = Overrides {
            rows,
            ..self.overrides
        };
        match &self.input {
            Input::Recipe(recipe) => recipe.table(overrides).map(Workload::Table),
            Input::Data {
                path,
                request,
                experiment,
            } => data::table(path, request, experiment.clone(), overrides).map(Workload::Table),
            _ if rows.is_some() || overrides.order.is_some() || overrides.seed.is_some() => {
                Err(bad_input!(
                    "--rows, --order and --seed cannot change the rows of a .sql workload or of --like-index"
                ))
            }
            Input::Script(script) => Ok(Workload::Script(script.clone())),
            Input::LikeIndex(name) => Ok(Workload::LikeIndex(name.clone())),
        }
    }

    /// As `load`, but a run that cannot finish is refused before its rows are made.
    pub fn load_for(&self, rows: Option<usize>, options: Options) -> Result<Workload> {
        const SAMPLE_ROWS: usize = 200_000;
        if let (Input::Recipe(recipe), Variants::Engine(variants)) = (&self.input, &self.variants)
            && let total @ 5_000_000.. = rows.unwrap_or(recipe.rows)
        {
            engine::check_size(
                &recipe.table(Overrides {
                    rows: Some(SAMPLE_ROWS),
                    ..self.overrides
                })?,
                total,
                variants,
                options,
            )?;
        }
        self.load(rows)
    }

    pub fn measure(&self, workload: &Workload, options: Options) -> Result<Run> {
        match (&self.variants, workload) {
            (Variants::Servers(variants, server_options), _) => {
                servers::measure(workload, variants, server_options, options)
            }
            (Variants::Engine(variants), Workload::Table(table)) => {
                engine::measure(table, variants, options)
            }
            (Variants::Engine(_), _) => unreachable!("`check` gives the engine only rows"),
        }
    }
}
