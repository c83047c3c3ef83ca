//! The keys of a whole GIN index, from those of a sample. Rare keys keep turning up.

use super::sample::{GinKeyStats, KeyGroup};
use crate::measure::stats::TableStats;
use crate::record::forecast::Estimate;

/// A list's first address and length, and on average the padding after it.
pub const LIST_HEAD: f64 = 11.5;
/// What a build holds in memory for each key, and for each byte of a compressed list.
pub const MEMORY_A_KEY: f64 = 130.0;
pub const MEMORY_A_LIST_BYTE: f64 = 6.0;

/// Keys of the whole index that are alike. The rows and sizes are of each.
pub struct Keys {
    pub count: f64,
    pub rows: f64,
    pub key_bytes: f64,
    pub list_bytes: f64,
}

/// A figure of the keys in `reach` times the sample's rows, with the doubt of how many were not seen.
pub fn project(
    key_stats: &GinKeyStats,
    reach: f64,
    stats: &TableStats,
    figure: impl Fn(&[Keys]) -> Estimate,
) -> Estimate {
    let [fewest, likely, most] = [-2.0, 0.0, 2.0].map(|standard_errors| {
        let mut keys = common_keys(key_stats, reach);
        keys.extend(rare_keys(key_stats, reach, stats, standard_errors));
        figure(&keys)
    });
    Estimate {
        value: likely.value,
        low: fewest.low.min(likely.low),
        high: most.high.max(likely.high),
    }
}

/// The keys seen three times or more, which have their share of the rows in the whole table too.
fn common_keys(key_stats: &GinKeyStats, reach: f64) -> Vec<Keys> {
    let grown = |group: &KeyGroup, rows: f64, list_bytes: f64| Keys {
        count: group.keys,
        rows: rows * reach,
        key_bytes: group.key_bytes / group.keys,
        list_bytes: list_bytes * reach,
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
    let count = seen + rare.unseen(reach, standard_errors);
    let rows = ((once + 2.0 * twice) * reach / count).max(1.0);
    // A list holds the gaps between addresses, in seven bits a byte.
    let gap = stats.pages as f64 * ADDRESSES_A_PAGE / rows;
    let key_bytes: f64 = key_stats
        .listed
        .range(..3)
        .map(|(_, group)| group.key_bytes)
        .sum();
    Some(Keys {
        count,
        rows,
        key_bytes: key_bytes / seen,
        list_bytes: (rows - 1.0) * (gap.log2() / 7.0).ceil(),
    })
}
