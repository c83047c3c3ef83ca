//! What both the tests and the benchmarks need.

mod git;

use std::path::{Path, PathBuf};

pub use git::GitRepository;
use serde_json::Value;
use spgbench::testing::engine::{
    Builder, Definition, OpClass, Page, Rows, Search, Toggles, bulk, empty_index, search,
    seeded_draws,
};
use spgbench::testing::workload::{Experiment, Order, Overrides, builtin};

pub const DEBIAN: &str = "15";
pub const NEWEST: &str = "18.6";
pub const BULK_WORKLOADS: [&str; 6] = [
    "range-series",
    "points-quad",
    "points-kd",
    "boxes",
    "words",
    "networks",
];

pub fn servers_root() -> String {
    std::env::var("SPGBENCH_SERVERS").unwrap_or("/opt/spgbench-pg".into())
}

/// Makes a git repository of a major version in `folder`, if its source has been fetched.
pub fn postgres_repository(version: &str, folder: &Path) -> Option<GitRepository> {
    let tarball = PathBuf::from(servers_root()).join(format!("postgresql-{version}.tar.bz2"));
    if !tarball.is_file() {
        return None;
    }
    Some(GitRepository::of_tarball(&tarball, folder))
}

/// Where `.ci/install` puts a server's programs.
pub fn server_folder(version: &str) -> String {
    let root = servers_root();
    if version == DEBIAN {
        format!("/usr/lib/postgresql/{DEBIAN}/bin")
    } else {
        format!("{root}/{version}/bin")
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

pub fn build_index(class: &'static OpClass, rows: &Rows, toggles: Toggles) -> Vec<Page> {
    let mut builder = Builder::new(
        Definition {
            class,
            fillfactor: 80,
        },
        toggles,
        seeded_draws(0),
        empty_index(),
    );
    builder.insert(rows, rows.all(), 0).unwrap();
    builder.finish()
}

/// A `bulk` index's figures, divided by those of inserting the same rows.
#[derive(Debug)]
pub struct BulkOverInserts {
    pub size: f64,
    pub pages_read: f64,
}

impl BulkOverInserts {
    /// Between trees of equal depth, a report's 100 searches would differ by chance.
    const FEWEST_SEARCHES: usize = 5000;

    pub fn of_rows(class: &'static OpClass, rows: &Rows) -> BulkOverInserts {
        let pages_read = |pages: &[Page]| {
            let values = rows
                .values()
                .step_by((rows.len() / Self::FEWEST_SEARCHES).max(1));
            let searches = values.map(|value| {
                value.map(|value| Search {
                    operator: class.operator,
                    value,
                })
            });
            searches
                .map(|wanted| search(pages, class, wanted).pages_read)
                .sum::<usize>() as f64
        };
        let (bulk, inserts) = (
            bulk::for_class(class).unwrap()(rows).unwrap(),
            build_index(class, rows, Toggles::default()),
        );
        BulkOverInserts {
            size: bulk.len() as f64 / inserts.len() as f64,
            pages_read: pages_read(&bulk) / pages_read(&inserts),
        }
    }

    pub fn of_shuffled(workload: &str, rows: usize, seed: u64) -> BulkOverInserts {
        let overrides = Overrides {
            rows: Some(rows),
            order: Some(Order::Shuffled),
            seed: Some(seed),
        };
        let table = builtin::named(workload).unwrap().table(overrides).unwrap();
        let Experiment::Spgist(definition) = table.experiment else {
            panic!("{workload} is not SP-GiST")
        };
        BulkOverInserts::of_rows(definition.class, &table.rows)
    }
}
