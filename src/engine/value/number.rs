//! Numbers as PostgreSQL reads them.

use std::num::IntErrorKind::{NegOverflow, PosOverflow};

use super::bad_value::BadValue;
use super::element::Element;

pub fn integer(text: &str, element: Element) -> Result<i64, BadValue> {
    match text.trim().parse::<i64>() {
        Ok(number) if element.holds(number) => Ok(number),
        Err(error) if !matches!(error.kind(), PosOverflow | NegOverflow) => {
            Err(BadValue::new(text, "is not an integer"))
        }
        _ => Err(BadValue::new(
            text,
            format_args!("is out of range for {}", element.name()),
        )),
    }
}

pub fn float(text: &str) -> Result<f64, BadValue> {
    let trimmed = text.trim();
    let number: f64 = trimmed
        .parse()
        .map_err(|_| BadValue::new(text, "is not a number"))?;
    // Rust rounds to infinity or zero where PostgreSQL refuses.
    let mut mantissa = trimmed
        .bytes()
        .take_while(|byte| !matches!(byte, b'e' | b'E'));
    if (number.is_infinite() || number == 0.0) && mantissa.any(|byte| matches!(byte, b'1'..=b'9')) {
        return Err(BadValue::new(text, "is out of range for double precision"));
    }
    Ok(number)
}
