//! What is said about one profile, or about two.

use super::blocks::{Block, Table, cell};
use crate::profile::Profile;
use crate::profile::compare::{Change, Movement, changes};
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
    let size = change.delta.abs();
    let mut row = vec![change.symbol.clone()];
    if let Some((before, after)) = change.before_ms.zip(change.after_ms) {
        row.extend([before, after].map(three_digits));
        row.push(format!("{noise}{sign}{}", three_digits(size)));
    } else {
        row.extend([change.before_percent, change.after_percent].map(percent));
        row.push(format!("{noise}{sign}{size:.2}"));
    }
    row
}

fn noise_legend(shown: &[Change]) -> Option<Block> {
    if !shown.iter().any(|change| change.within_noise == Some(true)) {
        return None;
    }
    let legend = "~ marks a change that sampling noise alone could give.";
    Some(Block::Text(legend.into()))
}

/// One table, largest sure change first.
pub fn changed(before: &Profile, after: &Profile, most: usize) -> Vec<Block> {
    let mut shown = changes(before, after);
    shown.sort_by_key(|change| change.within_noise);
    shown.truncate(most);
    let table = Table::new(
        "Functions that changed most, in milliseconds of self time",
        ["function", &before.title, &after.title, "change"],
        shown.iter().map(change_row),
    );
    let mut blocks = Vec::from_iter(table.into_block());
    blocks.extend(noise_legend(&shown));
    blocks
}

/// A table each for what grew, shrank, appeared and vanished.
pub fn comparison(before: &Profile, after: &Profile, most: usize) -> Vec<Block> {
    let all = changes(before, after);
    let mut blocks = comparison_opening(before, after);
    let mut shown = Vec::new();
    for (movement, word) in [
        (Movement::Grew, "Grew"),
        (Movement::Shrank, "Shrank"),
        (Movement::Appeared, "Appeared"),
        (Movement::Vanished, "Vanished"),
    ] {
        let mut moved = all.clone();
        moved.retain(|change| change.change == movement);
        let mut title = word.to_string();
        if moved.len() > most {
            title += &format!(" ({most} of {})", moved.len());
            moved.truncate(most);
        }
        let header = ["function", "before", "after", "change"];
        blocks.extend(Table::new(title, header, moved.iter().map(change_row)).into_block());
        shown.extend(moved);
    }
    if shown.is_empty() {
        blocks.push(Block::Text("No function changed.".into()));
    }
    blocks.extend(noise_legend(&shown));
    if before.stacks.is_none() || after.stacks.is_none() {
        let note = "a table may be cut short, so a function that it lacks may only be small";
        blocks.push(Block::Note(note.into()));
    }
    blocks
}

fn comparison_opening(before: &Profile, after: &Profile) -> Vec<Block> {
    let (from, to) = (&before.title, &after.title);
    let Some((was, is)) = before.seconds.zip(after.seconds) else {
        let note = "the time behind the shares is unknown, \
                    and a share can rise while its time falls";
        return vec![
            Block::Lead(format!("From {from} to {to}, in shares of self time.")),
            Block::Note(note.into()),
        ];
    };
    vec![Block::Lead(format!(
        "From {from} ({}) to {to} ({}), in milliseconds of self time.",
        units::seconds(was),
        units::seconds(is)
    ))]
}
