//! Reads one row of a result into a Rust value: a struct by the names of the columns, and anything
//! else from the first column. A value that does not fit its type is an error.

use serde::de::value::{Error as DecodeError, MapDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::error::{Context, Result};

/// One value, as the server's text. A null is empty.
pub(super) struct Cell {
    pub column: String,
    pub text: String,
    pub is_null: bool,
}

pub(super) fn decode<T: DeserializeOwned>(row: &[Cell]) -> Result<T> {
    T::deserialize(Cells(row)).or_fail("cannot read the server's answer")
}

/// A whole row, or one cell of it.
struct Cells<'a>(&'a [Cell]);

impl Cells<'_> {
    fn text(&self) -> &str {
        self.0.first().map_or("", |cell| &cell.text)
    }

    /// The message leaves the value out, since it may be a row's.
    fn mismatch(&self, wanted: &str) -> DecodeError {
        let column = self.0.first().map_or("", |cell| &cell.column);
        DecodeError::custom(format_args!("the column {column:?} is no {wanted}"))
    }
}

macro_rules! parse_numbers {
    ($($method:ident $visit:ident $number:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            let number = self.text().parse::<$number>();
            visitor.$visit(number.map_err(|_| self.mismatch(stringify!($number)))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cells<'_> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_str(self.text())
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.text() {
            "t" => visitor.visit_bool(true),
            "f" => visitor.visit_bool(false),
            _ => Err(self.mismatch("boolean")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.text() {
            "" => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        let cells = self.0.chunks(1);
        let named = cells.map(|cell| (cell[0].column.as_str(), Cells(cell)));
        visitor.visit_map(MapDeserializer::new(named))
    }

    parse_numbers!(
        deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64,
        deserialize_i32 visit_i32 i32, deserialize_f64 visit_f64 f64
    );

    forward_to_deserialize_any! {
        i8 i16 i64 u8 f32 char str string bytes byte_buf unit unit_struct newtype_struct seq tuple
        tuple_struct map enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de> for Cells<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Table {
        pages: u64,
        workers: Option<u32>,
    }

    fn table(workers: &str, pages: &str) -> Result<Table> {
        let cell = |column: &str, text: &str| Cell {
            column: column.into(),
            text: text.into(),
            is_null: text.is_empty(),
        };
        decode(&[cell("workers", workers), cell("pages", pages)])
    }

    #[test]
    fn columns_are_found_by_name_and_a_null_is_none() {
        assert_eq!(
            table("", "7").unwrap(),
            Table {
                pages: 7,
                workers: None
            }
        );
    }

    #[test]
    fn what_is_no_number_is_an_error_that_names_the_column_and_not_the_value() {
        for pages in ["", "secret", "-1", "1.5"] {
            let message = table("2", pages).unwrap_err().to_string();
            assert!(
                message.ends_with("the column \"pages\" is no u64"),
                "{message}"
            );
        }
        assert!(table("many", "1").is_err());
    }
}
