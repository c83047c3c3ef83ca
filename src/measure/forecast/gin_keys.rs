//! The keys of a whole GIN index, from those of a sample. Rare keys keep turning up.

use super::sample::{GinKeyStats, IndexPageStats, KeyGroup, Trend};
use crate::measure::stats::TableStats;
use crate::record::forecast::Estimate;

/// A list's first address and length, and on average the padding after it.
pub const LIST_HEAD: f64 = 11.5;
/// What a build holds in memory for each key, and for each byte of a compressed list.
pub const MEMORY_A_KEY: f64 = 130.0;
pub const MEMORY_A_LIST_BYTE: f64 = 6.0;

/// Keys of the whole index that are alike. The places and sizes are of each.
pub struct Keys {
    pub count: f64,
    /// In how many places of the table it occurs.
    pub places: f64,
    pub key_bytes: f64,
    pub list_bytes: f64,
}

impl Trend<'_> {
    /// A figure of the keys of a partition with this share of the rows, with the doubt of how many were
    /// not seen. `None` if the last sample's keys were not counted.
    pub(super) fn of_gin_keys(
        &self,
        stats: &TableStats,
        part_share: f64,
        figure: fn(&[Keys], &TableStats) -> Estimate,
    ) -> Option<Estimate> {
        let IndexPageStats::Gin { key_stats, share } = &self.last.page_stats else {
            return None;
        };
        // Chance gives a partition of a small sample too many rows or too few, which then say less.
        let excess = share / stats.largest_part_share();
        let reach = self.reach * part_share / share;
        let [fewest, likely, most] = [-2.0, 0.0, 2.0].map(|standard_errors| {
            let mut keys = common_keys(key_stats, reach);
            keys.extend(local_keys(&key_stats.local, reach));
            keys.extend(rare_keys(key_stats, reach, stats, standard_errors));
            figure(&keys, stats)
        });
        let estimate = Estimate {
            value: likely.value,
            low: fewest.low.min(likely.low),
            high: most.high.max(likely.high),
        };
        Some(estimate.widened(excess.max(1.0 / excess)))
    }
}

/// The keys seen three times or more, which have their share of the rows in the whole table too.
fn common_keys(key_stats: &GinKeyStats, reach: f64) -> Vec<Keys> {
    let grown = |group: &KeyGroup, rows: f64, list_bytes: f64| Keys {
        // A partition that is smaller than the sample lacks some of them.
        count: group.keys * (rows * reach).min(1.0),
        places: (rows * reach).max(1.0),
        key_bytes: group.key_bytes / group.keys,
        list_bytes: list_bytes * reach.max(1.0 / rows),
    };
    let mut keys = Vec::new();
    for (rows, group) in key_stats.listed.range(3..) {
        let rows = f64::from(*rows);
        let bytes_a_row = ((group.list_bytes / group.keys - LIST_HEAD) / (rows - 1.0)).max(1.0);
        keys.push(grown(group, rows, bytes_a_row * rows));
    }
    let trees = &key_stats.in_trees;
    if trees.keys > 0.0 {
        // So long a list has little more than a byte for each row.
        let list_bytes = trees.list_bytes / trees.keys;
        keys.push(grown(trees, list_bytes, list_bytes));
    }
    keys
}

/// Each further page has its own.
fn local_keys(group: &KeyGroup, reach: f64) -> Option<Keys> {
    (group.keys > 0.0).then(|| Keys {
        count: group.keys * reach,
        places: 1.0,
        key_bytes: group.key_bytes / group.keys,
        list_bytes: (group.list_bytes / group.keys - LIST_HEAD).max(0.0),
    })
}

/// The keys seen once or twice, which share their rows with those that were not seen at all.
fn rare_keys(
    key_stats: &GinKeyStats,
    reach: f64,
    stats: &TableStats,
    standard_errors: f64,
) -> Option<Keys> {
    const ADDRESSES_A_PAGE: f64 = 2048.0;
    let rare = key_stats.rare();
    let [once, twice, _] = rare.0;
    let seen = Some(once + twice).filter(|seen| *seen > 0.0)?;
    let all_rows = (once + 2.0 * twice) * reach;
    let count = all_rows.min(seen + rare.unseen(reach, standard_errors));
    let rows = all_rows / count;
    // A list holds the gaps between addresses, in seven bits a byte.
    let gap = stats.pages as f64 * ADDRESSES_A_PAGE / rows;
    let key_bytes: f64 = key_stats
        .listed
        .range(..3)
        .map(|(_, group)| group.key_bytes)
        .sum();
    Some(Keys {
        count,
        places: rows,
        key_bytes: key_bytes / seen,
        list_bytes: (rows - 1.0) * (gap.log2() / 7.0).ceil(),
    })
}
