//! What is said about where a build's wall time went, and what more workers could win.

use super::sections::{Section, Table, cell};
use crate::record::{LoadedRun, Run, TimeBreakdown, TimelineSummary, Variant};
use crate::units;

/// From this share of their time on, processes are said to have queued for a core.
const CROWDED: f64 = 0.2;
const MOST_WAITS: usize = 3;
const SMALLEST_WAIT_SHARE: f64 = 0.01;

fn summaries(run: &Run) -> impl Iterator<Item = (&Variant, &TimelineSummary)> {
    let variants = run.variants.iter();
    variants.filter_map(|variant| Some((variant, variant.timeline.as_ref()?)))
}

pub fn describe(opened: &LoadedRun) -> Vec<Section> {
    let run = &opened.run;
    let mut sections = Vec::from_iter(breakdowns(run).into_section());
    sections.extend(waits(run).into_section());
    if summaries(run).any(|(_, timeline)| timeline.leader.cpu_seconds.is_none()) {
        let text = "Where this machine cannot see a server's processes, \"other\" includes their \
                    CPU time.";
        sections.push(Section::Text(text.into()));
    }
    for (variant, timeline) in summaries(run) {
        sections.extend(on_workers(variant, timeline).map(Section::Text));
    }
    let lost = opened.timelines.values().filter_map(|it| it.as_ref().err());
    sections.extend(lost.map(|error| Section::Note(format!("a timeline is lost: {error}"))));
    sections
}

/// The leader's breakdown and the workers', each with the name of its row.
fn named_breakdowns(run: &Run) -> Vec<(String, &TimeBreakdown)> {
    let mut breakdowns = Vec::new();
    for (variant, timeline) in summaries(run) {
        breakdowns.push((format!("{}, leader", variant.name), &timeline.leader));
        if let Some(workers) = &timeline.workers {
            breakdowns.push((format!("{}, sum of workers", variant.name), workers));
        }
    }
    breakdowns
}

fn breakdowns(run: &Run) -> Table {
    let title = match run.watched {
        Some(_) => "Where the wall time went while it was watched",
        None => "Where the wall time of the first build went",
    };
    let row = |(name, breakdown): (String, &TimeBreakdown)| {
        let share = |seconds: f64| units::share(seconds / breakdown.seconds.max(f64::MIN_POSITIVE));
        vec![
            name,
            units::seconds(breakdown.seconds),
            cell(breakdown.cpu_seconds, share),
            cell(breakdown.queued_seconds, share),
            share(breakdown.waiting_seconds()),
            share(breakdown.other_seconds),
        ]
    };
    let header = ["process", "wall", "CPU", "queued", "waits", "other"];
    Table::new(title, header, named_breakdowns(run).into_iter().map(row))
}

fn waits(run: &Run) -> Table {
    let mut rows = Vec::new();
    for (name, breakdown) in named_breakdowns(run) {
        for wait in breakdown.waits.iter().take(MOST_WAITS) {
            if wait.seconds >= SMALLEST_WAIT_SHARE * breakdown.seconds {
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
