//! What the catalogs say about a build on a server, and what follows from that without building.

use serde::{Deserialize, Serialize};

use super::outcome::SortSize;
use crate::record::LiveIndex;

pub const MEGABYTE: u64 = 1 << 20;
pub const PAGE_BYTES: u64 = 8192;
/// The planner takes no more workers than leaves each participant this much.
pub const MEMORY_A_PARTICIPANT: u64 = 32 * MEGABYTE;
/// What a sort keeps in its array for each row, besides the tuple.
pub const SORT_SLOT_BYTES: f64 = 24.0;
/// What pgvector keeps back from a graph that workers share.
const GRAPH_RESERVE: f64 = 4.0 * MEGABYTE as f64;
/// Participants never get quite equal shares of the rows.
pub const MEMORY_MARGIN: f64 = 1.15;

/// Whether workers can build an HNSW index with this `maintenance_work_mem`. With other values,
/// pgvector 0.6.0 to 0.8.1 writes past its shared memory and crashes the server.
pub fn is_safe_for_parallel_hnsw(memory_bytes: u64) -> bool {
    (MEGABYTE..=3 * MEGABYTE).contains(&memory_bytes) || memory_bytes >= 4 * MEGABYTE
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TableStats {
    /// As `server_version_num`.
    pub version: u32,
    /// As SQL.
    pub table: String,
    pub method: String,
    /// Columns and expressions, as SQL.
    pub keys: Vec<String>,
    /// The `WHERE` of a partial index, as SQL.
    pub predicate: Option<String>,
    pub has_included_columns: bool,
    pub rows: u64,
    pub pages: u64,
    /// The pages of the values that are stored out of line, which `pages` is without.
    pub toast_pages: u64,
    pub coverage: Coverage,
    /// Partitions are indexed one by one, so the largest decides on workers and memory.
    pub largest_part_pages: u64,
    /// How many partitions have rows. A plain table is one.
    pub parts: u64,
    /// What `/dev/shm` has free, where we can see it.
    pub free_shared_memory: Option<u64>,
    /// `maintenance_work_mem`.
    pub memory_bytes: u64,
    /// `None` where no build is parallel.
    pub parallelism: Option<Parallelism>,
    /// The functions that its keys and its predicate call.
    pub functions: Vec<CalledFunction>,
    /// The collation of a text key, unless it is C.
    pub collation: Option<String>,
    /// For a hash index.
    pub repeats: Option<Repeats>,
    /// For BRIN's ranges of values: between the first key and the rows' physical order.
    pub correlation: Option<f64>,
    /// For HNSW.
    pub graph_bytes_a_row: Option<u64>,
    /// For IVFFlat.
    pub lists: Option<Lists>,
    /// For GiST: the size from which a build that does not sort keeps rows in a temporary file.
    pub buffers_from_bytes: Option<u64>,
    /// Whether a key is an expression on values that are compressed or stored out of line.
    pub computes_from_large_values: bool,
    pub live_index: Option<LiveIndex>,
}

/// How many of the table's rows the index holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Coverage {
    #[default]
    All,
    Share(f64),
    /// It has a predicate that we may not run.
    Unknown,
}

impl Coverage {
    pub fn of_share(share: f64) -> Coverage {
        if share < 1.0 {
            Coverage::Share(share)
        } else {
            Coverage::All
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Lists {
    pub count: u64,
    /// The size of a vector.
    pub value_bytes: u64,
}

impl Lists {
    /// How many rows pgvector clusters to find the lists' centres, if the table has that many.
    pub fn most_clustered(self) -> f64 {
        (50 * self.count).max(10_000) as f64
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Parallelism {
    /// `max_parallel_maintenance_workers`.
    pub allowed: u32,
    /// Whether that is more than its default.
    pub is_raised: bool,
    /// `min_parallel_table_scan_size`.
    pub fewest_pages: u64,
    /// The table's `parallel_workers`.
    pub table_option: Option<u32>,
    /// The table or the partitions that have that option, as SQL.
    pub tables_with_option: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CalledFunction {
    pub name: String,
    /// As `ALTER FUNCTION` takes it.
    pub signature: String,
    pub is_built_in: bool,
    pub is_parallel_safe: bool,
    /// The tables that its body names.
    pub reads: Vec<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Repeats {
    pub distinct: u64,
    /// How many rows have the key of the average row.
    pub rows_alike: f64,
}

/// The entries of a hash index, on a full page.
pub const HASH_ENTRIES_A_PAGE: f64 = 407.0;

impl Repeats {
    /// The length of the average row's bucket.
    pub fn chain_pages(self) -> f64 {
        self.rows_alike / HASH_ENTRIES_A_PAGE
    }

    pub fn make_long_chains(self) -> bool {
        self.chain_pages() > 10.0
    }
}

/// One reason for fewer workers than are allowed, with as many as it leaves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkerLimit {
    Method,
    UnsafeFunction,
    TableOption(u32),
    TableSize(u32),
    Memory(u32),
}

impl WorkerLimit {
    pub fn workers(self) -> u32 {
        match self {
            WorkerLimit::Method | WorkerLimit::UnsafeFunction => 0,
            WorkerLimit::TableOption(workers)
            | WorkerLimit::TableSize(workers)
            | WorkerLimit::Memory(workers) => workers,
        }
    }
}

/// Past half of its memory, a sort's array grows only to the rows that will fit, `setting / row`. This
/// solves `bytes = rows × row + slot × (setting / row − rows)` for the size of a row.
fn row_of_a_full_sort(bytes: f64, rows: f64, setting: f64) -> Option<f64> {
    let half = (bytes / rows + SORT_SLOT_BYTES) / 2.0;
    let square = half * half - SORT_SLOT_BYTES * setting / rows;
    (square >= 0.0 && bytes > setting / 2.0).then(|| half + square.sqrt())
}

/// Whether each of BRIN's ranges in a table of this many pages goes to one process of a parallel scan,
/// which hands out the table in 1,024 to 2,048 chunks.
pub fn keeps_ranges_whole(pages: u64, pages_per_range: u64) -> bool {
    (pages / 2048).next_power_of_two().min(8192) >= pages_per_range
}

impl TableStats {
    /// The same table with another number of rows.
    pub fn grown_to(&self, rows: u64) -> TableStats {
        let grown = |pages: u64| (pages as f64 * rows as f64 / self.rows.max(1) as f64) as u64;
        TableStats {
            rows,
            pages: grown(self.pages),
            toast_pages: grown(self.toast_pages),
            largest_part_pages: grown(self.largest_part_pages),
            ..self.clone()
        }
    }

    /// A btree on the same keys and rows.
    pub fn btree_statement(&self) -> String {
        let statement = format!("CREATE INDEX ON {} ({})", self.table, self.keys.join(", "));
        match &self.predicate {
            Some(predicate) => format!("{statement} WHERE {predicate}"),
            None => statement,
        }
    }

    /// How many of this many rows IVFFlat clusters for its largest partition.
    pub fn clustered_of(&self, rows: u64) -> Option<f64> {
        Some(
            self.largest_part_of(rows)?
                .min(self.lists?.most_clustered()),
        )
    }

    /// IVFFlat fails with less `maintenance_work_mem`. It keeps the vectors, three sets of centres,
    /// and a distance from each row and each centre to each centre.
    pub fn clustering_bytes(&self) -> Option<u64> {
        const DISTANCE_BYTES: f64 = 4.0;
        let rows = self.clustered_of(self.rows).filter(|rows| *rows >= 1.0)?;
        let lists = self.lists?;
        let centres = lists.count as f64;
        let vectors =
            (lists.most_clustered() + 3.0 * centres) * lists.value_bytes.next_multiple_of(8) as f64;
        Some((vectors + DISTANCE_BYTES * (rows + centres) * (centres + 2.0)) as u64)
    }

    /// What the workers of an HNSW build share, however little of it they use.
    pub fn shared_memory_bytes(&self) -> u64 {
        if self.method == "hnsw" && self.planned_workers() > 0 {
            self.memory_bytes
        } else {
            0
        }
    }

    pub fn lacks_shared_memory(&self) -> bool {
        self.free_shared_memory
            .is_some_and(|free| self.shared_memory_bytes() > free)
    }

    /// For a partition of this many pages.
    pub fn planned_workers_for(&self, pages: u64) -> u32 {
        let part = TableStats {
            largest_part_pages: pages,
            ..self.clone()
        };
        part.planned_workers()
    }

    /// How many of this many rows the index holds.
    pub fn indexed_of(&self, rows: u64) -> Option<f64> {
        match self.coverage {
            Coverage::All => Some(rows as f64),
            Coverage::Share(share) => Some(share * rows as f64),
            Coverage::Unknown => None,
        }
    }

    pub fn largest_part_share(&self) -> f64 {
        self.largest_part_pages.max(1) as f64 / self.pages.max(1) as f64
    }

    /// How many of this many rows go into the largest single sort or graph.
    pub fn largest_part_of(&self, rows: u64) -> Option<f64> {
        Some(self.indexed_of(rows)? * self.largest_part_pages as f64 / self.pages.max(1) as f64)
    }

    pub fn unsafe_functions(&self) -> impl Iterator<Item = &CalledFunction> {
        self.functions
            .iter()
            .filter(|function| !function.is_parallel_safe)
    }

    /// `None` for a method that we do not know.
    pub fn method_is_parallel(&self) -> Option<bool> {
        match self.method.as_str() {
            "btree" | "hnsw" | "ivfflat" => Some(true),
            "brin" => Some(self.version >= 170_000),
            "gin" => Some(self.version >= 180_000),
            "hash" | "gist" | "spgist" | "bloom" => Some(false),
            _ => None,
        }
    }

    /// The planner's rules that leave fewer workers than are allowed, the strictest first.
    pub fn worker_limits(&self) -> Vec<WorkerLimit> {
        let Some(parallelism) = &self.parallelism else {
            return Vec::new();
        };
        let mut limits = Vec::new();
        if self.method_is_parallel() == Some(false) {
            limits.push(WorkerLimit::Method);
        } else {
            if self.unsafe_functions().next().is_some() {
                limits.push(WorkerLimit::UnsafeFunction);
            }
            match parallelism.table_option {
                Some(workers) => limits.push(WorkerLimit::TableOption(workers)),
                None => limits.extend(self.limits_of_size_and_memory(parallelism)),
            }
        }
        limits.retain(|limit| limit.workers() < parallelism.allowed);
        limits.sort_by_key(|limit| limit.workers());
        limits
    }

    fn limits_of_size_and_memory(&self, parallelism: &Parallelism) -> Vec<WorkerLimit> {
        // One worker from the smallest size on, and another each time the size triples.
        let multiple = self.largest_part_pages / parallelism.fewest_pages.max(1);
        let for_size = multiple
            .checked_ilog(3)
            .map_or(0, |triplings| triplings + 1);
        let for_memory = (self.memory_bytes / MEMORY_A_PARTICIPANT).saturating_sub(1) as u32;
        let mut limits = vec![
            WorkerLimit::Memory(for_memory),
            WorkerLimit::TableSize(for_size),
        ];
        // HNSW takes all that are allowed, if the planner gives it any.
        if self.method == "hnsw" {
            limits.retain(|limit| limit.workers() == 0);
        }
        limits
    }

    pub fn planned_workers(&self) -> u32 {
        let allowed = self
            .parallelism
            .as_ref()
            .map_or(0, |parallelism| parallelism.allowed);
        self.worker_limits()
            .first()
            .map_or(allowed, |limit| limit.workers())
    }

    /// The share of the rows that an HNSW graph takes before it outgrows the memory.
    pub fn share_in_graph_memory(&self) -> Option<f64> {
        let reserve = if self.planned_workers() > 0 {
            GRAPH_RESERVE
        } else {
            0.0
        };
        let room = (self.memory_bytes as f64 - reserve).max(0.0);
        let graph = self.graph_bytes_a_row? as f64 * self.largest_part_of(self.rows)?;
        Some((room / graph.max(1.0)).min(1.0))
    }

    /// The `maintenance_work_mem` that holds the whole graph or sort, in whole megabytes. `sort`
    /// is that of a build of this many `rows`.
    pub fn memory_needed(&self, sort: SortSize, rows: u64) -> Option<u64> {
        let bytes = match self.graph_bytes_a_row {
            Some(bytes) => bytes as f64 * self.largest_part_of(self.rows)? + GRAPH_RESERVE,
            None => self.sort_bytes_a_row(sort, rows)? * self.largest_part_of(self.rows)?,
        };
        Some(
            ((MEMORY_MARGIN * bytes) as u64)
                .next_multiple_of(MEGABYTE)
                .max(MEGABYTE),
        )
    }

    /// Whether the sort of all rows is too large for the memory. `None` if there is no sort.
    pub fn sort_spills(&self, sort: SortSize, rows: u64) -> Option<bool> {
        let bytes = self.sort_bytes_a_row(sort, rows)? * self.largest_part_of(self.rows)?;
        Some(bytes > self.memory_bytes as f64)
    }

    /// In memory. `None` if the build did not sort its rows. GIN and BRIN sort lists and summaries.
    pub fn sort_bytes_a_row(&self, sort: SortSize, rows: u64) -> Option<f64> {
        const LENGTH_ON_TAPE: f64 = 4.0;
        const FIRST_SLOTS: u64 = 1024;
        let indexed = self.largest_part_of(rows)?;
        if indexed < 1.0 || ["gin", "brin"].contains(&self.method.as_str()) {
            return None;
        }
        if sort.temp_bytes == 0 {
            let bytes = sort.memory_bytes? as f64;
            let sorted = indexed.round() as u64;
            // The array doubles as it grows, so a part of it is empty.
            let slots = sorted.next_power_of_two().max(FIRST_SLOTS);
            let empty_bytes = SORT_SLOT_BYTES * (slots - sorted) as f64;
            let least = match slots {
                FIRST_SLOTS => SORT_SLOT_BYTES * sorted as f64,
                _ => bytes / 2.0,
            };
            let setting = sort.setting_bytes.unwrap_or(self.memory_bytes);
            let if_doubled = (bytes - empty_bytes).max(least) / sorted as f64;
            let if_limited = row_of_a_full_sort(bytes, sorted as f64, setting as f64);
            return Some(if_doubled.max(if_limited.unwrap_or(0.0)));
        }
        // GiST also writes files for its buffers.
        if self.method == "gist" && !sort.is_on_disk {
            return None;
        }
        let tuple = (sort.temp_bytes as f64 / indexed - LENGTH_ON_TAPE).max(1.0);
        // Sorts have had ever leaner allocators.
        let chunk = match self.version {
            170_000.. => tuple,
            160_000.. => tuple + 8.0,
            150_000.. => tuple + 24.0,
            _ => (0.97 * tuple).log2().ceil().exp2() + 16.0,
        };
        Some(SORT_SLOT_BYTES + chunk)
    }
}
