//! The quantities by which variants are compared. Reports, the gate, `sweep` and `hunt` loop over
//! them, and know each only by its `Definition`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comparison::SAME_WITHIN;
use super::run::Variant;
use crate::units;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Quantity {
    BuildTime,
    Instructions,
    #[serde(rename = "size")]
    IndexSize,
    SizeAfterWrites,
    PagesRead,
    QueryTime,
    WriteTime,
    Recall,
    PeakMemory,
}

pub struct Definition {
    pub name: &'static str,
    /// What a sentence about a variant calls it. For a time it serves as the verb too.
    pub subject: &'static str,
    pub is_higher_better: bool,
    pub test: Test,
    /// Whether a loss in it counts against a variant in a headline, a sweep and a hunt.
    pub is_decisive: bool,
    /// A smaller change, as a share, is no loss or gain there.
    pub negligible: f64,
    pub rule: Option<GateRule>,
}

/// How a ratio gets its interval.
#[derive(Clone, Copy)]
pub enum Test {
    /// From times that were taken together, round by round.
    Paired { median: fn(&Variant) -> Option<f64> },
    /// From two counts of each build.
    Counted,
    /// From the spread between each side's builds.
    Rebuilds {
        samples: fn(&Variant) -> Option<Vec<f64>>,
        /// The step between two values that the measurement can tell apart.
        resolution: f64,
    },
}

/// The flag of `gate` that limits a loss, in percent.
#[derive(Clone, Copy)]
pub struct GateRule {
    pub flag: &'static str,
    pub help: &'static str,
    /// The evidence where a run has no comparison.
    pub if_missing: &'static str,
}

const MAX_GROWTH: GateRule = GateRule {
    flag: "max-growth",
    help: "No variant's index may be this much larger than the baseline's, before or after the writes",
    if_missing: "the size of an index is not known",
};

impl Quantity {
    /// In the order in which a headline tells of them.
    pub const ALL: [Quantity; 9] = [
        Quantity::BuildTime,
        Quantity::Instructions,
        Quantity::Recall,
        Quantity::QueryTime,
        Quantity::WriteTime,
        Quantity::IndexSize,
        Quantity::SizeAfterWrites,
        Quantity::PagesRead,
        Quantity::PeakMemory,
    ];

    pub fn definition(self) -> Definition {
        let cost = |name, subject, test| Definition {
            name,
            subject,
            is_higher_better: false,
            test,
            is_decisive: true,
            negligible: SAME_WITHIN,
            rule: None,
        };
        let timed = |median| Test::Paired { median };
        let rebuilt = |samples, resolution| Test::Rebuilds {
            samples,
            resolution,
        };
        match self {
            Quantity::BuildTime => cost("build time", "builds", timed(|variant| variant.seconds)),
            Quantity::Instructions => Definition {
                is_decisive: false,
                ..cost("instructions", "its instructions", Test::Counted)
            },
            Quantity::QueryTime => Definition {
                rule: Some(GateRule {
                    flag: "max-query-slowdown",
                    help: "No variant's queries may be this much slower than the baseline's",
                    if_missing: "no query through the indexes was timed on both sides",
                }),
                ..cost(
                    "query time",
                    "searches",
                    timed(|variant| variant.queries.as_ref()?.seconds),
                )
            },
            Quantity::WriteTime => Definition {
                rule: Some(GateRule {
                    flag: "max-write-slowdown",
                    help: "No variant's writes may be this much slower than the baseline's",
                    if_missing: "no writes were timed on both sides; build with --writes",
                }),
                ..cost(
                    "write time",
                    "writes",
                    timed(|variant| Some(variant.writes.as_ref()?.seconds)),
                )
            },
            Quantity::IndexSize => Definition {
                rule: Some(MAX_GROWTH),
                ..cost("index size", "its index", rebuilt(index_pages, 1.0))
            },
            Quantity::SizeAfterWrites => Definition {
                is_decisive: false,
                rule: Some(MAX_GROWTH),
                ..cost(
                    "size after the writes",
                    "its index after the writes",
                    rebuilt(pages_after_writes, 1.0),
                )
            },
            // The index's pages are only a part of a search's cost.
            Quantity::PagesRead => Definition {
                is_decisive: false,
                ..cost("pages read", "queries", rebuilt(pages_read, 1.0))
            },
            Quantity::Recall => Definition {
                is_higher_better: true,
                negligible: 0.0,
                rule: Some(GateRule {
                    flag: "max-recall-loss",
                    help: "No variant may find this much fewer true nearest neighbours than the baseline",
                    if_missing: "no query asked both indexes for nearest neighbours",
                }),
                ..cost("recall", "recall", rebuilt(recalls, 0.001))
            },
            // An idle backend has a few megabytes, which differ between versions.
            Quantity::PeakMemory => Definition {
                negligible: 0.25,
                rule: Some(GateRule {
                    flag: "max-memory-growth",
                    help: "No variant's peak memory, shared memory included, may be this much larger than the baseline's",
                    if_missing: "no peak memory was recorded build by build; that needs servers on this machine, and a run of this release",
                }),
                ..cost(
                    "peak memory",
                    "its peak memory",
                    rebuilt(peak_memory, 65536.0),
                )
            },
        }
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// For a value of `Run::shown_value`.
    pub fn in_units(self, value: f64) -> String {
        match self {
            Quantity::Recall => units::share(value),
            _ if self.is_time() => units::seconds(value),
            _ => units::bytes(value as u64),
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self.definition().test, Test::Paired { .. })
    }

    /// `None` for what is no time.
    pub fn median_seconds(self, variant: &Variant) -> Option<f64> {
        match self.definition().test {
            Test::Paired { median } => median(variant),
            _ => None,
        }
    }

    pub fn times() -> impl Iterator<Item = Quantity> {
        Quantity::ALL
            .into_iter()
            .filter(|quantity| quantity.is_time())
    }

    pub fn decisive() -> impl Iterator<Item = Quantity> {
        Quantity::ALL
            .into_iter()
            .filter(|quantity| quantity.definition().is_decisive)
    }

    /// From the ratio of a variant to its baseline.
    pub fn times_worse(self, ratio: f64) -> f64 {
        if self.definition().is_higher_better {
            1.0 / ratio
        } else {
            ratio
        }
    }
}

/// The engine builds once, and its `single` figure stands for every build.
fn of_builds(rebuilt: &[u64], single: u64) -> Vec<f64> {
    match rebuilt {
        [] => vec![single as f64],
        _ => rebuilt.iter().map(|count| *count as f64).collect(),
    }
}

fn index_pages(variant: &Variant) -> Option<Vec<f64>> {
    let index = variant.index.as_ref().filter(|index| index.pages > 0)?;
    Some(of_builds(&index.rebuilt_pages, index.pages))
}

fn pages_after_writes(variant: &Variant) -> Option<Vec<f64>> {
    let index = variant.index.as_ref()?;
    let page_bytes = index.bytes.checked_div(index.pages)?;
    let after = variant.writes.as_ref()?.bytes_after.iter();
    after
        .map(|bytes| Some(bytes.checked_div(page_bytes)? as f64))
        .collect()
}

fn pages_read(variant: &Variant) -> Option<Vec<f64>> {
    let queries = variant
        .queries
        .as_ref()
        .filter(|queries| queries.using_index() > 0)?;
    Some(of_builds(&queries.rebuilt_pages_read, queries.pages_read))
}

fn recalls(variant: &Variant) -> Option<Vec<f64>> {
    Some(variant.queries.as_ref()?.rebuilt_recall.clone())
}

fn peak_memory(variant: &Variant) -> Option<Vec<f64>> {
    Some(
        variant
            .rebuilt_peak_memory_bytes
            .iter()
            .map(|bytes| *bytes as f64)
            .collect(),
    )
}
