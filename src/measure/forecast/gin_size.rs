//! The size of a GIN index, which does not follow its rows.
//!
//! Rare keys keep turning up. A key's list of rows lies beside it on a half-full page until it is too
//! long, and then moves to full pages of its own. The room that it leaves is not given back.

use super::sample::{GinKeyStats, KeyGroup};
use crate::measure::stats::{PAGE_BYTES, TableStats};
use crate::record::forecast::Estimate;

const PAGE: f64 = PAGE_BYTES as f64;
const LONGEST_ENTRY: f64 = 2712.0;
/// A list's first address and length, and on average the padding after it.
const LIST_HEAD: f64 = 11.5;
const POINTER: f64 = 4.0;
const LIST_BYTES_A_PAGE: f64 = 8050.0;
/// What the build holds in memory for each address in a list, and for each key.
const MEMORY_A_LIST_BYTE: f64 = 6.0;
const MEMORY_A_KEY: f64 = 130.0;
/// Entry pages split in halves. Keys that arrive in one sorted pass never fill them again.
const FILL_AFTER_ONE_PASS: f64 = 0.5;
const FILL_AFTER_MANY: f64 = 0.63;
const DOUBT: f64 = 1.25;

/// Keys of the whole index that are alike. The sizes are of each.
struct Keys {
    count: f64,
    key_bytes: f64,
    list_bytes: f64,
}

pub fn project(key_stats: &GinKeyStats, reach: f64, stats: &TableStats) -> Estimate {
    let with_doubt = |standard_errors: f64| {
        let mut keys = common_keys(key_stats, reach);
        keys.extend(rare_keys(key_stats, reach, stats, standard_errors));
        bytes(&keys, stats)
    };
    let [low, value, high] = [-2.0, 0.0, 2.0].map(with_doubt);
    let estimate = Estimate {
        value,
        low: low.min(value),
        high: high.max(value),
    };
    estimate.widened(DOUBT)
}

/// The keys seen three times or more, which have their share of the rows in the whole table too.
fn common_keys(key_stats: &GinKeyStats, reach: f64) -> Vec<Keys> {
    let grown = |group: &KeyGroup, list_bytes: f64| Keys {
        count: group.keys,
        key_bytes: group.key_bytes / group.keys,
        list_bytes: list_bytes * reach,
    };
    let mut keys = Vec::new();
    for (rows, group) in key_stats.listed.range(3..) {
        let rows = f64::from(*rows);
        let bytes_a_row = ((group.list_bytes / group.keys - LIST_HEAD) / (rows - 1.0)).max(1.0);
        keys.push(grown(group, bytes_a_row * rows));
    }
    let trees = &key_stats.in_trees;
    if trees.keys > 0.0 {
        keys.push(grown(trees, trees.list_bytes / trees.keys));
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
        key_bytes: key_bytes / seen,
        list_bytes: (rows - 1.0) * (gap.log2() / 7.0).ceil(),
    })
}

/// How often the build fills its memory and adds to the lists. Workers hand each list over whole.
fn passes(all: &[Keys], stats: &TableStats) -> f64 {
    if stats.planned_workers() > 0 {
        return 1.0;
    }
    let memory = |keys: &Keys| keys.count * (MEMORY_A_KEY + MEMORY_A_LIST_BYTE * keys.list_bytes);
    (all.iter().map(memory).sum::<f64>() / stats.memory_bytes as f64)
        .ceil()
        .max(1.0)
}

fn bytes(all: &[Keys], stats: &TableStats) -> f64 {
    let passes = passes(all, stats);
    let fill = FILL_AFTER_MANY - (FILL_AFTER_MANY - FILL_AFTER_ONE_PASS) / passes;
    let mut pages = 2.0;
    for keys in all {
        let room = LONGEST_ENTRY - keys.key_bytes - LIST_HEAD;
        let mut beside_key = keys.list_bytes + LIST_HEAD;
        if keys.list_bytes > room {
            let added_in_a_pass = keys.list_bytes / passes;
            beside_key = (room / added_in_a_pass).floor() * added_in_a_pass;
            let leaves = (keys.list_bytes / LIST_BYTES_A_PAGE).ceil();
            let root = if leaves > 1.0 { 1.0 } else { 0.0 };
            pages += keys.count * (leaves + root);
        }
        pages += keys.count * (POINTER + keys.key_bytes + beside_key) / (fill * PAGE);
    }
    pages * PAGE
}
