//! A shape: a table `t(k)` that a few words describe, such as `type=text order=sorted nulls=0.5`.

mod feature;
mod key_type;
mod size;
mod sql;

use std::fmt;

use serde::Serialize;

use super::rows::row_count;
use crate::error::{Result, bad_input, unknown_name};
use crate::workload::{DEFAULT_SEED, Overrides};
pub use feature::{Feature, RowOrder};
pub use key_type::KeyType;
pub use sql::ShapeWorkload;

/// What a workload's name begins with if it is a shape.
pub const SHAPE_PREFIX: &str = "shape:";
const DEFAULT_ROWS: usize = 100_000;
const BASICS: [&str; 3] = ["type", "rows", "seed"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TableShape {
    pub key_type: KeyType,
    pub rows: usize,
    pub seed: u64,
    /// How it differs from distinct, evenly spread values in random order. At most one of a name.
    features: Vec<Feature>,
}

impl TableShape {
    pub fn plain(key_type: KeyType) -> TableShape {
        TableShape {
            key_type,
            rows: DEFAULT_ROWS,
            seed: DEFAULT_SEED,
            features: Vec::new(),
        }
    }

    /// Words of the form `NAME=VALUE`, with spaces, commas or `+` between them.
    pub fn parse(text: &str) -> Result<TableShape> {
        let words = text.split([' ', ',', '+']).filter(|word| !word.is_empty());
        let mut pairs = Vec::new();
        for word in words {
            let Some((name, value)) = word.split_once('=') else {
                return Err(bad_input!("write {word:?} as NAME=VALUE"));
            };
            pairs.push((name.to_lowercase(), value));
        }
        let Some((_, type_name)) = pairs.iter().find(|(name, _)| name == "type") else {
            return Err(bad_input!("a shape needs a type, as in type=text"));
        };
        let mut shape = TableShape::plain(KeyType::named(type_name)?);
        for (name, value) in &pairs {
            shape.set(name, value)?;
        }
        Ok(shape)
    }

    pub fn has_word(name: &str) -> bool {
        BASICS.contains(&name) || Feature::NAMES.contains(&name)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match name {
            "type" => self.key_type = KeyType::named(value)?,
            "rows" => self.rows = row_count(value)?,
            "seed" => self.seed = seed(value)?,
            _ if TableShape::has_word(name) => *self = self.with(Feature::parse(name, value)?),
            _ => {
                let known = BASICS.into_iter().chain(Feature::NAMES);
                return Err(unknown_name("part of a shape", name, known));
            }
        }
        match self
            .features
            .iter()
            .find(|feature| !self.key_type.can_have(**feature))
        {
            Some(feature) => Err(bad_input!("{} cannot have {feature}", self.key_type)),
            None => Ok(()),
        }
    }

    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// It replaces any feature of the same name.
    pub fn with(&self, feature: Feature) -> TableShape {
        let mut shape = self.without(feature);
        if feature != Feature::Order(RowOrder::Shuffled) {
            shape.features.push(feature);
        }
        let place = |name| Feature::NAMES.iter().position(|known| *known == name);
        shape.features.sort_by_key(|feature| place(feature.name()));
        shape
    }

    pub fn without(&self, feature: Feature) -> TableShape {
        let mut shape = self.clone();
        shape.features.retain(|own| own.name() != feature.name());
        shape
    }

    pub fn overridden(&self, overrides: Overrides) -> TableShape {
        let mut shape = match overrides.order {
            Some(order) => self.with(Feature::Order(order.into())),
            None => self.clone(),
        };
        shape.rows = overrides.rows.unwrap_or(self.rows);
        shape.seed = overrides.seed.unwrap_or(self.seed);
        shape
    }
}

pub(super) fn seed(text: &str) -> Result<u64> {
    text.parse()
        .map_err(|_| bad_input!("a seed is a whole number, not {text:?}"))
}

impl fmt::Display for TableShape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "type={} rows={}", self.key_type, self.rows)?;
        if self.seed != DEFAULT_SEED {
            write!(formatter, " seed={}", self.seed)?;
        }
        for feature in &self.features {
            write!(formatter, " {feature}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_reads_back_as_it_is_printed() {
        let shape =
            TableShape::parse("Nulls=0.5+type=INT,memory=2MB order=ordered rows=2k").unwrap();
        let printed = "type=integer rows=2000 order=sorted nulls=0.5 memory=2MB";
        assert_eq!(shape.to_string(), printed);
        assert_eq!(TableShape::parse(printed).unwrap(), shape);
    }

    #[test]
    fn a_bad_shape_is_refused_with_its_cause() {
        for (text, cause) in [
            ("rows=5", "needs a type"),
            ("type=txet", "did you mean \"text\""),
            ("type=text nuls=0.5", "did you mean \"nulls\""),
            ("type=text nulls=2", "from 0 to 1"),
            ("type=text skew=NaN", "from 1 to 100"),
            ("type=text sorted", "NAME=VALUE"),
            ("type=uuid overlap=5", "uuid cannot have overlap=5"),
            ("type=vector(8) width=5", "vector(8) cannot have width=5"),
        ] {
            let refusal = TableShape::parse(text).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{text}: {refusal}");
        }
    }
}
