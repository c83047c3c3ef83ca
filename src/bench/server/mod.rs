//! Real servers as a bench. Each variant gets a `TestDatabase` of its own, is built once to see what
//! it makes, and is then timed in rounds. Each further step is a function of a `LoadedVariant`.

mod bench;
mod blank;
mod build;
mod code;
mod consent;
mod count;
mod count_cache;
mod cpu;
mod database;
mod digests;
mod dry_run;
mod examine;
mod fix;
mod forecaster;
mod gin_pages;
mod guard;
mod import_consent;
mod import_schema;
mod importer;
mod load;
mod loaded;
mod location;
mod measured;
mod memory;
mod messages;
mod page_stats;
mod poller;
mod profiling;
mod querying;
mod readiness;
mod recorded;
mod rounds;
mod same_rows;
mod samples;
mod script_load;
mod script_run;
mod search_time;
mod undo;
mod work;
mod writes;

pub use bench::ServerBench;
pub use forecaster::Forecaster;
pub use readiness::{SharedImport, compiled_code, get_ready, import_for_runs};
