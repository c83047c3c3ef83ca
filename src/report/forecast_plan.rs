//! What a forecast says about each of its builds.

use std::collections::BTreeSet;

use super::forecast::{UNKNOWN, in_units, range};
use super::sections::{Section, Table, cell};
use crate::record::forecast::{BuildForecast, Figure, IndexForecast, Lock};
use crate::units;

/// For a table, whose legend gives the whole name.
fn short_name(lock: Lock) -> &'static str {
    match lock {
        Lock::ShareUpdateExclusive => "SUE",
        Lock::Share => "S",
        Lock::ShareAndExclusiveIndex => "S+AE",
        Lock::AccessExclusive => "AE",
    }
}

fn in_words(lock: Lock) -> &'static str {
    match lock {
        Lock::ShareUpdateExclusive => "SHARE UPDATE EXCLUSIVE, which lets reads and writes through",
        Lock::Share => "SHARE, which blocks writes",
        Lock::ShareAndExclusiveIndex => {
            "SHARE with ACCESS EXCLUSIVE on the index, which blocks writes and nearly all reads"
        }
        Lock::AccessExclusive => "ACCESS EXCLUSIVE, which blocks reads and writes",
    }
}

pub fn lock_and_shared_memory(build: &IndexForecast) -> String {
    format!(
        "Its lock is {}.{}",
        in_words(build.lock),
        shared_memory(build)
    )
}

/// A sentence that begins with a space, or nothing.
fn shared_memory(build: &IndexForecast) -> String {
    match build.shared_memory_bytes {
        0 => String::new(),
        bytes => format!(
            " {} needs {} free in /dev/shm.",
            build.index,
            units::bytes(bytes)
        ),
    }
}

fn knows_time(forecast: &BuildForecast) -> bool {
    !Figure::Seconds.is_among(&forecast.unknown)
}

/// Sentences that begin with a space. Nothing for a single build.
pub fn costliest_and_window(forecast: &BuildForecast) -> String {
    let builds = forecast.builds.iter();
    let longest = builds.max_by(|a, b| a.seconds.value.total_cmp(&b.seconds.value));
    let Some(longest) = longest.filter(|_| forecast.builds.len() > 1) else {
        return String::new();
    };
    let share = 100.0 * longest.seconds.value / forecast.seconds.value;
    let mut text = String::new();
    if knows_time(forecast) {
        text = format!(" {} takes {share:.0}% of the time.", longest.index);
    }
    if let Some((jobs, window)) = forecast.jobs.zip(forecast.window_seconds) {
        let length = match knows_time(forecast) {
            false => format!("over {}", units::seconds(window.low)),
            true => format!(
                "about {} ({})",
                units::seconds(window.value),
                range(window, units::seconds)
            ),
        };
        text +=
            &format!(" With {jobs} at once, and cores and disks for all, the window is {length}.");
    }
    text
}

pub fn builds(forecast: &BuildForecast) -> Vec<Section> {
    let row = |build: &IndexForecast| {
        let figure = |figure: Figure| match figure.of(build.seconds, &build.needs) {
            _ if figure.is_among(&build.unknown) => UNKNOWN.into(),
            estimate => cell(estimate.filter(|it| it.high > 0.0), |it| {
                in_units(figure)(it.value)
            }),
        };
        let start = cell(forecast.jobs, |_| match build.starts_after_seconds {
            0.0 => "0 s".into(),
            _ if !knows_time(forecast) => "later".into(),
            seconds => units::seconds(seconds),
        });
        let mut row = vec![build.index.clone(), start];
        row.extend(Figure::ALL.map(figure));
        row.push(short_name(build.lock).into());
        row.push(if build.will_fail { "fails" } else { "" }.into());
        row
    };
    let header = [
        "index",
        "starts",
        "time",
        "size",
        "temp files",
        "WAL",
        "lock",
        "",
    ];
    let table = Table::new(
        "The builds, in their order",
        header,
        forecast.builds.iter().map(row),
    );
    let locks = BTreeSet::from_iter(forecast.builds.iter().map(|it| it.lock));
    let legend = locks
        .into_iter()
        .map(|it| format!("{} is {}.", short_name(it), in_words(it)));
    let mut text = Vec::from_iter(legend).join(" ");
    text.extend(forecast.builds.iter().map(shared_memory));
    vec![Section::Table(table), Section::Text(text)]
}
