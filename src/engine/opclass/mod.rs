//! SP-GiST operator classes. A class is one file that defines an [`OpClass`], and an entry in
//! [`ALL`].

pub mod inet;
mod interface;
pub mod kd_point;
pub mod nesting;
pub mod other_range;
pub mod quad_point;
pub mod range;
pub mod rect;
pub mod text;

pub use inet::INET_OPS;
pub use interface::*;
pub use kd_point::KD_POINT_OPS;
pub use quad_point::QUAD_POINT_OPS;
pub use range::RANGE_OPS;
pub use rect::BOX_OPS;
pub use text::TEXT_OPS;

/// The first class of a type is its default.
pub static ALL: &[&OpClass] = &[
    &RANGE_OPS,
    &QUAD_POINT_OPS,
    &KD_POINT_OPS,
    &BOX_OPS,
    &TEXT_OPS,
    &INET_OPS,
];

pub fn named(name: &str) -> Option<&'static OpClass> {
    ALL.iter()
        .copied()
        .find(|class| class.name.eq_ignore_ascii_case(name))
}

/// Serializes a reference to a class as its name.
pub mod by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::OpClass;

    pub fn serialize<S: Serializer>(class: &&'static OpClass, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(class.name)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<&'static OpClass, D::Error> {
        super::named(&String::deserialize(input)?)
            .ok_or_else(|| D::Error::custom("unknown operator class"))
    }
}
