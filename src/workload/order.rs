//! The order in which rows lie in the heap, and so are inserted.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use crate::engine::rows::Rows;
use crate::engine::value::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Ordered,
    Reversed,
    Shuffled,
}

impl Order {
    pub fn name(self) -> &'static str {
        match self {
            Order::Ordered => "ordered",
            Order::Reversed => "reversed",
            Order::Shuffled => "shuffled",
        }
    }
}

pub fn arrange(rows: Rows, order: Order, seed: u64) -> Rows {
    let key = |row: &usize| {
        rows.value(*row)
            .and_then(|value| rows.value_type.decode(value))
            .map(sort_key)
    };
    let non_null = || rows.all().filter(|row| rows.value(*row).is_some());
    if order == Order::Ordered && non_null().is_sorted_by_key(|row| key(&row)) {
        return rows;
    }
    let mut positions: Vec<usize> = rows.all().collect();
    if order == Order::Shuffled {
        positions.shuffle(&mut Pcg64Mcg::seed_from_u64(!seed));
    } else {
        // Nulls have no place in the order, so they stay scattered where they are.
        let mut sorted: Vec<usize> = non_null().collect();
        sorted.sort_by_cached_key(key);
        for (position, row) in non_null().zip(sorted) {
            positions[position] = row;
        }
    }
    if order == Order::Reversed {
        positions.reverse();
    }
    rows.select(positions)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey<'a> {
    Numbers(i128, i128),
    Bytes(&'a [u8]),
}

fn sort_key(value: Value<'_>) -> SortKey<'_> {
    let float =
        |number: f64| i128::from(number.abs().to_bits()) * if number < 0.0 { -1 } else { 1 };
    match value {
        Value::Range(_, range) => range
            .span()
            .map_or(SortKey::Numbers(i128::MIN, i128::MIN), |span| {
                SortKey::Numbers(span.lower, span.upper)
            }),
        Value::Point(point) => SortKey::Numbers(float(point.x), float(point.y)),
        Value::Box(rect) => SortKey::Numbers(float(rect.low.x), float(rect.low.y)),
        Value::Text(bytes) => SortKey::Bytes(bytes),
        Value::Inet(inet) => {
            SortKey::Numbers(inet.family as i128, (inet.address ^ 1 << 127) as i128)
        }
        Value::Int4(number) => SortKey::Numbers(number.into(), 0),
    }
}
