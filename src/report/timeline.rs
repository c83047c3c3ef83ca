//! What is said about where a build's wall time went, and what more workers could win.

use super::blocks::{Block, Table, cell};
use crate::record::{Account, Opened, Run, TimelineSummary, Variant};
use crate::units;

/// From this share of their time on, processes are said to have queued for a core.
const CROWDED: f64 = 0.2;
const MOST_WAITS: usize = 3;
const SMALLEST_WAIT_SHARE: f64 = 0.01;

fn summaries(run: &Run) -> impl Iterator<Item = (&Variant, &TimelineSummary)> {
    let variants = run.variants.iter();
    variants.filter_map(|variant| Some((variant, variant.timeline.as_ref()?)))
}

pub fn describe(opened: &Opened) -> Vec<Block> {
    let run = &opened.run;
    let mut blocks = Vec::from_iter(accounts(run).into_block());
    blocks.extend(waits(run).into_block());
    if summaries(run).any(|(_, timeline)| timeline.leader.cpu_seconds.is_none()) {
        let text = "Where this machine cannot see a server's processes, \"other\" includes their \
                    CPU time.";
        blocks.push(Block::Text(text.into()));
    }
    for (variant, timeline) in summaries(run) {
        blocks.extend(on_workers(variant, timeline).map(Block::Text));
    }
    let lost = opened.timelines.values().filter_map(|it| it.as_ref().err());
    blocks.extend(lost.map(|error| Block::Note(format!("a timeline is lost: {error}"))));
    blocks
}

/// The leader's account and the workers', each with the name of its row.
fn named_accounts(run: &Run) -> Vec<(String, &Account)> {
    let mut accounts = Vec::new();
    for (variant, timeline) in summaries(run) {
        accounts.push((format!("{}, leader", variant.name), &timeline.leader));
        if let Some(workers) = &timeline.workers {
            accounts.push((format!("{}, sum of workers", variant.name), workers));
        }
    }
    accounts
}

fn accounts(run: &Run) -> Table {
    let title = match run.watched {
        Some(_) => "Where the wall time went while it was watched",
        None => "Where the wall time of the first build went",
    };
    let row = |(name, account): (String, &Account)| {
        let share = |seconds: f64| units::share(seconds / account.seconds.max(f64::MIN_POSITIVE));
        vec![
            name,
            units::seconds(account.seconds),
            cell(account.cpu_seconds, share),
            cell(account.queued_seconds, share),
            share(account.waiting_seconds()),
            share(account.other_seconds),
        ]
    };
    let header = ["process", "wall", "CPU", "queued", "waits", "other"];
    Table::new(title, header, named_accounts(run).into_iter().map(row))
}

fn waits(run: &Run) -> Table {
    let mut rows = Vec::new();
    for (name, account) in named_accounts(run) {
        for wait in account.waits.iter().take(MOST_WAITS) {
            if wait.seconds >= SMALLEST_WAIT_SHARE * account.seconds {
                let time = units::seconds(wait.seconds);
                rows.push(vec![name.clone(), wait.event.clone(), time]);
            }
        }
    }
    Table::new("The longest waits", ["process", "event", "time"], rows)
}

/// `None` for a build without parallel workers.
fn on_workers(variant: &Variant, timeline: &TimelineSummary) -> Option<String> {
    let (workers, gain) = timeline.workers.as_ref().zip(timeline.most_gain_seconds)?;
    let mut text = format!(
        "{} has a serial share of {}: for that much of its {}, the leader had no worker beside \
         it. Further workers could save at most {}.",
        variant.name,
        units::share(timeline.serial_share),
        units::seconds(timeline.leader.seconds),
        units::seconds(gain),
    );
    let queued = workers.queued_seconds.unwrap_or(0.0) / workers.seconds;
    if queued >= CROWDED {
        text += &format!(
            " Its workers spent {} of their time queued: the machine had too few cores, or other \
             work had them.",
            units::share(queued)
        );
    }
    Some(text)
}
