//! Everything that people read, made from a record and its profiles alone.
//!
//! `summary`, `brief`, `functions`, `scaling` and `inspection` decide what is said, as sections. The
//! other files each write one format.

pub mod answer;
pub mod bencher;
mod best;
pub mod bisection;
pub mod brief;
mod builds;
pub mod callers;
pub mod callgrind;
pub mod causes;
mod check;
pub mod coverage;
pub mod csv;
pub mod difference;
pub mod document;
mod files;
pub mod firefox;
pub mod flamegraph;
pub mod forecast;
mod forecast_plan;
pub mod functions;
mod grid;
mod growth_plot;
pub mod html;
pub mod hunt;
pub mod inspection;
pub mod leads;
pub mod lines;
pub mod machine_code;
pub mod markdown;
mod panels;
pub mod perf_table;
pub mod plain;
pub mod scaling;
pub mod sections;
mod side_by_side;
pub mod summary;
pub mod sweep;
mod timeline;
mod trade_offs;
mod visible_frames;
pub mod watch;
mod wrap;

pub use files::{
    COMPARISON_FILES, check_labels, run_file_names, write_comparison, write_reports, write_samples,
};
