//! How points and boxes are read, divided and written.

use super::arrange::arrange_in_four;
use super::centroid::{Coordinate, Cut, cut_after, divide_near_median, half_in_pages};
use super::keys::{Keys, read_keys};
use super::pack::pack_pages;
use super::partition::{Division, Item, Space, per_page, subtree};
use crate::engine::build_error::BuildError;
use crate::engine::datum::Datum;
use crate::engine::opclass::{kd_point, rect};
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::tuple::LEAF_HEADER;
use crate::engine::value::geometry::{Point, Rect, fuzzy_gt, fuzzy_lt};

impl Coordinate for f64 {
    /// A search for a key on the cut may have to visit both sides, so the cut avoids them.
    fn between(low: f64, high: f64) -> f64 {
        let middle = low.midpoint(high);
        if middle.is_nan() { 0.0 } else { middle }
    }
}

/// Takes the items, their level and how many fill a page.
type Divide<const D: usize> = fn(&mut [Item<[f64; D]>], u32, usize) -> Division;

/// Keys of `D` coordinates whose stored value has a fixed size.
struct Floats<const D: usize> {
    encode: fn([f64; D], &mut [u8]),
    divide: Divide<D>,
}

impl<const D: usize> Space for Floats<D> {
    type Key = [f64; D];

    fn leaf_size(&self, _: &[f64; D]) -> usize {
        LEAF_HEADER + 8 * D
    }

    fn write_value(&self, key: &[f64; D], value: &mut [u8]) {
        (self.encode)(*key, value);
    }

    fn divide(&self, items: &mut [Item<[f64; D]>], level: u32) -> Division {
        (self.divide)(items, level, per_page(LEAF_HEADER + 8 * D))
    }
}

impl<const D: usize> Floats<D> {
    fn build(
        &self,
        rows: &Rows,
        key: impl Fn(Datum) -> [f64; D] + Sync,
    ) -> Result<Vec<Page>, BuildError> {
        let without_nan = |value: Datum| {
            Some(key(value)).filter(|key| !key.iter().any(|coordinate| coordinate.is_nan()))
        };
        let Keys {
            mut values,
            mut nulls,
        } = read_keys(rows, without_nan).ok_or(BuildError::Unordered)?;
        Ok(pack_pages(self, subtree(self, &mut values, 0)?, &mut nulls))
    }
}

fn points(rows: &Rows, divide: Divide<2>) -> Result<Vec<Page>, BuildError> {
    let encode =
        |[x, y]: [f64; 2], value: &mut [u8]| value.copy_from_slice(&Point { x, y }.encode());
    Floats { encode, divide }.build(rows, |value| {
        let Point { x, y } = Point::decode(value);
        [x, y]
    })
}

pub fn quad_points(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    points(rows, |items, _, per_page| {
        let cut = Cut {
            per_page,
            dimensions: 2,
        };
        let ([x, y], counts) = divide_near_median(items, cut, |items, [x, y]| {
            arrange_in_four(
                items,
                |key| !fuzzy_lt(key[0], x),
                |key| !fuzzy_lt(key[1], y),
                |key| !fuzzy_gt(key[1], y),
            )
        });
        Division::unlabelled(Point { x, y }.encode().into(), counts)
    })
}

/// Always cuts in two, with ties on both sides: PostgreSQL refuses an allTheSame tuple in a k-d
/// tree.
pub fn kd_points(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    points(rows, |items, level, per_page| {
        let low_side = half_in_pages(items.len(), per_page);
        let boundary = cut_after(items, low_side, kd_point::axis(level));
        let counts = vec![low_side, items.len() - low_side];
        Division::unlabelled(boundary.to_le_bytes().into(), counts)
    })
}

pub fn boxes(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let divide = |items: &mut [Item<[f64; 4]>], _, per_page| {
        let cut = Cut {
            per_page,
            dimensions: 2,
        };
        let (centroid, counts) = divide_near_median(items, cut, |mut items, centroid| {
            let in_four = |items: &mut [Item<[f64; 4]>], axis: usize| {
                let not_above = |axis: usize| move |key: &[f64; 4]| key[axis] <= centroid[axis];
                arrange_in_four(
                    items,
                    not_above(axis),
                    not_above(axis + 1),
                    not_above(axis + 1),
                )
            };
            let columns = in_four(items, 0);
            columns
                .iter()
                .filter_map(|count| items.split_off_mut(..*count))
                .flat_map(|column| in_four(column, 2))
                .collect()
        });
        Division::unlabelled(rect::from_axes(centroid).encode().into(), counts)
    };
    let encode = |key, value: &mut [u8]| value.copy_from_slice(&rect::from_axes(key).encode());
    Floats { encode, divide }.build(rows, |value| rect::axes(Rect::decode(value)))
}
