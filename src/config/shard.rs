//! `--shard`.

use std::fmt;

use crate::error::{Result, bad_input};

/// One of several parts of a sweep or a check, counted from 1.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Shard {
    number: usize,
    of: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, of: 1 };

    pub fn parse(text: &str) -> Result<Shard> {
        let (number, of) = text.split_once('/').unwrap_or_default();
        match (number.trim().parse(), of.trim().parse()) {
            (Ok(number @ 1..), Ok(of)) if number <= of => Ok(Shard { number, of }),
            _ => Err(bad_input!(
                "write it as I/N, with I from 1 to N, such as 2/3"
            )),
        }
    }

    pub fn has(self, position: usize) -> bool {
        position % self.of == self.number - 1
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.of)
    }
}
