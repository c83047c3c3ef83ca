//! The flags that name real servers, or the source to compile them from.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, FromArgMatches};

use super::values;
use crate::config::{
    CompileFlags, IndexChoice, RunConfig, ServerArgument, VariantConfig, WorkloadConfig,
    WorkloadInputs, server_variants,
};
use crate::error::Result;
use crate::record::Schedule;
use crate::spec::Collect;
use crate::text::{Charset, Text};
use crate::workload::client_encoding::SqlFile;
use crate::workload::queries::QuerySet;
use crate::workload::writes::WriteSet;

pub const SERVERS: &str = "Real servers";
pub const GIT: &str = "From git";
/// `--server`, `--git` and `--patch`.
pub const SERVER_GROUP: &str = "any_server";
/// `--git` and `--patch`.
pub const GIT_GROUP: &str = "any_source";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ServerSchedule {
    /// Both builds at once on one core, compared by CPU time
    Paired,
    /// One build after another, compared by wall time
    InTurn,
}

impl From<ServerSchedule> for Schedule {
    fn from(schedule: ServerSchedule) -> Schedule {
        match schedule {
            ServerSchedule::Paired => Schedule::Paired,
            ServerSchedule::InTurn => Schedule::InTurn,
        }
    }
}

#[derive(clap::Args)]
pub struct ServerFlags {
    #[command(flatten)]
    ordered: OrderedServers,
    /// A setting for all variants or for one. Two labels or two values make two variants
    #[arg(long, value_name = "[LABEL:]NAME=VALUE", help_heading = SERVERS, requires = SERVER_GROUP)]
    set: Vec<String>,
    /// How builds share the machine [default: chosen from a warm-up build]
    #[arg(long, help_heading = SERVERS, requires = SERVER_GROUP)]
    schedule: Option<ServerSchedule>,
    /// A CREATE INDEX in place of the workload's. Repeat it to compare definitions
    #[arg(long, value_name = "[LABEL=]SQL", help_heading = SERVERS, requires = SERVER_GROUP)]
    index: Vec<String>,
    /// Queries to time through each index and check against a sequential scan [default: searches for the table's
    /// own values]
    #[arg(long, value_name = "FILE.sql", help_heading = SERVERS, requires = SERVER_GROUP)]
    queries: Option<PathBuf>,
    /// Time no searches, and so check none of the index's answers
    #[arg(long, help_heading = SERVERS, requires = SERVER_GROUP, conflicts_with = "queries")]
    no_queries: bool,
    /// INSERTs, UPDATEs and DELETEs whose cost with each index is measured
    #[arg(long, value_name = "FILE.sql", help_heading = SERVERS, requires = SERVER_GROUP)]
    writes: Option<PathBuf>,
    /// SQL that runs before a script or a shape, such as CREATE EXTENSION
    #[arg(long, value_name = "FILE.sql", help_heading = SERVERS, requires = SERVER_GROUP)]
    setup: Option<PathBuf>,
    #[command(flatten)]
    compiling: CompilingFlags,
    /// How many link orders of each variant to time [default: until the answer is clear]
    #[arg(long, value_name = "N", help_heading = GIT, requires = SERVER_GROUP)]
    #[arg(value_parser = values::repetitions())]
    layouts: Option<u32>,
}

#[derive(clap::Args)]
pub struct CompilingFlags {
    /// PostgreSQL's repository, or an extension's [default: the current folder]
    #[arg(long, value_name = "DIR", help_heading = GIT, requires = GIT_GROUP)]
    repo: Option<PathBuf>,
    /// Further arguments for PostgreSQL's configure or meson
    #[arg(long, value_name = "ARGS", help_heading = GIT, requires = GIT_GROUP)]
    #[arg(allow_hyphen_values = true)]
    configure: Option<String>,
    /// A shell command that compiles and installs an extension, in place of make
    #[arg(long, value_name = "COMMAND", help_heading = GIT, requires = GIT_GROUP)]
    make: Option<String>,
}

impl From<&CompilingFlags> for CompileFlags {
    fn from(flags: &CompilingFlags) -> CompileFlags {
        CompileFlags {
            repository: flags.repo.clone(),
            configure: flags.configure.clone(),
            make: flags.make.clone(),
        }
    }
}

impl ServerFlags {
    pub fn are_given(&self) -> bool {
        !self.ordered.0.is_empty()
    }

    pub fn arguments(&self) -> &[ServerArgument] {
        &self.ordered.0
    }

    pub fn indexes(&self) -> Result<Vec<IndexChoice>> {
        IndexChoice::parse_all(&self.index)
    }

    pub fn workload_inputs(&self, charset: Charset) -> Result<WorkloadInputs> {
        let first_index = self.indexes()?.into_iter().next();
        let mut inputs = WorkloadInputs::in_encoding(charset);
        inputs.script.default_build = first_index.map(|choice| choice.statement);
        let servers = self
            .ordered
            .0
            .iter()
            .filter_map(ServerArgument::installation);
        inputs.script.program_folders = servers.map(|server| server.bindir).collect();
        if let Some(path) = &self.setup {
            inputs.script.setup = Some(read_sql(path, charset)?);
        }
        Ok(inputs)
    }

    pub fn config(
        &self,
        workload: WorkloadConfig,
        collect: Collect,
        charset: Charset,
    ) -> Result<RunConfig> {
        let variants = server_variants(
            &self.ordered.0,
            &self.indexes()?,
            &self.set,
            &(&self.compiling).into(),
            &workload,
        )?;
        let variants = variants.into_iter().map(VariantConfig::Server).collect();
        let mut config = RunConfig {
            layouts: self.layouts,
            schedule: self.schedule.map(Into::into),
            ..RunConfig::new(workload, variants, collect)
        };
        config.collect.skips_queries = self.no_queries;
        if let Some(path) = &self.queries {
            config.queries = Some(QuerySet::parse(&read_sql(path, charset)?)?);
        }
        if let Some(path) = &self.writes {
            config.writes = Some(WriteSet::parse(&read_sql(path, charset)?)?);
        }
        config.check_layouts()?;
        Ok(config)
    }
}

fn read_sql(path: &Path, charset: Charset) -> Result<Text> {
    SqlFile::read(path, charset)?.into_plain_text()
}

/// `--server`, `--git` and `--patch` in the order in which they were typed, which derived fields
/// would lose.
struct OrderedServers(Vec<ServerArgument>);

impl clap::Args for OrderedServers {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str, value_name: &'static str, heading: &'static str| {
            Arg::new(name)
                .long(name)
                .value_name(value_name)
                .help_heading(heading)
                .action(ArgAction::Append)
        };
        let server = flag("server", "[LABEL=]BINDIR|URL", SERVERS).help(
            "A folder of binaries, or a running server. Repeat it; the first is the baseline. \
             Folders under one label are layouts of the same code",
        );
        let git = flag("git", "[LABEL=]REF|A..B", GIT).help(
            "Compile and measure a commit, or A and each commit after it; . is the working tree. \
             Repeat it; the first is the baseline. An extension needs one --server BINDIR",
        );
        let patch = flag("patch", "[LABEL=]FILE", GIT).help(
            "A diff or a format-patch mail, on top of the variant before it (at first, HEAD)",
        );
        command
            .args([server, git, patch])
            .group(
                ArgGroup::new(SERVER_GROUP)
                    .args(["server", "git", "patch"])
                    .multiple(true),
            )
            .group(
                ArgGroup::new(GIT_GROUP)
                    .args(["git", "patch"])
                    .multiple(true),
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        OrderedServers::augment_args(command)
    }
}

impl FromArgMatches for OrderedServers {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut by_position = std::collections::BTreeMap::new();
        let mut add = |name: &str, argument: fn(String) -> ServerArgument| {
            let positions = matches.indices_of(name).into_iter().flatten();
            let values = matches.get_many::<String>(name).into_iter().flatten();
            by_position.extend(positions.zip(values.cloned().map(argument)));
        };
        add("server", ServerArgument::Server);
        add("git", ServerArgument::Git);
        add("patch", ServerArgument::Patch);
        Ok(OrderedServers(by_position.into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = OrderedServers::from_arg_matches(matches)?;
        Ok(())
    }
}
