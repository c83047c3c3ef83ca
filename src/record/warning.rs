//! Everything that may make a result wrong, and how each is said.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::units::{amount, change, plural, seconds, share};

/// A result's JSON holds the text of each.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Warning {
    /// One that was read from a folder.
    #[error("{0}")]
    Stored(String),

    // The code that is compared.
    #[error("this is a debug build of spgbench; measure with --release")]
    DebugBuild,
    #[error("{variant} was built with assertions, which slow it and skew its profile")]
    Assertions { variant: String },
    #[error("the sides differ in {property}, which can outweigh a patch: {} has {:?}, {} has {:?}",
            variants[0], values[0], variants[1], values[1])]
    UnequalSides {
        property: String,
        variants: [String; 2],
        values: [String; 2],
    },
    #[error("{} and {} have identical code and settings; is that what you meant to compare?",
            variants[0], variants[1])]
    IdenticalCode { variants: [String; 2] },
    #[error(
        "it could not be checked that {variant} ran the code that was compiled for it, because \
             its server's memory map is closed to this user"
    )]
    UncheckedCode { variant: String },

    // Code layouts.
    #[error("{variant} was timed in one code layout only: {why}")]
    OneLayout { variant: String, why: String },
    #[error(
        "{layouts} layouts can agree by chance, which makes an interval far too narrow; take \
             {enough} or more before you believe a small change"
    )]
    TooFewLayouts { layouts: usize, enough: usize },
    #[error("an interval is wider than --precision asks, because {}",
            if *is_for_layout { "each side has only one code layout" }
            else { "the timing reached its limit of time or rounds" })]
    MissedPrecision { is_for_layout: bool },
    #[error(
        "some layouts of {variant} are the same binaries, so the luck of layout was not measured"
    )]
    RepeatedLayouts { variant: String },
    #[error("{variant} has only {folders} folders; for more layouts, give its label more of them")]
    TooFewFolders { variant: String, folders: usize },
    #[error("only the first {timed} of {variant}'s {folders} folders were timed")]
    UnusedFolders {
        variant: String,
        timed: usize,
        folders: usize,
    },

    // The timing.
    #[error("a build of {variant} waited for {blocker}")]
    Blocked { variant: String, blocker: String },
    #[error("{} of {variant}'s wall time was spent in the queue for a core, and without that a build \
             takes about {}; build again with free cores",
            share(*queued), seconds(*quiet_seconds))]
    Queueing {
        variant: String,
        queued: f64,
        quiet_seconds: f64,
    },
    #[error("CPU time leaves out waiting, which changes the time of {variant} by another {}; build \
             again with --schedule in-turn", change(1.0 + extra_waiting))]
    WaitingLeftOut { variant: String, extra_waiting: f64 },
    #[error(
        "CPU time leaves out what {variant} gains from its parallel workers; build again with \
             --schedule in-turn"
    )]
    WorkersLeftOut { variant: String },
    #[error("the control runs the baseline's own code and differs from it by {}; distrust differences \
             of that size", change(*ratio))]
    ControlDiffers { ratio: f64 },
    #[error("{file} changes no row, so its writes are not timed")]
    WritesChangeNothing { file: String },
    #[error(
        "the build was sent together with other statements, and the server times them as one, so \
             its time may include theirs"
    )]
    SeveralStatements,

    #[error("this user may not see the progress of {}; connect as a member of pg_monitor",
            plural(*count, "further build"))]
    HiddenBuilds { count: usize },

    // The index and its rows.
    #[error("the script went on past {}; the first: {first}", plural(*count, "failing statement"))]
    FailedStatements { count: usize, first: String },
    #[error("{variant} built another index than the baseline")]
    ChangedIndex { variant: String },
    #[error("the index of {variant} is faulty at {problem}")]
    DamagedIndex { variant: String, problem: String },
    #[error("the index of {variant} and a sequential scan disagree on {count} of the queries, first: \
             {first}{}", if first.to_uppercase().contains("LIMIT") { "; a LIMIT needs an ORDER BY without ties" } else { "" })]
    WrongAnswers {
        variant: String,
        count: usize,
        first: String,
    },
    #[error("the statement adopts the existing index {index}, but the timed builds make it anew")]
    AdoptedIndex { index: String },
    #[error(
        "set-up gave {variant} other rows than {reference}, so they were replaced with a copy of \
             that variant's"
    )]
    RowsReplaced { variant: String, reference: String },
    #[error(
        "a server compresses values over {bytes} bytes, so the kept index may name other TIDs than \
             its table has"
    )]
    UncompressedValues { bytes: usize },

    // `--from`, and running servers.
    #[error("--from did not carry over {0}")]
    NotImported(String),
    #[error(
        "the locale {locale:?} was not carried over ({why}). Text is sorted as in \"C\" instead, \
             which can be several times faster; install the locale"
    )]
    MissingLocale { locale: String, why: String },
    #[error("{extension} has version {at_source} at --from, and {here} where the index is built")]
    OtherExtensionVersion {
        extension: String,
        at_source: String,
        here: String,
    },
    #[error(
        "{server} restarted during the run, which ended all its connections; its log says whether \
             a backend of ours crashed"
    )]
    ServerRestarted { server: String },
    #[error("during the run, the workload or another connection changed what all databases of {server} \
             share, and spgbench has not undone it: {}", changes.join("; "))]
    SharedObjectsChanged {
        server: String,
        changes: Vec<String>,
    },
    #[error(
        "after the run, it could not be checked that {server} is as it was; it may be restarting \
             after a crash: {why}"
    )]
    ServerUnchecked { server: String, why: String },
    #[error(
        "the table of --from was not read again, so these figures are of its rows at {time}; pass \
             --overwrite to measure those of today"
    )]
    SourceNotReadAgain { time: String },

    // `forecast`.
    #[error(
        "the samples were built on another major version than that of --from, whose builds may \
             differ a lot; give its binaries with --server"
    )]
    OtherMajorVersion,
    #[error("a sample cannot show that all keys are unique, and one duplicate fails the build")]
    UniquenessUnchecked,
    #[error(
        "the samples' minmax_multi summaries shrink when workers merge them, so the index may be \
             several times larger than the range says"
    )]
    MergedSummaries,
    #[error("{table} is empty, so its index takes no time")]
    EmptyTable { table: String },
    #[error("{table} does not exist yet, so the indexes on it are left out")]
    NewTable { table: String },
    #[error(
        "the figures are those of the index builds alone, without {}",
        first_few(statements)
    )]
    OtherStatements { statements: Vec<String> },
    #[error(
        "line {line} may rewrite {table} and build all its indexes again, while it blocks reads and \
         writes; the figures leave that out, and a forecast of REINDEX TABLE gives the builds' part"
    )]
    TableRewrite { line: usize, table: String },
    #[error("the totals leave out {statement}: {why}")]
    NotForecast { statement: String, why: String },
    #[error("{index}: {warning}")]
    OfBuild {
        index: String,
        warning: Box<Warning>,
    },
    #[error(
        "one sample cannot show how the time grows, so the build may take far longer than the range \
             says; raise --budget"
    )]
    OneSample,
    #[error("the index holds only {} of the largest sample, so the whole may be far larger or slower \
             than the ranges say; raise --budget", plural(*rows, "row"))]
    FewRowsIndexed { rows: u64 },
    #[error("the table has {} times the rows of the largest sample, so the build may meet a limit that \
             no sample met; raise --budget", amount(*factor))]
    FarBeyondSamples { factor: f64 },

    // `scale`.
    #[error("{variant} failed at {}: {why}", plural(*rows, "row"))]
    FailedAtSize {
        variant: String,
        rows: u64,
        why: String,
    },
    #[error("at {}, {variant} outgrows maintenance_work_mem, which the measured sizes did not, so it may \
             take longer than forecast", plural(*rows, "row"))]
    OutgrowsMemory { variant: String, rows: u64 },
    #[error(
        "fixed costs outweigh the rows of {variant} at these sizes, so its forecast means nothing; \
             use more rows"
    )]
    FixedCostsDominate { variant: String },
    #[error("these sizes leave the time of {variant} at {} wide open; use more sizes, or larger ones",
            plural(*rows, "row"))]
    VagueForecast { variant: String, rows: u64 },
    #[error("no build of {variant} finished")]
    NoSizes { variant: String },
    #[error("{variant} took {} for {}, and one size is too few for a trend",
            seconds(*time), plural(*rows, "row"))]
    OneSize {
        variant: String,
        time: f64,
        rows: u64,
    },
    #[error("two sizes cannot show how sure the growth of {variant} is; use three or more")]
    TwoSizes { variant: String },
    #[error("the builds of {variant} were too short to time; use more rows")]
    TooShortToTime { variant: String },

    // `hunt`.
    #[error("on {shape}, every variant {fault}")]
    SharedFault { shape: String, fault: String },
    #[error("the search ended before it had tried every kind of data; raise --budget")]
    UntriedShapes,
}

/// Keeps the first of each text.
pub fn without_repeats<T: ToString>(remarks: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    let is_new = |remark: &T| seen.insert(remark.to_string());
    remarks.into_iter().filter(is_new).collect()
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Warning {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Warning, D::Error> {
        String::deserialize(deserializer).map(Warning::Stored)
    }
}

impl JsonSchema for Warning {
    fn schema_name() -> Cow<'static, str> {
        "Warning".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

fn first_few(all: &[String]) -> String {
    let (first, rest) = all.split_at(all.len().min(4));
    let rest = (!rest.is_empty()).then(|| plural(rest.len(), "other statement"));
    crate::units::list(first.iter().cloned().chain(rest), "and")
}
