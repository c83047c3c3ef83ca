//! Figures of one profile, or of one before and one after, in a single cell.

use std::collections::BTreeSet;

use crate::profile::Profile;
use crate::units::{amount, count};

/// As in `24.1 -> 0`. Figures that read the same are given once, and zeros alone give nothing.
pub fn figures(values: impl IntoIterator<Item = f64>) -> String {
    let figure = |value: f64| match value {
        _ if value.fract() == 0.0 => count(value as u64),
        ..0.005 => "<0.01".into(),
        _ => amount(value),
    };
    let mut figures = Vec::from_iter(values.into_iter().map(figure));
    figures.dedup();
    if figures == ["0"] {
        return String::new();
    }
    figures.join(" -> ")
}

/// How counts are given: for each row where all profiles know their rows, and otherwise whole.
#[derive(Clone, Copy)]
pub struct Counts {
    is_per_row: bool,
}

impl Counts {
    pub fn of<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Counts {
        let mut counted = profiles.into_iter().flat_map(|profile| &profile.work);
        Counts {
            is_per_row: counted.all(|work| work.rows > 0),
        }
    }

    pub fn heading(self, what: &str) -> String {
        if self.is_per_row {
            format!("{what} per row")
        } else {
            what.into()
        }
    }

    /// Empty unless every profile was counted, since a missing count would read as zero.
    pub fn cell<'a>(self, counts: impl IntoIterator<Item = (&'a Profile, u64)>) -> String {
        let value = |(profile, count): (&Profile, u64)| {
            let work = profile.work.as_ref()?;
            Some(if self.is_per_row {
                work.per_row(count)
            } else {
                count as f64
            })
        };
        let values: Option<Vec<f64>> = counts.into_iter().map(value).collect();
        values.map(figures).unwrap_or_default()
    }
}

/// How shares of samples are given: as time where all profiles know theirs.
#[derive(Clone, Copy)]
pub struct Times {
    is_timed: bool,
}

impl Times {
    pub fn of<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Times {
        Times {
            is_timed: profiles.into_iter().all(|it| it.seconds.is_some()),
        }
    }

    pub fn heading(self, what: &str) -> String {
        format!("{what}{}", if self.is_timed { "ms" } else { "%" })
    }

    pub fn cell<'a>(self, percents: impl IntoIterator<Item = (&'a Profile, f64)>) -> String {
        figures(percents.into_iter().map(|(profile, percent)| {
            let milliseconds = profile.milliseconds(percent).filter(|_| self.is_timed);
            milliseconds.unwrap_or(percent)
        }))
    }
}

/// A file by its name alone, with the line.
pub fn short_place(file: Option<&str>, line: Option<u32>) -> String {
    match file.zip(line) {
        Some((file, line)) => format!("{}:{line}", file.rsplit('/').next().unwrap_or(file)),
        None => String::new(),
    }
}

/// The places of the `most` largest weights above zero, and of `context` others on each side.
pub fn around_largest(weights: &[f64], most: usize, context: usize) -> BTreeSet<usize> {
    let mut largest = Vec::from_iter((0..weights.len()).filter(|at| weights[*at] > 0.0));
    largest.sort_by(|a, b| weights[*b].total_cmp(&weights[*a]));
    let around = |at: usize| at.saturating_sub(context)..weights.len().min(at + context + 1);
    largest.into_iter().take(most).flat_map(around).collect()
}
