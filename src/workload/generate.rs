//! Rows from a description: a distribution gives numbers, and the type turns them into values.

use rand::{RngExt, SeedableRng};
use rand_distr::{StandardNormal, Zipf};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use super::order::Order;
use crate::engine::rows::Rows;
use crate::engine::value::geometry::{Point, Rect};
use crate::engine::value::inet::{Family, Inet};
use crate::engine::value::range::{Element, Range};
use crate::engine::value::{BadValue, Value, ValueType};
use crate::error::{Result, bad_input};

/// Every integer up to here is exact as an f64.
const LARGEST: f64 = (1u64 << 53) as f64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Distribution {
    Series,
    Uniform,
    Clustered,
    Skewed,
}

/// The `[values]` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Values {
    distribution: Distribution,
    min: f64,
    max: f64,
    step: f64,
    clusters: u32,
    spread: f64,
    distinct: u32,
    skew: f64,
    width: f64,
    mask: u8,
    nulls: f64,
    empty: f64,
    ipv6: f64,
}

impl Default for Values {
    fn default() -> Values {
        Values {
            distribution: Distribution::Series,
            min: 1.0,
            max: 1e6,
            step: 1.0,
            clusters: 10,
            spread: 0.01,
            distinct: 1000,
            skew: 1.0,
            width: 20.0,
            mask: 32,
            nulls: 0.0,
            empty: 0.0,
            ipv6: 0.0,
        }
    }
}

impl Values {
    pub fn natural_order(&self) -> Order {
        if self.distribution == Distribution::Series {
            Order::Ordered
        } else {
            Order::Shuffled
        }
    }

    pub fn check(&self) -> Result<()> {
        let lowest_max = if self.distribution == Distribution::Series {
            -LARGEST
        } else {
            self.min
        };
        for (key, value, allowed) in [
            ("min", self.min, -LARGEST..=LARGEST),
            ("max", self.max, lowest_max..=LARGEST),
            ("step", self.step, 0.0..=LARGEST),
            ("clusters", self.clusters.into(), 1.0..=1e9),
            ("spread", self.spread, 0.0..=1.0),
            ("distinct", self.distinct.into(), 1.0..=1e9),
            ("skew", self.skew, 0.0..=10.0),
            ("width", self.width, 0.0..=LARGEST),
            ("mask", self.mask.into(), 0.0..=32.0),
            ("nulls", self.nulls, 0.0..=1.0),
            ("empty", self.empty, 0.0..=1.0),
            ("ipv6", self.ipv6, 0.0..=1.0),
        ] {
            if !allowed.contains(&value) {
                return Err(bad_input!(
                    "values.{key} is {value}; it must be from {} to {}",
                    allowed.start(),
                    allowed.end()
                ));
            }
        }
        Ok(())
    }

    fn uniform(&self, random: &mut Pcg64Mcg) -> Point {
        let mut coordinate = || self.min + (self.max - self.min) * random.random::<f64>();
        Point {
            x: coordinate(),
            y: coordinate(),
        }
    }

    /// The n-th of any number of fixed places, without storing them.
    fn landmark(&self, seed: u64, nth: u64) -> Point {
        self.uniform(&mut Pcg64Mcg::seed_from_u64(seed.rotate_left(32) ^ !nth))
    }

    /// Types of one dimension use `x` alone.
    fn position(&self, row: usize, seed: u64, ranks: &Zipf<f64>, random: &mut Pcg64Mcg) -> Point {
        match self.distribution {
            Distribution::Series => {
                let at = self.min + row as f64 * self.step;
                Point { x: at, y: at }
            }
            Distribution::Uniform => self.uniform(random),
            Distribution::Clustered => {
                let centre = self.landmark(seed, random.random_range(0..self.clusters).into());
                let mut near = |centre: f64| {
                    let offset = self.spread
                        * (self.max - self.min)
                        * random.sample::<f64, _>(StandardNormal);
                    (centre + offset).clamp(self.min, self.max)
                };
                Point {
                    x: near(centre.x),
                    y: near(centre.y),
                }
            }
            Distribution::Skewed => self.landmark(seed, random.sample(ranks) as u64),
        }
    }

    fn value<'a>(
        &self,
        value_type: ValueType,
        at: Point,
        random: &mut Pcg64Mcg,
        word: &'a mut Vec<u8>,
    ) -> Result<Value<'a>, BadValue> {
        let mut range = |element| {
            if random.random_bool(self.empty) {
                return Ok(Value::Range(element, Range::Empty));
            }
            let lower = (at.x - self.width / 2.0).floor();
            let range = Range::half_open(
                Some(whole(lower)?),
                Some(whole(lower + self.width.ceil())?),
                element,
            )?;
            Ok(Value::Range(element, range))
        };
        let out_of_range = |_| {
            BadValue(format!(
                "{} is out of range for {}",
                at.x.floor(),
                value_type.name()
            ))
        };
        Ok(match value_type {
            ValueType::Int4Range => range(Element::Int4)?,
            ValueType::Int8Range => range(Element::Int8)?,
            ValueType::Int4 => Value::Int4(whole(at.x)?.try_into().map_err(out_of_range)?),
            ValueType::Point => Value::Point(at),
            ValueType::Box => Value::Box(Rect::from_corners(
                at,
                Point {
                    x: at.x + self.width,
                    y: at.y + self.width,
                },
            )),
            ValueType::Text => Value::Text(spell(whole(at.x)?.unsigned_abs(), word)),
            ValueType::Inet => {
                let host = u128::from(u32::try_from(whole(at.x)?).map_err(out_of_range)?);
                Value::Inet(if random.random_bool(self.ipv6) {
                    Inet {
                        family: Family::V6,
                        mask: 96 + self.mask,
                        address: 0x2001_0DB8 << 96 | host,
                    }
                } else {
                    Inet {
                        family: Family::V4,
                        mask: self.mask,
                        address: host << 96,
                    }
                })
            }
        })
    }
}

fn whole(number: f64) -> Result<i64, BadValue> {
    if number.abs() <= LARGEST {
        Ok(number.floor() as i64)
    } else {
        Err(BadValue(format!("{number} is beyond 2^53")))
    }
}

/// A number as a pronounceable word. Near numbers share their first syllables.
fn spell(mut number: u64, word: &mut Vec<u8>) -> &[u8] {
    const CONSONANTS: &[u8; 16] = b"bcdfghklmnprstvz";
    const VOWELS: &[u8; 5] = b"aeiou";
    word.clear();
    while number > 0 || word.is_empty() {
        word.extend([
            VOWELS[(number % 5) as usize],
            CONSONANTS[(number / 5 % 16) as usize],
        ]);
        number /= 80;
    }
    word.reverse();
    word
}

pub fn rows(values: &Values, value_type: ValueType, count: usize, seed: u64) -> Result<Rows> {
    let ranks = Zipf::new(values.distinct.into(), values.skew)
        .map_err(|error| bad_input!("values.skew: {error}"))?;
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let (mut rows, mut buffer, mut word) = (Rows::new(value_type), Vec::new(), Vec::new());
    for row in 0..count {
        if random.random_bool(values.nulls) {
            rows.push(None);
            continue;
        }
        let at = values.position(row, seed, &ranks, &mut random);
        let value = values.value(value_type, at, &mut random, &mut word);
        let value = value.map_err(|error| {
            bad_input!("row {}: {error}; change values.min, max or step", row + 1)
        })?;
        rows.push(Some(value.encode(&mut buffer)));
    }
    Ok(rows)
}
