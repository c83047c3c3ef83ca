//! One way in which a shape differs from the plain table.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::Serialize;

use crate::config::row_count;
use crate::error::{Result, bad_input, unknown_name};
use crate::workload::Order;

pub(super) const WIDEST: u32 = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum Feature {
    Order(RowOrder),
    /// The number of different values.
    Distinct(usize),
    /// The power to which a uniform draw is raised to pick a value, so that low ones are common.
    Skew(f64),
    /// Their share of the rows.
    Nulls(f64),
    /// Bytes of a text, items of a collection, or dimensions of a vector.
    Width(u32),
    /// How many leading bytes, items or dimensions all values share.
    Prefix(u32),
    /// The number of tight groups in which the values lie.
    Clusters(u32),
    /// About how many other values each one overlaps, or shares an item with.
    Overlap(u32),
    /// `maintenance_work_mem`, in megabytes.
    Memory(u32),
    Workers(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum RowOrder {
    Shuffled,
    Sorted,
    Reversed,
    Sawtooth,
    NearlySorted,
}

impl RowOrder {
    const ALL: [RowOrder; 5] = [
        RowOrder::Shuffled,
        RowOrder::Sorted,
        RowOrder::Reversed,
        RowOrder::Sawtooth,
        RowOrder::NearlySorted,
    ];

    fn name(self) -> &'static str {
        match self {
            RowOrder::Shuffled => "shuffled",
            RowOrder::Sorted => "sorted",
            RowOrder::Reversed => "reversed",
            RowOrder::Sawtooth => "sawtooth",
            RowOrder::NearlySorted => "nearly-sorted",
        }
    }

    fn named(name: &str) -> Result<RowOrder> {
        if name.eq_ignore_ascii_case(Order::Ordered.name()) {
            return Ok(RowOrder::Sorted);
        }
        let mut all = RowOrder::ALL.into_iter();
        all.find(|order| order.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| unknown_name("order", name, RowOrder::ALL.map(RowOrder::name)))
    }
}

impl From<Order> for RowOrder {
    fn from(order: Order) -> RowOrder {
        match order {
            Order::Ordered => RowOrder::Sorted,
            Order::Reversed => RowOrder::Reversed,
            Order::Shuffled => RowOrder::Shuffled,
        }
    }
}

impl Feature {
    pub const NAMES: [&str; 10] = [
        "order", "distinct", "skew", "nulls", "width", "prefix", "clusters", "overlap", "memory",
        "workers",
    ];

    pub(super) fn parse(name: &str, value: &str) -> Result<Feature> {
        let feature = match name {
            "order" => RowOrder::named(value).map(Feature::Order),
            "distinct" => row_count(value).map(Feature::Distinct),
            "skew" => within(value, 1.0..=100.0).map(Feature::Skew),
            "nulls" => within(value, 0.0..=1.0).map(Feature::Nulls),
            "width" => within(value, 1..=WIDEST).map(Feature::Width),
            "prefix" => within(value, 0..=WIDEST).map(Feature::Prefix),
            "clusters" => within(value, 1..=1_000_000).map(Feature::Clusters),
            "overlap" => within(value, 1..=1_000_000).map(Feature::Overlap),
            "memory" => megabytes(value).map(Feature::Memory),
            "workers" => within(value, 0..=64).map(Feature::Workers),
            _ => Err(unknown_name("part of a shape", name, Feature::NAMES)),
        };
        feature.map_err(|error| error.at(format_args!("{name}={value}")))
    }

    pub fn name(self) -> &'static str {
        match self {
            Feature::Order(_) => "order",
            Feature::Distinct(_) => "distinct",
            Feature::Skew(_) => "skew",
            Feature::Nulls(_) => "nulls",
            Feature::Width(_) => "width",
            Feature::Prefix(_) => "prefix",
            Feature::Clusters(_) => "clusters",
            Feature::Overlap(_) => "overlap",
            Feature::Memory(_) => "memory",
            Feature::Workers(_) => "workers",
        }
    }

    pub fn value(self) -> String {
        match self {
            Feature::Order(order) => order.name().into(),
            Feature::Distinct(count) => count.to_string(),
            Feature::Skew(number) | Feature::Nulls(number) => number.to_string(),
            Feature::Memory(megabytes) => format!("{megabytes}MB"),
            Feature::Width(count)
            | Feature::Prefix(count)
            | Feature::Clusters(count)
            | Feature::Overlap(count)
            | Feature::Workers(count) => count.to_string(),
        }
    }
}

impl Display for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}={}", self.name(), self.value())
    }
}

pub(super) fn within<T: FromStr + PartialOrd + Display>(
    text: &str,
    allowed: RangeInclusive<T>,
) -> Result<T> {
    match text.parse() {
        Ok(number) if allowed.contains(&number) => Ok(number),
        _ => Err(bad_input!(
            "give a number from {} to {}",
            allowed.start(),
            allowed.end()
        )),
    }
}

fn megabytes(text: &str) -> Result<u32> {
    let text = text.to_uppercase();
    match (text.strip_suffix("MB"), text.strip_suffix("GB")) {
        (Some(number), _) => within(number, 1..=1_000_000),
        (_, Some(number)) => Ok(1024 * within(number, 1..=1000)?),
        _ => Err(bad_input!("give a size such as 4MB or 1GB")),
    }
}
