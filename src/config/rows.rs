//! A number of rows, as people type it.

use crate::error::{Result, bad_input};
use crate::{limits, units};

/// `100000`, `100_000`, `100k`, `2M` or `1e6`.
pub fn row_count(text: &str) -> Result<usize> {
    let digits = text.trim().to_lowercase().replace(['_', ','], "");
    let allowed = 1.0..=limits::ROWS as f64;
    match digits.replace('k', "e3").replace('m', "e6").parse::<f64>() {
        Ok(rows) if rows.fract() == 0.0 && allowed.contains(&rows) => Ok(rows as usize),
        _ => Err(bad_input!(
            "give a whole number of rows from 1 to the limit of {}",
            units::count(limits::ROWS as u64)
        )),
    }
}
