//! What is said about one profile, or about two.

use super::blocks::{Block, Table, cell};
use crate::profile::Profile;
use crate::profile::compare::{Change, Movement, changes, weights};
use crate::units::{self, three_digits};

fn percent(share: f64) -> String {
    format!("{share:.2}%")
}

pub fn hottest(profile: &Profile, most: usize) -> Option<Block> {
    let samples = cell(profile.samples, |samples| {
        format!(", from {}", units::plural(samples, "sample"))
    });
    let rows = profile.leaves().take(most).map(|function| {
        let milliseconds = cell(profile.milliseconds(function.self_percent), three_digits);
        vec![
            function.symbol.clone(),
            percent(function.self_percent),
            cell(function.total_percent, percent),
            milliseconds,
        ]
    });
    Table::new(
        format!("Where {} spends its time{samples}", profile.title),
        ["function", "self", "total", "self ms"],
        rows,
    )
    .into_block()
}

fn change_row(change: &Change) -> Vec<String> {
    let noise = if change.within_noise == Some(true) {
        "~ "
    } else {
        ""
    };
    let sign = if change.delta < 0.0 { '-' } else { '+' };
    let (before, after, delta) = match change.before_ms.zip(change.after_ms) {
        Some((before, after)) => (
            three_digits(before),
            three_digits(after),
            three_digits(change.delta.abs()),
        ),
        None => (
            percent(change.before_percent),
            percent(change.after_percent),
            format!("{:.2}", change.delta.abs()),
        ),
    };
    vec![
        change.symbol.clone(),
        before,
        after,
        format!("{noise}{sign}{delta}"),
    ]
}

fn noise_legend(shown: &[Change]) -> Option<Block> {
    shown
        .iter()
        .any(|change| change.within_noise == Some(true))
        .then(|| Block::Text("~ marks a change that sampling noise alone could give.".into()))
}

/// One table, largest sure change first.
pub fn changed(before: &Profile, after: &Profile, most: usize) -> Vec<Block> {
    let mut shown = changes(before, after);
    shown.sort_by_key(|change| change.within_noise);
    shown.truncate(most);
    let header = ["function", &before.title, &after.title, "change"];
    let table = Table::new(
        "Functions that changed most, in milliseconds of self time",
        header,
        shown.iter().map(change_row),
    );
    table
        .into_block()
        .into_iter()
        .chain(noise_legend(&shown))
        .collect()
}

/// A table each for what grew, shrank, appeared and vanished.
pub fn comparison(before: &Profile, after: &Profile, most: usize) -> Vec<Block> {
    let all = changes(before, after);
    let is_timed = weights(before, after).is_some();
    let lead = match before.seconds.zip(after.seconds) {
        Some((was, is)) => format!(
            "From {} ({}) to {} ({}), in milliseconds of self time.",
            before.title,
            units::seconds(was),
            after.title,
            units::seconds(is)
        ),
        None => format!(
            "From {} to {}, in shares of self time.",
            before.title, after.title
        ),
    };
    let mut blocks = vec![Block::Lead(lead)];
    blocks.extend((!is_timed).then(|| {
        Block::Note(
            "the time behind the shares is unknown, and a share can rise while its time falls"
                .into(),
        )
    }));
    let mut shown = Vec::new();
    for (movement, title) in [
        (Movement::Grew, "Grew"),
        (Movement::Shrank, "Shrank"),
        (Movement::Appeared, "Appeared"),
        (Movement::Vanished, "Vanished"),
    ] {
        let moved: Vec<&Change> = all
            .iter()
            .filter(|change| change.change == movement)
            .collect();
        let title = if moved.len() > most {
            format!("{title} ({most} of {})", moved.len())
        } else {
            title.to_string()
        };
        blocks.extend(
            Table::new(
                title,
                ["function", "before", "after", "change"],
                moved.iter().copied().take(most).map(change_row),
            )
            .into_block(),
        );
        shown.extend(moved.into_iter().take(most).cloned());
    }
    blocks.extend(
        shown
            .is_empty()
            .then(|| Block::Text("No function changed.".into())),
    );
    blocks.extend(noise_legend(&shown));
    if before.stacks.is_none() || after.stacks.is_none() {
        blocks.push(Block::Note(
            "a table may be cut short, so a function that it lacks may only be small".into(),
        ));
    }
    blocks
}
