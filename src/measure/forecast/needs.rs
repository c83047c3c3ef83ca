//! What the whole build needs besides time: disk, WAL, workers and memory.

use super::gin_temp_files;
use super::sample::{SampleBuild, Trend};
use crate::measure::stats::{MEGABYTE, PAGE_BYTES, SORT_SLOT_BYTES, TableStats};
use crate::record::forecast::{Estimate, Needs};

/// `stats` is of the whole table. `samples` are not empty, and the smallest comes first.
pub fn project_needs(stats: &TableStats, empty: &SampleBuild, samples: &[SampleBuild]) -> Needs {
    let trend = Trend::new(empty, samples, stats.rows);
    let index_bytes = trend.index_bytes(stats);
    let usage = &trend.last.usage;
    let workers = match stats.method_is_parallel() {
        Some(_) => stats.planned_workers(),
        None => usage.workers.started,
    };
    Needs {
        index_bytes: index_bytes.map(f64::round),
        temp_bytes: trend
            .temp_bytes(stats, workers, index_bytes)
            .map(f64::round),
        wal_bytes: trend
            .wal_bytes(stats, index_bytes)
            .map(|bytes| bytes.map(f64::round)),
        workers,
        memory_bytes: stats
            .memory_needed(trend.last.sort_size(), trend.sorted_rows(stats))
            .max(
                stats
                    .clustering_bytes()
                    .map(|bytes| bytes.next_multiple_of(MEGABYTE)),
            ),
    }
}

impl Trend<'_> {
    /// By how much a GiST index will outgrow the size at which its build turns to buffers, if no
    /// sample did. So small a cache as a sample's share has no room for them.
    pub fn buffered_bytes(&self, stats: &TableStats, index_bytes: Estimate) -> Option<f64> {
        let SampleBuild { usage, rows, .. } = self.last;
        let is_sorted = usage.sorted_on_disk || usage.sort_bytes.is_some() || *rows == 0;
        let largest =
            index_bytes.high * stats.largest_part_pages as f64 / stats.pages.max(1) as f64;
        let beyond = largest - stats.buffers_from_bytes? as f64;
        Some(beyond).filter(|bytes| *bytes > 0.0 && !is_sorted && !self.is_whole())
    }

    /// The most that is there at one time.
    fn temp_bytes(&self, stats: &TableStats, workers: u32, index_bytes: Estimate) -> Estimate {
        let (usage, rows) = (&self.last.usage, self.sorted_rows(stats));
        let sort = self.last.sort_size();
        if let Some(most) = self.buffered_bytes(stats, index_bytes) {
            return Estimate {
                value: most / 2.0,
                low: 0.0,
                high: most,
            };
        }
        let growth = self.reach / self.partition_excess(stats);
        let in_proportion = Estimate::within(usage.peak_temp_bytes() as f64 * growth, 1.15);
        if stats.method == "gin" && workers > 0 && !self.is_whole() {
            if let Some(bytes) =
                self.of_gin_keys(stats, stats.largest_part_share(), gin_temp_files::bytes)
            {
                return bytes;
            }
            // Workers write each key once for each list, and a small sample has short lists.
            let most = match usage.workers.started {
                // With none in the sample, each list may be written twice.
                0 => 2.0 * index_bytes.high,
                _ => in_proportion.high,
            };
            return Estimate {
                value: most / 2.5,
                low: most / 10.0,
                high: most,
            };
        }
        if stats.method == "brin" && workers > 0 {
            return self.of_summaries(stats, index_bytes, growth);
        }
        let Some(in_memory) = stats
            .sort_bytes_a_row(sort, rows)
            .filter(|_| !self.is_whole())
        else {
            return in_proportion;
        };
        let indexed = stats.largest_part_of(stats.rows).unwrap_or(0.0);
        // Workers always hand their sorted rows over in files.
        if workers == 0 && stats.sort_spills(sort, rows) == Some(false) {
            let is_close = stats.memory_needed(sort, rows) > Some(stats.memory_bytes);
            return Estimate {
                value: 0.0,
                low: 0.0,
                high: if is_close { in_memory * indexed } else { 0.0 },
            };
        }
        if usage.temp_bytes > 0 {
            // Each process fills its file to a whole page.
            return in_proportion.blurred(f64::from(1 + workers) * PAGE_BYTES as f64 * self.reach);
        }
        Estimate::within((in_memory - SORT_SLOT_BYTES).max(0.0) * indexed, 2.0)
    }

    /// BRIN's workers hand their summaries over in files.
    fn of_summaries(&self, stats: &TableStats, index_bytes: Estimate, growth: f64) -> Estimate {
        let usage = &self.last.usage;
        if usage.workers.started == 0 {
            // Each is written once, unless several processes share its range.
            let once = index_bytes.map(|bytes| bytes * stats.largest_part_share());
            return once.widened(2.0);
        }
        let written = usage.peak_temp_bytes() as f64;
        // Each process fills its file to a whole page.
        let filling = f64::from(1 + usage.workers.started) * PAGE_BYTES as f64 / 2.0;
        let bytes = Estimate::within((written - filling).max(0.0), 1.5).blurred(filling);
        bytes.map(|bytes| bytes * growth)
    }

    fn wal_bytes(&self, stats: &TableStats, index_bytes: Estimate) -> Option<Estimate> {
        let logged = self.last.usage.wal_bytes? as f64;
        if self.is_whole() {
            return Some(Estimate::within(logged, 1.1));
        }
        let fixed = self.empty.usage.wal_bytes.unwrap_or(0) as f64;
        let grown = (logged - fixed).max(0.0);
        let by_rows = grown * self.reach;
        // Most methods log their finished pages without the empty room in them, of which the small
        // partitions of a sample have the most.
        let (filled, unfilled) = (self.grown_bytes(self.last), self.fixed_bytes(stats));
        let by_size =
            index_bytes.map(|bytes| grown * (bytes - unfilled).max(0.0) / filled.max(1.0));
        let estimate = match stats.method.as_str() {
            "hash" | "brin" | "ivfflat" => Estimate::within(by_rows, 1.15),
            _ if filled == 0.0 => Estimate::within(by_rows, 1.15),
            "gin" => Estimate {
                value: by_rows.min(by_size.value.midpoint(index_bytes.value)),
                low: by_rows.min(index_bytes.low / 2.0),
                high: index_bytes.high,
            },
            _ => by_size,
        };
        // One build logs a page of the catalogs that the next does not, and a small sample multiplies it.
        let noise = PAGE_BYTES as f64 * self.reach;
        let estimate = estimate.widened(1.05).blurred(noise);
        Some(estimate.map(|bytes| bytes + fixed))
    }
}
