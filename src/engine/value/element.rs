//! The integer types that a range can be of.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Int4,
    Int8,
}

impl Element {
    #[inline(always)]
    pub fn range_oid(self) -> u32 {
        match self {
            Element::Int4 => 3904,
            Element::Int8 => 3926,
        }
    }

    #[inline(always)]
    pub fn of_range_oid(oid: u32) -> Option<Element> {
        [Element::Int4, Element::Int8]
            .into_iter()
            .find(|element| element.range_oid() == oid)
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        match self {
            Element::Int4 => 4,
            Element::Int8 => 8,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Element::Int4 => "int4",
            Element::Int8 => "int8",
        }
    }

    pub fn holds(self, number: i64) -> bool {
        self == Element::Int8 || i32::try_from(number).is_ok()
    }
}
