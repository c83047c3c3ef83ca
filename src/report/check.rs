//! What is said about a check, in a pull request's comment and in the terminal.

use super::causes::LEAST_PART_OF_CLOCK;
use super::document::warnings;
use super::sections::{Section, Table, cell};
use super::{answer, causes};
use crate::record::check::{Benchmark, Check};
use crate::record::judgement::{Line, Status};
use crate::record::{Clock, Quantity, Verdict};
use crate::text::joined_lines;
use crate::units::{change, list, plural, share, short_commit};

/// In characters. A compiler's complaint can have thousands.
const LONGEST_EVIDENCE: usize = 300;
const TIME_RULES: [&str; 2] = ["max-slowdown", "require-speedup"];

/// `width` is the columns of text that the table should fit into.
pub fn describe(check: &Check, width: usize) -> Vec<Section> {
    let mut sections = vec![Section::Lead(lead(check))];
    sections.extend(
        table(check)
            .narrowed(width, &["instructions"])
            .into_section(),
    );
    sections.extend(reasons(check));
    sections.extend(warnings(&check.metadata, "the check ended early"));
    sections.extend(check.metadata.notes.iter().cloned().map(Section::Note));
    sections
}

pub fn describe_fully(check: &Check) -> Vec<Section> {
    let mut rows = Vec::new();
    for benchmark in &check.benchmarks {
        for rule in &benchmark.rules {
            let (name, result) = (benchmark.name.clone(), rule.status.name().into());
            rows.push(vec![
                name,
                result,
                rule.rule.clone(),
                joined_lines(&rule.evidence),
            ]);
        }
    }
    let all = Table::new(
        "All rules",
        ["benchmark", "result", "rule", "evidence"],
        rows,
    );
    let mut sections = describe(check, usize::MAX);
    sections.extend(all.into_section());
    sections
}

fn lead(check: &Check) -> String {
    let benchmarks = &check.benchmarks;
    let with = |result| benchmarks.iter().filter(|it| it.result == result).count();
    let (failed, undecided) = (with(Status::Fail), with(Status::Inconclusive));
    let all = plural(benchmarks.len(), "benchmark");
    let mut text = match check.result {
        Status::Pass => format!("spgbench passed {all}"),
        Status::Fail => format!("spgbench failed {failed} of {all}"),
        Status::Inconclusive => format!("spgbench could not decide {undecided} of {all}"),
    };
    if let Some(shard) = &check.shard {
        text += &format!(" in shard {shard}");
    }
    if let Some(base) = &check.base {
        text += &format!(" against {}", short_commit(&base.commit));
        if !base.commit.starts_with(&base.name) {
            let relation = if base.pinned { "" } else { "merge base with " };
            text += &format!(" ({relation}{})", base.name);
        }
    }
    text + "."
}

fn table(check: &Check) -> Table {
    let row = |benchmark: &Benchmark| {
        let time = benchmark.slowest();
        let mut changed = cell(time, |it| change(it.ratio));
        if time.is_none() && benchmark.same_code == Some(true) {
            changed = "same code".into();
        }
        let counts = time.and_then(|it| {
            benchmark
                .comparisons
                .of(Quantity::Instructions, &it.variant)
        });
        let toggle = time.filter(|_| benchmark.same_code.is_none());
        vec![
            benchmark.name.clone(),
            match benchmark.result {
                Status::Pass => "pass".into(),
                other => other.name().to_string() + &other_rule(benchmark),
            },
            cell(toggle, |it| it.variant.clone()),
            changed,
            cell(time.and_then(|it| it.interval), answer::interval),
            cell(counts, |it| change(it.ratio)),
        ]
    };
    let header = [
        "benchmark",
        "result",
        "slowest toggle",
        "build time",
        "95% interval",
        "instructions",
    ];
    Table::untitled(header, check.benchmarks.iter().map(row))
}

/// Names the deciding rule, unless it is about the time that the row shows.
fn other_rule(benchmark: &Benchmark) -> String {
    let deciding = benchmark.deciding_rules().next();
    let other = deciding.filter(|it| !is_about_build_time(it) && benchmark.run.is_some());
    cell(other, |it| format!(" ({})", it.rule))
}

fn is_about_build_time(line: &Line) -> bool {
    TIME_RULES.iter().any(|rule| line.rule.starts_with(rule))
}

/// One paragraph for each benchmark that did not pass, or for several that have one reason.
fn reasons(check: &Check) -> Vec<Section> {
    struct Reason<'a> {
        text: String,
        names: Vec<&'a str>,
    }
    let mut unpassed = Vec::from_iter(&check.benchmarks);
    unpassed.retain(|it| it.result != Status::Pass);
    unpassed.sort_by_key(|it| std::cmp::Reverse(it.result));
    let mut reasons: Vec<Reason> = Vec::new();
    for benchmark in unpassed {
        let (text, name) = (reason(benchmark), benchmark.name.as_str());
        match reasons.iter_mut().find(|known| known.text == text) {
            Some(known) => known.names.push(name),
            None => reasons.push(Reason {
                text,
                names: vec![name],
            }),
        }
    }
    let paragraph = |it: Reason| Section::Text(format!("{}: {}", list(it.names, "and"), it.text));
    reasons.into_iter().map(paragraph).collect()
}

fn reason(benchmark: &Benchmark) -> String {
    let mut deciding = benchmark.deciding_rules();
    let mut sentences = Vec::from_iter(deciding.by_ref().take(2).map(of_rule));
    if let more @ 1.. = deciding.count() {
        sentences.push(format!("So it is with {} more.", plural(more, "rule")));
    }
    sentences.extend(why_slower(benchmark));
    if benchmark.result == Status::Inconclusive && benchmark.run.is_some() {
        sentences.extend(how_to_decide(benchmark).map(String::from));
    }
    sentences.join(" ")
}

/// `None` where a warning or the evidence says what is in the way.
fn how_to_decide(benchmark: &Benchmark) -> Option<&'static str> {
    let time = benchmark.slowest().filter(|it| it.interval.is_some())?;
    let is_time_open = benchmark.deciding_rules().any(is_about_build_time);
    let is_counted = benchmark
        .comparisons
        .all(Quantity::Instructions)
        .next()
        .is_some();
    let may_count = time.clock == Some(Clock::Cpu) && time.identical.is_some() && !is_counted;
    match (is_time_open && time.layout_allowance.is_none(), may_count) {
        (true, true) => Some("A larger budget, or count-instructions = true, may decide it."),
        (true, false) => Some("A larger budget may decide it."),
        (false, _) => None,
    }
}

fn of_rule(
    Line {
        status,
        rule,
        evidence,
    }: &Line,
) -> String {
    let mut evidence = joined_lines(evidence);
    if let Some((end, _)) = evidence.char_indices().nth(LONGEST_EVIDENCE) {
        let end = evidence[..end].rfind(' ').unwrap_or(end);
        evidence.replace_range(end.., " ..");
    }
    let verb = match status {
        Status::Fail => "fails",
        _ => "is undecided",
    };
    format!("\"{rule}\" {verb}: {evidence}.")
}

/// `None` without profiles, and where the build is not slower and does no more work.
fn why_slower(benchmark: &Benchmark) -> Option<String> {
    let time = benchmark.slowest()?;
    let explanation = time.explanation.as_ref()?;
    let loss = time.ratio - 1.0 + time.missed_waiting().unwrap_or(0.0);
    if time
        .extra_waiting
        .is_some_and(|it| loss > 0.0 && it > loss / 2.0)
    {
        return Some("Most of the loss is waiting, which the run's timeline shows.".into());
    }
    let is_slower = time.verdict == Verdict::Slower;
    let Some(cause) = explanation.causes.iter().find(|it| it.is_more_work()) else {
        let text = match (explanation.is_exact(), explanation.diffuse) {
            (false, _) => {
                "No one place has more samples; with Valgrind installed, the work is counted."
            }
            (true, true) => "The instructions changed a little in many places.",
            (true, false) => "No place does more work, which points to caches or branches.",
        };
        return is_slower.then(|| text.into());
    };
    let counts = cause
        .added_instructions()
        .zip(benchmark.counted_instructions);
    let growth = counts.map(|(added, whole)| added / whole as f64);
    let explains_loss = is_slower && growth.is_none_or(|it| it >= LEAST_PART_OF_CLOCK * loss);
    let opening = match (explanation.is_exact(), explains_loss) {
        (true, true) => "Cause:",
        (true, false) => "The build's work grew most in",
        (false, _) => "Likely cause, by samples alone:",
    };
    let line = cause.file.as_ref().zip(cause.line);
    Some(format!(
        "{opening} {}{}{}.",
        causes::place(cause),
        cell(line, |(file, line)| format!(" at {file}:{line}")),
        cell(growth, |it| format!(
            ", which adds {} to the instructions",
            share(it)
        ))
    ))
}
