//! What is said about one profile, or about two.

use super::sections::{Section, Table, cell};
use super::side_by_side::Counts;
use crate::profile::compare::{Change, Movement, changes};
use crate::profile::names::libc_routine;
use crate::profile::{Function, Profile};
use crate::units::{self, three_digits};

const IN_SHARES: &str = "the tables are in shares of self time; the time behind the shares is \
                         unknown, and a share can rise while its time falls";
const IN_MILLISECONDS: &str = "The tables are in milliseconds of self time. That is CPU time, \
                               summed over all processes and threads.";
const NOISE_LEGEND: &str = "~ marks a change that sampling noise alone could give.";
const MAY_BE_CUT: &str = "a table may be cut short, so a function that it lacks may only be small";

/// The tables and their legends, which a page draws itself for the pair that its reader chooses.
pub fn belongs_to_tables(section: &Section) -> bool {
    match section {
        Section::Table(table) => table.links.is_none(),
        Section::Text(text) => text == IN_MILLISECONDS || text == NOISE_LEGEND,
        Section::Note(note) => note == IN_SHARES || note == MAY_BE_CUT,
        _ => false,
    }
}

fn percent(share: f64) -> String {
    format!("{share:.2}%")
}

pub fn hottest(profile: &Profile, most: usize) -> Option<Section> {
    let samples = cell(profile.samples, |samples| {
        format!(", from {}", units::plural(samples, "sample"))
    });
    let counts = Counts::of([profile]);
    let rows = profile.leaves().take(most).map(|function| {
        let work = profile.work.as_ref();
        let counted = work.and_then(|work| work.function(libc_routine(&function.symbol)));
        vec![
            function.symbol.clone(),
            percent(function.self_percent),
            cell(function.total_percent, percent),
            cell(profile.milliseconds(function.self_percent), three_digits),
            counts.cell(counted.map(|it| (profile, it.calls))),
            counts.cell(counted.and_then(|it| Some((profile, it.instructions?)))),
        ]
    });
    let spent = if profile.is_counted {
        "instructions"
    } else {
        "time"
    };
    let [calls, instructions] = ["calls", "instructions"].map(|what| counts.heading(what));
    Table::new(
        format!("Where {} spends its {spent}{samples}", profile.title),
        [
            "function",
            "self",
            "total",
            "self ms",
            &calls,
            &instructions,
        ],
        rows,
    )
    .into_section()
}

/// For a brief report.
pub fn untitled_table(profile: &Profile, most: usize) -> Table {
    let row = |function: &Function| {
        let total = cell(function.total_percent, percent);
        vec![
            function.symbol.clone(),
            percent(function.self_percent),
            total,
        ]
    };
    let title = if profile.is_counted {
        "Where the instructions go"
    } else {
        "Where the CPU time goes"
    };
    Table::untitled(
        [title, "self", "total"],
        profile.leaves().take(most).map(row),
    )
}

fn change_row(change: &Change) -> Vec<String> {
    let amounts = match change.before_ms.zip(change.after_ms) {
        Some((before, after)) => [before, after].map(three_digits),
        None => [change.before_percent, change.after_percent].map(percent),
    };
    let mut row = vec![change.symbol.clone()];
    row.extend(amounts);
    row.push(signed_change(change));
    row
}

/// In milliseconds or in points, with `~` if it may be noise.
pub(super) fn signed_change(change: &Change) -> String {
    let noise = if change.within_noise == Some(true) {
        "~ "
    } else {
        ""
    };
    match change.before_ms {
        Some(_) => format!("{noise}{}", units::signed(change.delta)),
        None => format!("{noise}{:+.2}", change.delta),
    }
}

fn noise_legend(shown: &[Change]) -> Option<Section> {
    if !shown.iter().any(|change| change.within_noise == Some(true)) {
        return None;
    }
    Some(Section::Text(NOISE_LEGEND.into()))
}

/// How far apart two profiles were taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Separation {
    /// In one run, or nothing is known of it.
    None,
    /// The machine's speed drifts between two runs, and sampling noise does not include that.
    Runs,
    Machines,
}

/// A table each for what grew, shrank, appeared and vanished, largest sure change first.
pub fn comparison(
    before: &Profile,
    after: &Profile,
    separation: Separation,
    most: usize,
) -> Vec<Section> {
    let mut all = changes(before, after);
    all.sort_by_key(|change| change.within_noise);
    let mut sections = vec![Section::Lead(result(before, after, separation, &all))];
    if separation != Separation::Machines {
        sections.push(what_is_compared(before, after));
    }
    let mut shown = Vec::new();
    for (movement, word) in [
        (Movement::Grew, "Grew"),
        (Movement::Shrank, "Shrank"),
        (Movement::Appeared, "Appeared"),
        (Movement::Vanished, "Vanished"),
    ] {
        let has_moved = |change: &&Change| change.change == movement;
        let count = all.iter().filter(has_moved).count();
        let moved: Vec<Change> = all.iter().filter(has_moved).take(most).cloned().collect();
        let mut title = word.to_string();
        if count > most {
            title += &format!(" ({most} of {count})");
        }
        let header = ["function", "before", "after", "change"];
        sections.extend(Table::new(title, header, moved.iter().map(change_row)).into_section());
        shown.extend(moved);
    }
    sections.extend(noise_legend(&shown));
    if before.stacks.is_none() || after.stacks.is_none() {
        sections.push(Section::Note(MAY_BE_CUT.into()));
    }
    sections
}

fn what_is_compared(before: &Profile, after: &Profile) -> Section {
    if before.seconds.is_some() && after.seconds.is_some() {
        return Section::Text(IN_MILLISECONDS.into());
    }
    Section::Note(IN_SHARES.into())
}

/// `changes` has the largest sure one first.
fn result(before: &Profile, after: &Profile, separation: Separation, changes: &[Change]) -> String {
    let (from, to) = (&before.title, &after.title);
    if separation == Separation::Machines {
        return format!(
            "{from} and {to} ran on different machines, so no difference between them can be put \
             down to the code. The tables are in shares of self time."
        );
    }
    let sides = match before.seconds.zip(after.seconds) {
        Some((was, is)) => {
            let [was, is] = [was, is].map(units::seconds);
            format!("From {from} ({was}) to {to} ({is})")
        }
        None => format!("From {from} to {to}"),
    };
    let moved = || changes.iter().filter(|change| change.delta != 0.0);
    if moved().next().is_none() {
        return format!("No function changed from {from} to {to}.");
    }
    let Some(largest) = moved().find(|change| change.within_noise != Some(true)) else {
        return format!("{sides}, no function changed by more than sampling noise.");
    };
    let is_unlisted = (largest.before_percent == 0.0 && before.stacks.is_none())
        || (largest.after_percent == 0.0 && after.stacks.is_none());
    let is_clear = largest.within_noise.is_some() && !is_unlisted && separation == Separation::None;
    let clear = if is_clear { "clear " } else { "" };
    let (symbol, how) = (&largest.symbol, movement(before, after, largest));
    format!("{sides}, the largest {clear}change is in {symbol}: {how}.")
}

fn movement(before: &Profile, after: &Profile, change: &Change) -> String {
    let (what, [was, is]) = match change.before_ms.zip(change.after_ms) {
        Some((was, is)) => ("self time", [was, is].map(|ms| units::seconds(ms / 1e3))),
        None => (
            "share of self time",
            [change.before_percent, change.after_percent].map(percent),
        ),
    };
    let unlisted = |amount, side: &Profile, table: &Profile| {
        let (side, table) = (&side.title, &table.title);
        format!("its {what} is {amount} in {side}, and {table} does not list it")
    };
    match change.change {
        Movement::Appeared if before.stacks.is_none() => unlisted(is, after, before),
        Movement::Vanished if after.stacks.is_none() => unlisted(was, before, after),
        Movement::Appeared => format!("its {what} rose from nothing to {is}"),
        Movement::Vanished => format!("its {what} fell from {was} to nothing"),
        Movement::Shrank => format!("its {what} fell from {was} to {is}"),
        Movement::Grew | Movement::Unchanged => format!("its {what} rose from {was} to {is}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Stacks;

    fn profile(title: &str, samples: [f64; 2]) -> Profile {
        let mut stacks = Stacks::default();
        stacks.add_named(["f"], samples[0]);
        stacks.add_named(["g"], samples[1]);
        Profile {
            seconds: Some(stacks.total() / 1e3),
            samples: Some(stacks.total() as u64),
            ..Profile::of_stacks(title, stacks)
        }
    }

    #[test]
    fn a_comparison_leads_with_no_more_than_is_known() {
        let before = profile("a", [500.0, 500.0]);
        let as_table = |profile| Profile {
            stacks: None,
            ..profile
        };
        for (after, ending) in [
            (
                profile("b", [500.0, 500.0]),
                "No function changed from a to b.",
            ),
            (
                profile("b", [510.0, 495.0]),
                "no function changed by more than sampling noise.",
            ),
            (
                profile("b", [500.0, 900.0]),
                "in g: its self time rose from 500 ms to 900 ms.",
            ),
            (
                profile("b", [0.0, 500.0]),
                "in f: its self time fell from 500 ms to nothing.",
            ),
            (
                as_table(profile("b", [0.0, 500.0])),
                "is 500 ms in a, and b does not list it.",
            ),
        ] {
            let first = &comparison(&before, &after, Separation::None, 10)[0];
            assert!(
                matches!(first, Section::Lead(lead) if lead.ends_with(ending)),
                "{first:?}"
            );
        }
    }
}
