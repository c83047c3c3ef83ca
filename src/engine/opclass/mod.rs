//! SP-GiST operator classes. A class is one file that defines an [`OpClass`], and one line below.

mod interface;

pub use interface::*;

macro_rules! register {
    ($($file:ident :: $class:ident,)*) => {
        $(pub mod $file; pub use $file::$class;)*
        /// The first class of a type is its default.
        pub static ALL: &[&OpClass] = &[$(&$class),*];
    };
}

register! {
    range::RANGE_OPS,
    quad_point::QUAD_POINT_OPS,
    kd_point::KD_POINT_OPS,
    rect::BOX_OPS,
    text::TEXT_OPS,
    inet::INET_OPS,
}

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
