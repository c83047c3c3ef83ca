//! What is said of why two builds differ.

use super::sections::{FunctionView, Section, Table, cell};
use super::side_by_side::{Counts, short_place};
use crate::profile::Profile;
use crate::profile::causes::{Cause, Evidence, Explanation, Scope, explain};
use crate::profile::compare::aligned;
use crate::record::{Clock, Comparison, LoadedRun, Quantity, Role, Run, Verdict};
use crate::units::{self, signed};

const WHERE: &str = "where";
const MOST_SHIFTED: usize = 3;
/// Instructions that changed by less than this share of the clock's change do not explain it.
pub const LEAST_PART_OF_CLOCK: f64 = 0.1;

/// Why one profile differs from another.
pub struct Explained<'a> {
    pub profiles: [&'a Profile; 2],
    pub explanation: Explanation,
    /// The clock's verdict, if both were timed in one run.
    pub timed: Option<&'a Comparison>,
}

/// For any two variants. A run that was stored without causes gets them from its samples.
pub fn between(run: &Run, before: &Profile, after: &Profile) -> Option<Explanation> {
    stored_or(run, [before, after], || {
        explain(before, &aligned(before, after))
    })
}

/// The explanation that the run holds, or else the one from `explain`, held to the clock's verdict.
pub fn stored_or(
    run: &Run,
    [before, after]: [&Profile; 2],
    explain: impl FnOnce() -> Option<Explanation>,
) -> Option<Explanation> {
    let mut all = run.comparisons.all(Quantity::BuildTime).chain(&run.steps);
    let timed = all.find(|it| it.against == before.title && it.variant == after.title);
    of_comparison(timed, explain)
}

fn of_comparison(
    timed: Option<&Comparison>,
    explain: impl FnOnce() -> Option<Explanation>,
) -> Option<Explanation> {
    if let Some(stored) = timed.and_then(|it| it.explanation.clone()) {
        return Some(stored);
    }
    let is_difference = timed.is_none_or(|it| it.verdict.is_difference());
    Some(explain()?.given_the_clock(is_difference))
}

/// For each step of a series, or else for each variant.
pub fn all_of(opened: &LoadedRun) -> Vec<Explained<'_>> {
    let run = &opened.run;
    let mut comparisons = Vec::from_iter(&run.steps);
    if comparisons.is_empty() {
        comparisons.extend(run.comparisons.all(Quantity::BuildTime));
    }
    let mut all = Vec::new();
    for timed in comparisons {
        let [before, after] =
            [&timed.against, &timed.variant].map(|it| opened.profile_or_counts(it));
        let is_control = run
            .variant(&timed.variant)
            .is_ok_and(|it| it.role == Role::Control);
        if let (Ok(before), Ok(after)) = (before, after)
            && let Some(explanation) =
                of_comparison(Some(timed), || explain(before, &aligned(before, after)))
            && !(is_control && explanation.causes.is_empty())
        {
            all.push(Explained {
                profiles: [before, after],
                explanation,
                timed: Some(timed),
            });
        }
    }
    all
}

/// `most` causes of each comparison are listed.
pub fn of_run(opened: &LoadedRun, most: usize) -> Vec<Section> {
    describe(&all_of(opened), most, opened.run.workload.rows)
}

/// `table_rows` is zero where they are not known.
pub fn describe(all: &[Explained], most: usize, table_rows: u64) -> Vec<Section> {
    let mut sections = Vec::from_iter(table(all, most).map(Section::Table));
    let counted_rows = all
        .iter()
        .find_map(|it| Some(it.profiles[0].work.as_ref()?.rows));
    if let Some(rows) = counted_rows.filter(|rows| *rows < table_rows && !sections.is_empty())
        && all[0].instructions().is_some()
    {
        let [rows, all] = [rows, table_rows].map(units::count);
        sections.push(Section::Text(format!(
            "The counts are those of the first {rows} of {all} rows."
        )));
    }
    let mut listed = all.iter().filter(|it| !it.explanation.causes.is_empty());
    if listed.any(|it| !it.explanation.is_exact()) {
        let text = "These causes come from samples alone, and are less sure than counts would be.";
        sections.push(Section::Text(text.into()));
    }
    for one in all {
        sections.extend(
            one.diffuse_change()
                .filter(|_| one.timed.is_some())
                .map(Section::Text),
        );
        if let Some(doubt) = one.unexplained_difference(table_rows) {
            sections.push(Section::Text(doubt));
            sections.extend(one.shifted_table(most));
        } else if all.len() == 1 {
            sections.extend(
                one.same_work()
                    .filter(|_| one.timed.is_some())
                    .map(Section::Text),
            );
            sections.extend(one.shifted_sentence().map(Section::Text));
        }
    }
    sections
}

/// As in `f -> g`, `f -> g, now h` or `f itself`.
pub fn place(cause: &Cause) -> String {
    match (cause.scope, &cause.replaced_by) {
        (Scope::Body, _) => format!("{} itself", cause.symbol),
        (Scope::Calls, None) => format!("{} -> {}", cause.function(), cause.symbol),
        (Scope::Calls, Some(new)) => format!("{} -> {}, now {new}", cause.function(), cause.symbol),
    }
}

/// For a brief report. `renamed` gives a text the names that the report uses for the variants.
pub fn untitled_table(
    all: &[Explained],
    most: usize,
    renamed: &dyn Fn(&str) -> String,
) -> Option<Table> {
    let Table {
        title,
        mut header,
        mut rows,
        ..
    } = table(all, most)?;
    let is_exact = all.iter().all(|it| it.explanation.is_exact());
    let title = match all {
        [only] if only.explains_clock() => renamed(&title),
        _ if is_exact => "Where the work changed".into(),
        _ => "Where the time changed".into(),
    };
    if all.len() > 1 {
        // The title spans the variants' names too, so the two columns become one.
        header.remove(0);
        let names: Vec<String> = rows.iter_mut().map(|row| renamed(&row.remove(0))).collect();
        let width = names.iter().map(String::len).max().unwrap_or(0);
        for (row, name) in rows.iter_mut().zip(names) {
            row[0] = format!("{name:width$}  {}", row[0]);
        }
    }
    header[0] = title + if is_exact { "" } else { ", by samples alone" };
    Some(Table::untitled(header, rows))
}

fn table(all: &[Explained], most: usize) -> Option<Table> {
    let counts = Counts::of(all.iter().flat_map(|it| it.profiles));
    let (mut rows, mut views) = (Vec::new(), Vec::new());
    for one in all {
        let [before, after] = one.profiles;
        for (nth, cause) in one.explanation.causes.iter().take(most).enumerate() {
            let is_named = all.len() > 1 && nth == 0;
            let calls = cause.calls_before.zip(cause.calls_after);
            let added = cause.added_instructions().zip(one.instructions());
            rows.push(vec![
                cell(is_named.then_some(&after.title), String::clone),
                place(cause),
                cell(calls, |(was, is)| counts.cell([(before, was), (after, is)])),
                cell(added, |(added, [whole, _])| {
                    units::change(1.0 + added / whole)
                }),
                // Beside counts, the samples of one place would overstate or hide its gain.
                cell(cause.ms.filter(|_| !one.explanation.is_exact()), signed),
                short_place(cause.file.as_deref(), cause.line),
            ]);
            views.push(FunctionView {
                profiles: one.profiles.map(|side| side.title.clone()),
                function: cause.function().into(),
                line: cause.line,
            });
        }
    }
    let changed = if all.iter().all(|it| it.explanation.is_exact()) {
        "work"
    } else {
        "time"
    };
    let title = match all {
        [only] => only.title(),
        [first, ..]
            if all
                .iter()
                .all(|it| it.profiles[0].title == first.profiles[0].title) =>
        {
            format!(
                "Where the {changed} changed from {}",
                first.profiles[0].title
            )
        }
        _ => format!("Where the {changed} changed, each from the one before"),
    };
    let calls = counts.heading("calls");
    let header = ["variant", WHERE, &calls, "instructions", "ms", "line"];
    let table = Table::new(title, header, rows).with_links(WHERE, views);
    (!table.rows.is_empty()).then_some(table)
}

impl Explained<'_> {
    pub fn instructions(&self) -> Option<[f64; 2]> {
        let [before, after] = self.profiles.map(|side| side.work.as_ref()?.instructions());
        let is_counted = self.explanation.evidence == Evidence::Instructions;
        is_counted.then_some([before?.max(1) as f64, after? as f64])
    }

    /// `None` unless the clock found a difference.
    fn is_slower(&self) -> Option<bool> {
        let verdict = self.timed?.verdict;
        verdict
            .is_difference()
            .then_some(verdict == Verdict::Slower)
    }

    /// Whether the work changed as the clock did.
    fn explains_clock(&self) -> bool {
        let (Some(timed), Some(is_slower)) = (self.timed, self.is_slower()) else {
            return false;
        };
        let Explanation {
            causes, diffuse, ..
        } = &self.explanation;
        match self.instructions() {
            _ if causes.is_empty() && !diffuse => false,
            Some([before, after]) => {
                (after / before - 1.0) / (timed.ratio - 1.0) >= LEAST_PART_OF_CLOCK
            }
            None => causes[0].is_more_work() == is_slower,
        }
    }

    fn title(&self) -> String {
        let [before, after] = self.profiles.map(|side| &side.title);
        match self.is_slower().filter(|_| self.explains_clock()) {
            Some(true) => format!("Why {after} is slower"),
            Some(false) => format!("Why {after} is faster"),
            None if self.explanation.is_exact() => {
                format!("Where the work changed from {before} to {after}")
            }
            None => format!("Where the time changed from {before} to {after}"),
        }
    }

    fn counted(&self) -> &'static str {
        match self.explanation.evidence {
            Evidence::Instructions => "calls and instructions",
            _ => "calls",
        }
    }

    fn same_work(&self) -> Option<String> {
        let [before, after] = self.profiles.map(|side| &side.title);
        let has_no_cause = self.explanation.only_causes()?.is_empty();
        (self.explanation.is_exact() && has_no_cause).then(|| {
            format!(
                "No place differs in its {} from {before} to {after}.",
                self.counted()
            )
        })
    }

    fn diffuse_change(&self) -> Option<String> {
        let [before, after] = self.instructions().filter(|_| self.explanation.diffuse)?;
        Some(format!(
            "The instructions of {} changed by {}, a little in many places, as after a change of \
             compiler or flags.",
            self.profiles[1].title,
            units::change(after / before)
        ))
    }

    /// What is said where the clock moved, and the work did not move with it.
    pub fn unexplained_difference(&self, table_rows: u64) -> Option<String> {
        let is_slower = self.is_slower().filter(|_| !self.explains_clock())?;
        let after = self.profiles[1];
        let (name, way) = (&after.title, if is_slower { "slower" } else { "faster" });
        let has_changed = self.explanation.diffuse || !self.explanation.causes.is_empty();
        let finding = match (has_changed, self.explanation.evidence) {
            (false, Evidence::Samples) => {
                return Some(format!(
                    "No one place shows why {name} is {way}; with --samples, more samples may."
                ));
            }
            (true, Evidence::Samples | Evidence::Calls) => return None,
            (false, _) => format!("{name} is {way} with the same {}", self.counted()),
            (true, Evidence::Instructions) => {
                let [before, after] = self.instructions()?;
                let change = units::change(after / before);
                format!("{name} is {way} although its instructions changed by {change}")
            }
        };
        let mut uncounted = Vec::new();
        if self.explanation.evidence == Evidence::Calls {
            uncounted.push("the code inside the functions".to_string());
        }
        if self.timed.is_some_and(|it| it.clock == Some(Clock::Wall)) {
            uncounted.push("waiting and parallel workers".into());
        }
        let counted_rows = after.work.as_ref().map_or(0, |work| work.rows);
        if counted_rows < table_rows {
            uncounted.push(format!(
                "the rows after the first {}",
                units::count(counted_rows)
            ));
        }
        let besides = match &uncounted[..] {
            [] => String::new(),
            parts => format!(", or to what was not counted: {}", parts.join(", and ")),
        };
        Some(format!(
            "{finding}. That points to caches or branches{besides}."
        ))
    }

    fn shifted_table(&self, most: usize) -> Option<Section> {
        let shifted = || self.explanation.shifted.iter().take(most);
        let view = |entry: &Cause| FunctionView {
            profiles: self.profiles.map(|side| side.title.clone()),
            function: entry.symbol.clone(),
            line: None,
        };
        let title = format!("Where the time of {} shifted", self.profiles[1].title);
        let row = |entry: &Cause| {
            let work = if entry.calls_after.is_some() {
                "the same"
            } else {
                "not counted"
            };
            vec![entry.symbol.clone(), cell(entry.ms, signed), work.into()]
        };
        let table = Table::new(title, [WHERE, "ms", "its work"], shifted().map(row));
        table
            .with_links(WHERE, shifted().map(view).collect())
            .into_section()
    }

    fn shifted_sentence(&self) -> Option<String> {
        let shifted = self
            .explanation
            .shifted
            .iter()
            .filter(|it| it.calls_after.is_some())
            .take(MOST_SHIFTED);
        let named = |entry: &Cause| Some(format!("{} {} ms", entry.symbol, signed(entry.ms?)));
        let named: Vec<String> = shifted.filter_map(named).collect();
        (self.explanation.is_exact() && !named.is_empty()).then(|| {
            format!(
                "Time also shifted where the work did not change: {}.",
                named.join(", ")
            )
        })
    }
}

/// What `compare` says of profiles with exact work.
pub fn lead(explained: &Explained) -> String {
    let [before, after] = explained.profiles.map(|side| &side.title);
    let total = cell(explained.instructions(), |[before, after]| {
        format!(
            "the instructions changed by {}, and ",
            units::change(after / before)
        )
    });
    let finding = match explained.explanation.causes.first() {
        Some(first) if first.is_more_work() => {
            format!("the largest change is more work at {}", place(first))
        }
        Some(first) => format!("the largest change is less work at {}", place(first)),
        None if explained.explanation.diffuse => "no one place accounts for that".into(),
        None => format!("no place differs in its {}", explained.counted()),
    };
    format!("From {before} to {after}, {total}{finding}.")
}
