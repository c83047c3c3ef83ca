//! Which shape to try next: first each feature by itself, and then mixtures.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::config::shape::{Feature, KeyType, RowOrder, TableShape};

/// Each is far enough from the plain table to take other paths through the code. Those that differ
/// most from each other come first, in case the time runs out.
fn features_for(key_type: KeyType) -> Vec<Feature> {
    let (width, prefix) = match key_type {
        KeyType::Text => (200, 100),
        KeyType::Vector(_) => (96, 8),
        _ if key_type.is_collection() => (25, 5),
        _ => (1, 8),
    };
    let mut features = vec![
        Feature::Order(RowOrder::Sorted),
        Feature::Distinct(10),
        Feature::Width(width),
        Feature::Prefix(prefix),
        Feature::Overlap(100),
        Feature::Nulls(0.5),
        Feature::Clusters(10),
        Feature::Order(RowOrder::Reversed),
        Feature::Memory(1),
        Feature::Workers(2),
        Feature::Skew(8.0),
        Feature::Order(RowOrder::Sawtooth),
        Feature::Order(RowOrder::NearlySorted),
        Feature::Distinct(1000),
    ];
    features.retain(|feature| key_type.can_have(*feature));
    features
}

pub struct ShapeSupply {
    plain: TableShape,
    features: Vec<Feature>,
    random: Pcg64Mcg,
}

impl ShapeSupply {
    pub fn new(plain: TableShape) -> ShapeSupply {
        ShapeSupply {
            features: features_for(plain.key_type),
            random: Pcg64Mcg::seed_from_u64(plain.seed),
            plain,
        }
    }

    /// The plain shape, and those with one feature.
    pub fn simple_shapes(&self) -> Vec<TableShape> {
        let with_one = self
            .features
            .iter()
            .map(|feature| self.plain.with(*feature));
        [self.plain.clone()].into_iter().chain(with_one).collect()
    }

    /// Half of them add a feature to the `worst` shape so far, which may make it worse still.
    pub fn mixture(&mut self, worst: Option<&TableShape>) -> TableShape {
        let (mut shape, added) = match worst {
            Some(worst) if self.random.random_bool(0.5) => (worst.clone(), 1),
            _ => (self.plain.clone(), self.random.random_range(2..=4)),
        };
        for feature in self.features.sample(&mut self.random, added) {
            shape = shape.with(*feature);
        }
        shape
    }
}
