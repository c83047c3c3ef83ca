//! What one build of a part of the rows showed.

use std::collections::BTreeMap;

use crate::measure::outcome::{ServerUsage, SortSize};
use crate::measure::stats::TableStats;
use crate::stats::unseen::RareKinds;

#[derive(Debug, Clone, Default)]
pub struct SampleBuild {
    pub rows: u64,
    /// The share of its pages in its largest partition, if there are several.
    pub largest_part_share: Option<f64>,
    pub seconds: f64,
    /// The part of that in which IVFFlat found its centres.
    pub clustering_seconds: f64,
    pub index_bytes: u64,
    /// The part of that which comes with each partition, whatever its rows.
    pub spare_bytes: u64,
    /// Its `maintenance_work_mem`.
    pub memory_setting_bytes: u64,
    pub usage: ServerUsage,
    pub page_stats: IndexPageStats,
    /// Reading, loading and examining the rows, which grows with them.
    pub handling_seconds: f64,
    /// All that it took, with the handling and the build.
    pub total_seconds: f64,
}

impl SampleBuild {
    pub fn sort_size(&self) -> SortSize {
        SortSize {
            setting_bytes: Some(self.memory_setting_bytes).filter(|bytes| *bytes > 0),
            ..self.usage.sort_size()
        }
    }
}

/// What the size of an index depends on, where that is more than its rows.
#[derive(Debug, Clone, Default)]
pub enum IndexPageStats {
    #[default]
    Plain,
    /// A btree that stores a repeated key once.
    Deduplicated(KeyStats),
    Gin {
        /// Of the largest partition, which has this share of the rows.
        key_stats: GinKeyStats,
        share: f64,
    },
    Hash {
        fillfactor: u64,
    },
    Brin {
        pages_per_range: u64,
        bytes_a_range: f64,
    },
}

#[derive(Debug, Clone, Copy, Default)]
pub struct KeyStats {
    /// The rows that the index covers.
    pub rows: f64,
    pub distinct: f64,
    /// How many keys were seen once, twice and three times. Rows that lie together were sampled
    /// together, and count as one.
    pub rare: [f64; 3],
    /// The size of an index tuple.
    pub tuple_bytes: f64,
}

#[derive(Debug, Clone, Default)]
pub struct GinKeyStats {
    /// The keys that have their list of rows beside them, by its length.
    pub listed: BTreeMap<u16, KeyGroup>,
    /// Those whose rows lie together are counted apart: the rest of the table has others like them.
    pub local: KeyGroup,
    /// The keys whose list has outgrown that place, and become a tree.
    pub in_trees: KeyGroup,
}

/// The sums for some keys of a GIN index.
#[derive(Debug, Clone, Copy, Default)]
pub struct KeyGroup {
    pub keys: f64,
    pub key_bytes: f64,
    pub list_bytes: f64,
}

impl GinKeyStats {
    pub(super) fn rare(&self) -> RareKinds {
        RareKinds([1, 2, 3].map(|rows| self.listed.get(&rows).map_or(0.0, |group| group.keys)))
    }
}

/// The builds that a projection rests on.
#[derive(Clone, Copy)]
pub(super) struct Trend<'a> {
    /// On no rows, which shows the fixed costs.
    pub empty: &'a SampleBuild,
    pub all: &'a [SampleBuild],
    /// The one to compare the last with. It has fewer rows, but some.
    pub earlier: Option<&'a SampleBuild>,
    pub last: &'a SampleBuild,
    /// The rows of the whole, divided by the last one's.
    pub reach: f64,
}

impl<'a> Trend<'a> {
    /// `samples` are not empty, and the smallest comes first.
    pub fn new(empty: &'a SampleBuild, samples: &'a [SampleBuild], rows: u64) -> Trend<'a> {
        let last = &samples[samples.len() - 1];
        let latest_below = |rows: u64| {
            samples
                .iter()
                .rfind(|other| (1..rows).contains(&other.rows))
        };
        Trend {
            empty,
            all: samples,
            // Over a shorter step, noise passes for growth.
            earlier: latest_below(last.rows / 3).or(latest_below(last.rows)),
            last,
            reach: rows.max(1) as f64 / last.rows.max(1) as f64,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.reach == 1.0
    }

    /// The rows that it is projected to.
    pub fn rows(&self) -> u64 {
        (self.last.rows as f64 * self.reach) as u64
    }

    /// By what factor chance has given the last sample's largest partition more than its share. One
    /// that seems to have less is bloated at the source.
    pub fn partition_excess(&self, stats: &TableStats) -> f64 {
        let share = self.last.largest_part_share.filter(|_| !self.is_whole());
        share.map_or(1.0, |share| (share / stats.largest_part_share()).max(1.0))
    }

    /// The rows that the last sample's largest sort stands for.
    pub fn sorted_rows(&self, stats: &TableStats) -> u64 {
        (self.last.rows as f64 * self.partition_excess(stats)).round() as u64
    }

    /// The ratio of the last sample's rows to the earlier one's.
    pub fn step(&self) -> Option<f64> {
        Some(self.last.rows as f64 / self.earlier?.rows as f64)
    }

    /// The logarithm of how far the projection goes, either way.
    pub fn distance(&self) -> f64 {
        self.reach.ln().abs()
    }
}
