//! Parsers for the values of flags.

use std::time::Duration;

use clap::builder::RangedI64ValueParser;

use crate::config::row_count;
use crate::gate::Bound;
use crate::limits;
use crate::postgres::settings::Setting;

pub fn rows(text: &str) -> Result<usize, String> {
    row_count(text).map_err(|error| error.to_string())
}

pub fn variable(text: &str) -> Result<Setting, String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok(Setting::new(name, value)),
        _ => Err("give a name and a value, such as rows=20000".into()),
    }
}

pub fn samples(text: &str) -> Result<u64, String> {
    match row_count(text) {
        Ok(samples) if (1..=limits::SAMPLES).contains(&(samples as u64)) => Ok(samples as u64),
        _ => Err(format!("give a number from 1 to {}", limits::SAMPLES)),
    }
}

/// A number of rounds or of layouts.
pub fn repetitions() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i64::from(limits::RUNS))
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim_end_matches('s').parse().unwrap_or(0.0);
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if seconds > 0.0 => Ok(duration),
        _ => Err("give a number of seconds above 0".into()),
    }
}

pub fn percent(text: &str) -> Result<f64, String> {
    match text.trim().trim_end_matches('%').parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent),
        _ => Err("give a percentage such as 2 or 0.5%".into()),
    }
}

pub fn positive_percent(text: &str) -> Result<f64, String> {
    match percent(text)? {
        0.0 => Err("give a percentage above 0".into()),
        percent => Ok(percent),
    }
}

pub fn share_in_percent(text: &str) -> Result<f64, String> {
    match percent(text)? {
        // Nobody wants a recall of under 1%, but many write 0.95 for 95%.
        percent if percent > 1.0 && percent <= 100.0 => Ok(percent),
        _ => Err("give a percentage above 1 and up to 100, such as 95".into()),
    }
}

pub fn bound(text: &str) -> Result<Bound, String> {
    let (name, number) = text.rsplit_once('=').ok_or("write it as NAME=PERCENT")?;
    Ok(Bound {
        name: name.into(),
        percent: percent(number)?,
    })
}
