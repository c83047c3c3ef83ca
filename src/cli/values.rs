//! Parsers for the values of flags.

use std::time::Duration;

use crate::gate::Bound;
use crate::{limits, units};

/// `100000`, `100_000`, `100k`, `2M` or `1e6`.
pub fn rows(text: &str) -> Result<usize, String> {
    let plain = text
        .trim()
        .to_lowercase()
        .replace(['_', ','], "")
        .replace('k', "e3")
        .replace('m', "e6");
    match plain.parse::<f64>() {
        Ok(rows) if rows.fract() == 0.0 && (1.0..=limits::ROWS as f64).contains(&rows) => {
            Ok(rows as usize)
        }
        _ => Err(format!(
            "give a whole number of rows from 1 to the limit of {}",
            units::count(limits::ROWS as u64)
        )),
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .filter(|seconds| *seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "give a number of seconds above 0".into())
}

pub fn percent(text: &str) -> Result<f64, String> {
    let percent = text.trim().trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or_else(|| "give a percentage such as 2 or 0.5%".into())
}

pub fn bound(text: &str) -> Result<Bound, String> {
    let (name, number) = text.rsplit_once('=').ok_or("write it as NAME=PERCENT")?;
    Ok(Bound {
        name: name.into(),
        percent: percent(number)?,
    })
}
