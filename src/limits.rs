//! What input we refuse. `docs/reference/limits.md` states the same numbers.

pub const ROWS: usize = 500_000_000;
pub const RUNS: u32 = 10_000;
pub const VARIANTS: usize = 32;
/// The cells of a sweep.
pub const CELLS: usize = 1000;
/// The benchmarks of `spgbench.toml`. GitHub takes a comment of 65,536 characters.
pub const BENCHMARKS: usize = 100;
/// One line of any text file, and so one value.
pub const LINE_BYTES: usize = 16 << 20;
pub const DATA_BYTES: u64 = 8 << 30;
pub const SQL_BYTES: u64 = 1 << 30;
pub const TOML_BYTES: u64 = 1 << 20;
pub const PATCH_BYTES: u64 = 256 << 20;
pub const RUN_JSON_BYTES: u64 = 256 << 20;
/// A file of pprof's, once it is unpacked.
pub const PPROF_BYTES: u64 = 64 << 20;
pub const SAMPLES: u64 = 1_000_000;
pub const STACK_DEPTH: usize = 4096;
pub const DISTINCT_STACKS: usize = 5_000_000;
/// The events of one recording of another tool's.
pub const EVENTS: usize = 1000;
/// The depth of comments and of brackets in SQL.
pub const NESTING: usize = 1000;
/// A run forecast to take longer needs `--yes`.
pub const UNASKED_SECONDS: f64 = 3600.0;
