//! The types that a shape's column can have.

use std::fmt;

use serde::Serialize;

use super::feature::{Feature, WIDEST, within};
use crate::error::{Result, unknown_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum KeyType {
    Integer,
    Bigint,
    Text,
    Uuid,
    Timestamp,
    Timestamptz,
    Int4Range,
    Int8Range,
    TsRange,
    TstzRange,
    Point,
    Box,
    Inet,
    IntegerArray,
    TextArray,
    Jsonb,
    Tsvector,
    /// With its dimensions, unless the shape's width gives them.
    Vector(Option<u32>),
}

/// A type is printed by the first of its names.
const NAMES: [(&str, KeyType); 23] = [
    ("integer", KeyType::Integer),
    ("bigint", KeyType::Bigint),
    ("text", KeyType::Text),
    ("uuid", KeyType::Uuid),
    ("timestamp", KeyType::Timestamp),
    ("timestamptz", KeyType::Timestamptz),
    ("int4range", KeyType::Int4Range),
    ("int8range", KeyType::Int8Range),
    ("tsrange", KeyType::TsRange),
    ("tstzrange", KeyType::TstzRange),
    ("point", KeyType::Point),
    ("box", KeyType::Box),
    ("inet", KeyType::Inet),
    ("integer[]", KeyType::IntegerArray),
    ("text[]", KeyType::TextArray),
    ("jsonb", KeyType::Jsonb),
    ("tsvector", KeyType::Tsvector),
    ("vector", KeyType::Vector(None)),
    ("int", KeyType::Integer),
    ("int4", KeyType::Integer),
    ("int8", KeyType::Bigint),
    ("int[]", KeyType::IntegerArray),
    ("int4[]", KeyType::IntegerArray),
];

impl KeyType {
    pub fn named(name: &str) -> Result<KeyType> {
        let name = name.trim().to_lowercase();
        if let Some(dimensions) = name
            .strip_prefix("vector(")
            .and_then(|rest| rest.strip_suffix(')'))
        {
            let dimensions = within(dimensions, 1..=WIDEST).map_err(|error| error.at(&name))?;
            return Ok(KeyType::Vector(Some(dimensions)));
        }
        match NAMES.iter().find(|(known, _)| *known == name) {
            Some((_, key_type)) => Ok(*key_type),
            None => {
                let all: Vec<String> = KeyType::all().iter().map(ToString::to_string).collect();
                let unknown = unknown_name("type of a shape", &name, NAMES.map(|(known, _)| known));
                Err(unknown.then(&format!("the types are {}", all.join(", "))))
            }
        }
    }

    pub fn all() -> Vec<KeyType> {
        let mut all = Vec::new();
        for (_, key_type) in NAMES {
            if !all.contains(&key_type) {
                all.push(key_type);
            }
        }
        all
    }

    /// Whether a value is made of items.
    pub fn is_collection(self) -> bool {
        use KeyType::{IntegerArray, Jsonb, TextArray, Tsvector};
        matches!(self, IntegerArray | TextArray | Jsonb | Tsvector)
    }

    pub fn can_have(self, feature: Feature) -> bool {
        use KeyType::{Box, Inet, Int4Range, Int8Range, Text, TsRange, TstzRange, Uuid, Vector};
        let is_of_this_type = match feature {
            Feature::Width(_) => matches!(self, Text | Vector(None)),
            Feature::Prefix(_) => matches!(self, Text | Uuid | Inet | Vector(_)),
            Feature::Overlap(_) => {
                matches!(self, Int4Range | Int8Range | TsRange | TstzRange | Box)
            }
            _ => true,
        };
        is_of_this_type || self.is_collection()
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let KeyType::Vector(Some(dimensions)) = self {
            return write!(formatter, "vector({dimensions})");
        }
        let named = NAMES.iter().find(|(_, key_type)| key_type == self);
        formatter.write_str(named.expect("every type has a name").0)
    }
}
