//! The size of the whole index.

use super::gin_size;
use super::sample::{IndexPageStats, KeyStats, SampleBuild, Trend};
use crate::measure::stats::{HASH_ENTRIES_A_PAGE, Lists, PAGE_BYTES, TableStats};
use crate::record::forecast::Estimate;
use crate::stats::unseen::RareKinds;

const PAGE: f64 = PAGE_BYTES as f64;
/// The count of the rows, and the luck of the sample, leave this much doubt in any size.
const DOUBT: f64 = 1.08;
/// A sample's root and its last, unfilled page do not grow with the rows.
const SPARE_BYTES: f64 = 2.0 * PAGE;
/// An index of fewer pages grows in steps too large to show a trend.
const FEWEST_PAGES_FOR_A_TREND: f64 = 30.0;

impl Trend<'_> {
    pub fn index_bytes(&self, stats: &TableStats) -> Estimate {
        if self.is_whole() {
            return Estimate::within(self.last.index_bytes as f64, 1.02);
        }
        let bytes = match &self.last.page_stats {
            _ if let Some(lists) = stats.lists => self.in_lists(lists, stats),
            _ if stats.method == "gin" => {
                (self.with_counted_keys(stats)).unwrap_or_else(|| self.without_counted_keys(stats))
            }
            // The gaps between a sample's pages change how ordered rows are divided.
            IndexPageStats::Plain if stats.method.ends_with("gist") => {
                self.following_the_trend(stats).widened(1.15)
            }
            IndexPageStats::Plain | IndexPageStats::Gin { .. } => self.following_the_trend(stats),
            IndexPageStats::Deduplicated(key_stats) => self.deduplicated(key_stats, stats),
            IndexPageStats::Hash { fillfactor } => self.hashed(stats, *fillfactor),
            IndexPageStats::Brin {
                pages_per_range,
                bytes_a_range,
            } => {
                let parts = stats.parts.max(1);
                let each = summarised(
                    (stats.pages / parts).div_ceil(*pages_per_range),
                    *bytes_a_range,
                );
                each.map(|bytes| (bytes * parts as f64).max(self.empty.index_bytes as f64))
            }
        };
        bytes.widened(DOUBT)
    }

    /// Without the pages that every index has.
    pub(super) fn grown_bytes(&self, sample: &SampleBuild) -> f64 {
        (sample.index_bytes).saturating_sub(self.empty.index_bytes + sample.spare_bytes) as f64
    }

    /// Those pages in the whole index.
    pub(super) fn fixed_bytes(&self, stats: &TableStats) -> f64 {
        let spare = if stats.parts > 1 {
            1.5 * PAGE * stats.parts as f64
        } else {
            0.0
        };
        self.empty.index_bytes as f64 + spare
    }

    /// By how much the last sample's grown bytes may be too many, and too few.
    fn doubts(&self) -> [f64; 2] {
        [SPARE_BYTES, PAGE].map(|least| least.max(self.last.spare_bytes as f64 / 2.0))
    }

    /// Whether the partitions of the last sample are so small that their size says little.
    pub fn is_mostly_spare(&self) -> bool {
        self.last.spare_bytes as f64 > self.grown_bytes(self.last) / 2.0
    }

    /// Each list of IVFFlat has pages of its own, and an empty index has the first of each.
    fn in_lists(&self, lists: Lists, stats: &TableStats) -> Estimate {
        const ROOM: u64 = PAGE_BYTES - 32;
        const HEADER_AND_POINTER: u64 = 12;
        let rows_a_page = ROOM / (lists.value_bytes.next_multiple_of(8) + HEADER_AND_POINTER);
        let rows = stats.indexed_of(stats.rows).unwrap_or(0.0);
        let full_pages = rows / rows_a_page.max(1) as f64;
        let count = (lists.count * stats.parts.max(1)) as f64;
        let further = Estimate {
            value: full_pages - count / 2.0,
            low: full_pages - count,
            high: full_pages,
        };
        further.map(|pages| self.empty.index_bytes as f64 + PAGE * pages.max(0.0))
    }

    /// Halfway between growing in proportion and growing as between the last two samples.
    fn following_the_trend(&self, stats: &TableStats) -> Estimate {
        let grown = self.grown_bytes(self.last);
        let exponent = match self.earlier_grown_bytes().zip(self.step()) {
            Some((earlier, step)) => ((grown / earlier).ln() / step.ln()).clamp(0.5, 2.0),
            _ => 1.0,
        };
        let [straight, bent] = [1.0, exponent].map(|exponent| self.reach.powf(exponent));
        let [too_many, too_few] = self.doubts();
        let estimate = Estimate {
            value: grown * (straight * bent).sqrt(),
            low: (grown - too_many).max(0.0) * straight.min(bent),
            high: (grown + too_few) * straight.max(bent),
        };
        estimate.map(|bytes| bytes + self.fixed_bytes(stats))
    }

    /// Each partition stores its keys again, so the small ones take more for a row than the largest.
    fn with_counted_keys(&self, stats: &TableStats) -> Option<Estimate> {
        let of_share = |share| self.of_gin_keys(stats, share, gin_size::bytes);
        let (largest, others) = (
            stats.largest_part_share(),
            stats.parts.saturating_sub(1) as f64,
        );
        if largest >= 1.0 || others == 0.0 {
            return of_share(1.0);
        }
        let rest = of_share((1.0 - largest) / others)?.map(|bytes| bytes * others);
        Some([of_share(largest)?, rest].into_iter().sum())
    }

    /// GIN stores a key once, so a small sample says little: its size may be that of keys that all
    /// later rows share, or of lists that have yet to outgrow their pages.
    fn without_counted_keys(&self, stats: &TableStats) -> Estimate {
        // Its pages are anything from half full to full.
        let mut bytes = self.following_the_trend(stats).widened(2.0);
        if self.earlier_grown_bytes().is_none() {
            bytes.low /= self.reach.sqrt();
        }
        bytes
    }

    /// `None` if there is no earlier sample that is large enough to show a trend.
    fn earlier_grown_bytes(&self) -> Option<f64> {
        Some(self.grown_bytes(self.earlier?))
            .filter(|bytes| *bytes >= FEWEST_PAGES_FOR_A_TREND * PAGE)
    }

    /// A sample has fewer rows for each key than the table, and so saves less by storing it once.
    fn deduplicated(&self, key_stats: &KeyStats, stats: &TableStats) -> Estimate {
        const POINTER: f64 = 4.0;
        const ROW_ADDRESS: f64 = 6.0;
        const LONGEST_LIST: f64 = 812.0;
        let leaf_bytes = |rows: f64, keys: f64| {
            let tuple = key_stats.tuple_bytes + POINTER;
            let repeats = (rows - keys).max(0.0);
            // A key is stored again for each list that fills up.
            let listed_row = ROW_ADDRESS * (1.0 + tuple / (LONGEST_LIST - tuple).max(ROW_ADDRESS));
            keys * tuple + repeats * listed_row + keys.min(repeats) * ROW_ADDRESS
        };
        let with_doubt = |standard_errors: f64| {
            let keys =
                key_stats.distinct + RareKinds(key_stats.rare).unseen(self.reach, standard_errors);
            let growth = leaf_bytes(key_stats.rows * self.reach, keys)
                / leaf_bytes(key_stats.rows, key_stats.distinct).max(1.0);
            self.fixed_bytes(stats) + self.grown_bytes(self.last) * growth
        };
        let [too_many, too_few] = self.doubts();
        Estimate {
            value: with_doubt(-0.5),
            low: (with_doubt(f64::NEG_INFINITY) / 1.05 - too_many * self.reach).max(PAGE),
            high: with_doubt(2.0) * 1.05 + too_few * self.reach,
        }
    }

    /// The buckets follow from the rows, and only their overflow pages from the sample.
    fn hashed(&self, stats: &TableStats, fillfactor: u64) -> Estimate {
        let (rows, parts) = (stats.rows, stats.parts.max(1));
        let buckets_bytes = |rows: u64| parts as f64 * PAGE * buckets(rows / parts, fillfactor);
        let overflow = (self.grown_bytes(self.last) - buckets_bytes(self.last.rows)).max(0.0);
        let value = buckets_bytes(rows) + overflow * self.reach;
        Estimate {
            value,
            low: value / 1.1,
            // Keys that repeat too rarely to show in the sample fill the buckets unevenly.
            high: value * 1.4,
        }
    }
}

/// A hash index starts with a power of two of them. From 512 on, each doubling has four steps.
fn buckets(rows: u64, fillfactor: u64) -> f64 {
    let wanted = (rows as f64 / (HASH_ENTRIES_A_PAGE * fillfactor as f64 / 100.0).ceil()) as u64;
    let doubled = wanted.max(2).next_power_of_two();
    if doubled <= 512 {
        return doubled as f64;
    }
    wanted.next_multiple_of(doubled / 8) as f64
}

/// Each range has a summary, and an address in the map.
fn summarised(ranges: u64, bytes_a_range: f64) -> Estimate {
    let pages = |bytes_each: f64| (ranges as f64 * bytes_each / PAGE).ceil();
    Estimate::within(PAGE * (1.0 + pages(6.0) + pages(bytes_a_range)), 1.15)
}
