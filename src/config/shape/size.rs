//! How large a shape's table is at least.

use std::ops::RangeInclusive;

use super::sql::{DEFAULT_DIMENSIONS, DEFAULT_ITEMS, TEXT_KEY_BYTES};
use super::{Feature, KeyType, TableShape};

/// A row's header and its line pointer.
const ROW_OVERHEAD: f64 = 28.0;
/// PostgreSQL may compress a value that is larger.
const TOAST_THRESHOLD: u32 = 1900;

impl TableShape {
    /// It errs low, since a shape that would fit must not be refused.
    pub fn least_table_bytes(&self) -> u64 {
        let (mut width, mut prefix, mut nulls) = (None, 0, 0.0);
        for feature in self.features() {
            match *feature {
                Feature::Width(count) => width = Some(count),
                Feature::Prefix(count) => prefix = count,
                Feature::Nulls(share) => nulls = share,
                _ => {}
            }
        }
        let value = f64::from(least_value_bytes(self.key_type, width, prefix));
        (self.rows as f64 * (ROW_OVERHEAD + (1.0 - nulls) * value)) as u64
    }
}

fn least_value_bytes(key_type: KeyType, width: Option<u32>, prefix: u32) -> u32 {
    // Each of a value's parts takes some bytes of `sizes`. Compression is sure to leave only
    // `random_bytes` of a part, and nothing of the prefix.
    let stored = |parts: u32, sizes: RangeInclusive<u32>, random_bytes: u32| {
        if sizes.end() * (prefix + parts) > TOAST_THRESHOLD {
            random_bytes * parts
        } else {
            sizes.start() * (prefix + parts)
        }
    };
    let collection = |sizes| stored(width.unwrap_or(DEFAULT_ITEMS), sizes, 3);
    match key_type {
        KeyType::Integer => 4,
        KeyType::Bigint | KeyType::Timestamp | KeyType::Timestamptz | KeyType::Inet => 8,
        KeyType::Int4Range => 12,
        KeyType::Uuid | KeyType::Point => 16,
        KeyType::Int8Range | KeyType::TsRange | KeyType::TstzRange => 20,
        KeyType::Box => 32,
        KeyType::Text => stored(width.unwrap_or(TEXT_KEY_BYTES), 1..=1, 1),
        KeyType::IntegerArray => collection(4..=4),
        KeyType::TextArray | KeyType::Tsvector => collection(7..=16),
        KeyType::Jsonb => collection(16..=32),
        // pgvector does not compress.
        KeyType::Vector(dimensions) => 4 * dimensions.or(width).unwrap_or(DEFAULT_DIMENSIONS),
    }
}
