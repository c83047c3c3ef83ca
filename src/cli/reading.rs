//! The flags of the commands that only read: `show`, `compare`, `gate` and `inspect`.

use std::path::PathBuf;

use super::encoding::EncodingFlag;
use super::rule_flags::{RuleFlags, StrictFlags};
use crate::app::Destination;
use crate::app::compare::{Basis, CompareRequest};
use crate::app::drill_down::{Detail, DrillDown};
use crate::app::gate::GateRequest;
use crate::app::inspect::InspectRequest;
use crate::app::show::{ShowFormat, ShowRequest};

#[derive(clap::Args)]
struct DrillDownFlags {
    /// This function's callers and callees, with their counts
    #[arg(long, value_name = "SYMBOL", group = "function")]
    callers: Option<String>,
    /// This function's time and work by line of source
    #[arg(long, value_name = "SYMBOL", group = "function")]
    lines: Option<String>,
    /// With --lines: by machine instruction
    #[arg(long, requires = "lines", conflicts_with = "callers")]
    asm: bool,
}

impl From<DrillDownFlags> for Option<DrillDown> {
    fn from(flags: DrillDownFlags) -> Option<DrillDown> {
        let detail = match (&flags.callers, flags.asm) {
            (Some(_), _) => Detail::Callers,
            (None, false) => Detail::Lines,
            (None, true) => Detail::MachineCode,
        };
        let symbol = flags.callers.or(flags.lines)?;
        Some(DrillDown { symbol, detail })
    }
}

const SHOW_EXAMPLES: &str = "\
Examples:
  spgbench show reports/RUN --full
  spgbench show reports/RUN --format mail
  spgbench show reports/RUN:procinfo
  spgbench show reports/RUN --callers memset
  spgbench show reports/RUN:memset --lines spg_do_insert
  perf script | spgbench show - --format svg > flame.svg";

#[derive(clap::Args)]
#[command(after_help = SHOW_EXAMPLES)]
pub struct ShowArgs {
    /// A profile's file (- is standard input), a run folder, or one variant of a run
    #[arg(value_name = "FILE|RUN_DIR[:VARIANT]")]
    source: String,
    /// For a sweep: the folders of its other shards
    #[arg(value_name = "SHARD_DIR", conflicts_with = "function")]
    further_shards: Vec<PathBuf>,
    #[arg(long, default_value = "terminal")]
    format: ShowFormat,
    /// For a run: every table and note, not only the answer
    #[arg(long)]
    full: bool,
    /// The event to read, such as cycles, where a file has several
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    drill_down: DrillDownFlags,
    /// How many functions or lines a table lists
    #[arg(long, value_name = "N", default_value_t = 30)]
    top: usize,
    /// Print JSON alone
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl From<ShowArgs> for ShowRequest {
    fn from(args: ShowArgs) -> ShowRequest {
        ShowRequest {
            source: args.source,
            further_shards: args.further_shards,
            format: args.format,
            is_full: args.full,
            event: args.event,
            charset: args.encoding.charset(),
            drill_down: args.drill_down.into(),
            top: args.top,
            prints_json: args.json,
        }
    }
}

const COMPARE_EXAMPLES: &str = "\
Examples:
  spgbench compare master.txt patched.txt
  spgbench compare reports/RUN:baseline reports/RUN:labels --out diff
  spgbench compare reports/RUN:memset reports/RUN:all --lines spg_do_insert
  spgbench compare mail-with-two-tables.txt";

#[derive(clap::Args)]
#[command(after_help = COMPARE_EXAMPLES)]
pub struct CompareArgs {
    /// A profile's file or RUN_DIR:VARIANT; alone, a file that holds two profiles, or a run
    before: String,
    after: Option<String>,
    /// The folder for the flamegraphs [default: a new one under reports/, if there are stacks]
    #[arg(long, value_name = "DIR", conflicts_with = "function")]
    out: Option<PathBuf>,
    /// Replace an earlier comparison in that folder
    #[arg(long)]
    overwrite: bool,
    /// The event to read, such as cycles, where a file has several
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    drill_down: DrillDownFlags,
    /// What the flamegraphs show [default: instructions, if both sides were counted]
    #[arg(long, value_name = "BASIS", conflicts_with = "function")]
    by: Option<Basis>,
    /// How many functions each table lists
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

impl From<CompareArgs> for CompareRequest {
    fn from(args: CompareArgs) -> CompareRequest {
        CompareRequest {
            before: args.before,
            after: args.after,
            event: args.event,
            charset: args.encoding.charset(),
            top: args.top,
            drill_down: args.drill_down.into(),
            basis: args.by,
            destination: Destination {
                folder: args.out,
                overwrite: args.overwrite,
                prints_json: args.json,
            },
        }
    }
}

const GATE_EXAMPLES: &str = "\
Examples:
  spgbench gate reports/RUN --max-slowdown 2 --require-speedup all=10
  spgbench gate new --baseline old --max-slowdown 0.5
  spgbench gate reports/RUN --require-identical

Exit codes: 0 passed, 2 bad input, 3 a rule failed, 4 a rule is inconclusive.";

#[derive(clap::Args)]
#[command(after_help = GATE_EXAMPLES)]
pub struct GateArgs {
    /// A run, a sweep, or all shards of a sweep
    #[arg(value_name = "RUN_DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Compare with this older run, by counters, index size and instruction counts
    #[arg(long, value_name = "OLD_RUN_DIR")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    strict: StrictFlags,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

impl From<GateArgs> for GateRequest {
    fn from(args: GateArgs) -> GateRequest {
        GateRequest {
            folders: args.folders,
            older_run: args.baseline,
            rules: args.rules.into(),
            is_strict: args.strict.is_strict(),
            prints_json: args.json,
        }
    }
}

const INSPECT_EXAMPLES: &str = "\
Examples:
  spgbench inspect reports/RUN/baseline.idx --opclass range_ops
  spgbench inspect \"$PGDATA/$(psql -Atqc \"CHECKPOINT\" \
-c \"SELECT pg_relation_filepath('my_index')\")\"

Exits with 1 if it finds a problem.";

#[derive(clap::Args)]
#[command(after_help = INSPECT_EXAMPLES)]
pub struct InspectArgs {
    /// Its further segments, FILE.1 and so on, are read too
    #[arg(value_name = "INDEX_FILE")]
    file: PathBuf,
    /// Also run the checks that need the operator class
    #[arg(long, value_name = "NAME")]
    opclass: Option<String>,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

impl From<InspectArgs> for InspectRequest {
    fn from(args: InspectArgs) -> InspectRequest {
        InspectRequest {
            file: args.file,
            opclass: args.opclass,
            prints_json: args.json,
        }
    }
}
