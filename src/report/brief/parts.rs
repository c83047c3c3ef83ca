//! The parts of a brief report besides its table.

use std::collections::BTreeSet;

use super::PatchNumbers;
use super::fit::Part;
use crate::record::{Diagnosis, LoadedRun, Quantity, Run, Variant};
use crate::report::best::Choice;
use crate::report::causes::{self, Explained};
use crate::report::sections::{Fact, Section, Table};
use crate::report::{answer, builds, functions, leads, summary};
use crate::units::{self, plural};

/// For each comparison. The second form adds only what the causes leave unexplained.
const CAUSE_COUNTS: [usize; 4] = [1, 1, 2, 3];
const MOST_ALWAYS_EXPLAINED: usize = 4;
const MOST_NOTES: usize = 2;
/// A shorter wait, as a share of the build, is not told.
const NOTABLE_WAIT: f64 = 0.1;
const BUILD_COUNTS: [usize; 4] = [0, 4, 7, 12];
const MOST_LEADS: usize = 4;
const FUNCTION_COUNTS: [usize; 4] = [3, 5, 7, 10];

pub fn answer(opened: &LoadedRun) -> Part {
    Part::whole([Section::Lead(answer::sentence(&opened.run))])
}

pub fn best_sql(run: &Run) -> Part {
    let mut sql = Choice::of_run(run).and_then(|choice| choice.sql());
    if let Some(Section::Sql(text)) = sql.as_mut().filter(|_| builds::are_several_measured(run)) {
        *text = Vec::from_iter(text.lines().take_while(|it| it.starts_with("SET "))).join("\n");
    }
    Part::whole(sql)
}

pub fn warnings(opened: &LoadedRun) -> Part {
    Part::whole(summary::warnings(opened).into_iter().map(Section::Warning))
}

pub fn builds(run: &Run) -> Part {
    Part::in_forms(BUILD_COUNTS.map(|most| builds::describe(run, most)))
}

/// The user has just typed a comparison's workload, but a build that is alone may be anyone's.
pub fn what_was_built(run: &Run) -> Part {
    let mut sentences = Vec::from_iter(summary::workload(run));
    if let [only] = &run.variants[..] {
        sentences.extend(resources(only));
        sentences.extend(longest_wait(only));
    }
    let text = Some(sentences.join(" ")).filter(|text| !text.is_empty());
    let mut sections = Vec::from_iter(text.map(Section::Text));
    // The table of builds names them, and their statements could fill the screen.
    if !builds::are_several_measured(run) {
        sections.extend(summary::statement(run));
    }
    match run.variants.len() {
        _ if Choice::of_run(run).is_some() => Part::default(),
        1 => Part::whole(sections),
        // It takes its turn after the first diagnosis and the first note.
        _ => Part::whole(sections).optional().optional(),
    }
}

fn resources(variant: &Variant) -> Option<String> {
    let sizes = [
        ("Index", variant.index.as_ref().map(|index| index.bytes)),
        ("memory", variant.peak_memory_bytes),
        ("WAL", variant.wal_bytes),
        ("temporary files", variant.temp_bytes),
    ];
    let used = |(name, bytes): (&str, Option<u64>)| {
        let bytes = bytes.filter(|bytes| *bytes > 0)?;
        Some(format!("{name} {}", units::bytes(bytes)))
    };
    let mut all: Vec<String> = sizes.into_iter().filter_map(used).collect();
    let workers = variant.workers.filter(|it| it.started > 0);
    all.extend(workers.map(|it| plural(it.started, "worker")));
    let mut text = all.join(", ") + ".";
    text[..1].make_ascii_uppercase();
    (!all.is_empty()).then_some(text)
}

fn longest_wait(variant: &Variant) -> Option<String> {
    let leader = &variant.timeline.as_ref()?.leader;
    let wait = leader.waits.first()?;
    let share = wait.seconds / leader.seconds;
    (share >= NOTABLE_WAIT).then(|| {
        let share = units::share(share);
        format!(
            "It spent {share} of its time waiting for \"{}\".",
            wait.event
        )
    })
}

/// Of a build that is compared with nothing.
pub fn phases(run: &Run) -> Part {
    let [only] = &run.variants[..] else {
        return Part::default();
    };
    let mut phases = Vec::from_iter(&only.phases);
    if phases.len() < 2 {
        return Part::default();
    }
    phases.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let longest = phases[0];
    let text = format!(
        "The longest of its {} phases is \"{}\", with {}.",
        phases.len(),
        longest.name,
        units::seconds(longest.seconds)
    );
    let rows = only.phases.iter();
    let rows = rows.map(|it| vec![it.name.clone(), units::seconds(it.seconds)]);
    let table = Table::untitled(["Phases", "time"], rows);
    Part::in_forms([Section::Text(text), Section::Table(table)].map(|it| vec![it])).optional()
}

/// The engine's `all` has only the causes of its toggles over again.
fn explained(opened: &LoadedRun) -> Vec<Explained<'_>> {
    let run = &opened.run;
    let is_sum_of_others = |variant: &Variant| {
        let mut toggles = variant.toggles.iter();
        toggles.len() > 1 && toggles.all(|toggle| run.variant(toggle).is_ok())
    };
    let mut all = causes::all_of(opened);
    all.retain(|it| {
        !run.variant(&it.profiles[1].title)
            .is_ok_and(is_sum_of_others)
    });
    all
}

pub fn causes(opened: &LoadedRun, numbers: &PatchNumbers, width: usize) -> Part {
    let all = explained(opened);
    let rows = opened.run.workload.rows;
    let headline = answer::subject(&opened.run).map(|variant| &variant.name);
    let of_headline = all
        .iter()
        .find(|it| Some(&it.profiles[1].title) == headline);
    let doubt = of_headline.and_then(|it| it.unexplained_difference(rows));
    let form = |(nth, most): (usize, usize)| {
        let table = causes::untitled_table(&all, most, &|text| numbers.in_text(text));
        let table = table.map(|table| {
            let has_instructions = table.header.iter().any(|it| it == "instructions");
            let spare = ["line", "calls per row"];
            table.narrowed(
                width,
                if has_instructions {
                    &spare
                } else {
                    &spare[..1]
                },
            )
        });
        let doubt = doubt.clone().filter(|_| nth > 0 || table.is_none());
        let sections = table.map(Section::Table).into_iter();
        sections.chain(doubt.map(Section::Text)).collect()
    };
    let part = Part::in_forms(CAUSE_COUNTS.into_iter().enumerate().map(form));
    // A long series has no room for a cause of every patch.
    if all.len() > MOST_ALWAYS_EXPLAINED {
        return part.optional();
    }
    part
}

pub fn causes_in_a_sentence(opened: &LoadedRun) -> Part {
    let largest = |one: &Explained| {
        let place = causes::place(one.explanation.causes.first()?);
        let doubt = if one.explanation.is_exact() {
            ""
        } else {
            " (by samples alone)"
        };
        Some(format!("in {}, {place}{doubt}", one.profiles[1].title))
    };
    let places: Vec<String> = explained(opened).iter().filter_map(largest).collect();
    if places.is_empty() {
        return Part::default();
    }
    let text = format!("What changed most: {}.", places.join("; "));
    Part::whole([Section::Text(text)])
}

/// Variants mostly share their diagnoses, and only one of each kind has the advice.
fn one_of_each_kind(run: &Run) -> Vec<Diagnosis> {
    let mut all = run.diagnoses.clone();
    all.sort_by_key(|it| it.advice.is_empty());
    let mut kinds = BTreeSet::new();
    all.retain(|it| kinds.insert(it.kind));
    all
}

/// A mail's reader cannot ask for the rest, so it does not say that there are more.
pub fn diagnoses_that_fit(run: &Run) -> Part {
    let all = one_of_each_kind(run);
    Part::in_forms((0..=all.len()).map(|count| summary::diagnoses(&all[..count])))
}

/// A build that is alone gets them all.
pub fn diagnoses(run: &Run) -> Part {
    let all = one_of_each_kind(run);
    if run.variants.len() == 1 || all.is_empty() {
        return Part::whole(summary::diagnoses(&all));
    }
    let first = |count: usize| {
        let mut sections = summary::diagnoses(&all[..count]);
        sections.extend(left_out(all.len() - count, "diagnosis", "diagnoses"));
        sections
    };
    Part::in_forms((0..=all.len()).map(first))
}

pub fn notes(run: &Run) -> Part {
    let all = summary::layout_allowance(run)
        .map(Section::Note)
        .into_iter();
    let all: Vec<Section> = all.chain(summary::notes(run)).collect();
    let first = |count: usize| {
        let mut sections = all[..count].to_vec();
        sections.extend(left_out(all.len() - count, "note", "notes"));
        sections
    };
    Part::in_forms((0..=all.len().min(MOST_NOTES)).map(first))
}

fn left_out(count: usize, one: &str, several: &str) -> Option<Section> {
    let noun = if count == 1 { one } else { several };
    (count > 0).then(|| Section::Note(format!("--full shows {count} more {noun}")))
}

pub fn leads(opened: &LoadedRun, width: usize) -> Part {
    let only = summary::only_profile(opened).and_then(|it| opened.run.variant(&it.title).ok());
    let form = |most: usize| {
        let table = only.and_then(|variant| leads::untitled_table(variant, most));
        let table = table.map(|it| it.narrowed(width, &["calls per row", "kind"]));
        Vec::from_iter(table.map(Section::Table))
    };
    Part::in_forms((2..=MOST_LEADS).map(form)).optional()
}

pub fn functions(opened: &LoadedRun, width: usize) -> Part {
    let Some(only) = summary::only_profile(opened) else {
        return Part::default();
    };
    let partial = summary::partial_profile(&opened.run, only).map(Section::Note);
    let form = |most: usize| {
        let table = functions::untitled_table(only, most).narrowed(width, &["total"]);
        table
            .into_section()
            .into_iter()
            .chain(partial.clone())
            .collect()
    };
    Part::in_forms(FUNCTION_COUNTS.map(form)).optional()
}

/// The shorter form has the measured statement alone, and the longer one its set-up too.
pub fn workload(run: &Run) -> Part {
    let caption = Vec::from_iter(summary::workload(run).map(Section::Text));
    let statement =
        Vec::from_iter(summary::statement(run).filter(|_| Choice::of_run(run).is_none()));
    let setup = run.workload.sql.clone().filter(|sql| !sql.is_empty());
    let setup = Vec::from_iter(setup.map(Section::Sql));
    Part::in_forms([
        [&caption[..], &statement].concat(),
        [caption, setup, statement].concat(),
    ])
}

pub fn machine_and_command(run: &Run) -> Part {
    let baseline = run.baseline();
    let mut facts = Vec::new();
    facts.extend(run.metadata.machine.as_ref().map(|it| {
        let cores = plural(it.cores, "core");
        Fact::new(
            "machine",
            &format!("{}, {cores}, {}", it.processor, it.kernel),
        )
    }));
    facts.extend(baseline.server.as_ref().map(|server| {
        let mut parts = vec![format!("PostgreSQL {}", server.version)];
        let source = baseline.source.as_ref();
        let commit = source.and_then(|it| it.commit.as_ref());
        parts.extend(commit.map(|it| format!("commit {}", units::short_commit(it))));
        let compiler = source.and_then(|it| it.compiler.clone());
        parts.push(compiler.unwrap_or(server.compiler.clone()));
        parts.retain(|part| !part.is_empty());
        Fact::new(&baseline.name, &parts.join(", "))
    }));
    facts.extend(timing(run).map(|text| Fact::new("timing", &text)));
    facts.push(Fact::commands("command", &run.metadata.command));
    let title = format!("Measured by {}", run.metadata.tool);
    Part::whole([Section::Facts { title, facts }])
}

fn timing(run: &Run) -> Option<String> {
    let mut text = summary::rounds(run)?;
    let layouts = run
        .variants
        .iter()
        .filter_map(|it| Some(it.source.as_ref()?.layouts));
    if let Some(fewest @ 2..) = layouts.min() {
        text += &format!(", in {fewest} link orders");
    }
    let mut comparisons = run.comparisons.all(Quantity::BuildTime);
    if let Some(allowance) = comparisons.find_map(|it| it.layout_allowance) {
        text += &format!(
            "; intervals allow {} for link order",
            units::share(allowance)
        );
    }
    Some(text)
}
