//! The sentence that a report leads with.

use super::best::Choice;
use super::sections::cell;
use super::{trade_offs, watch};
use crate::record::{
    Clock, Comparison, Definition, Direction, Interval, Role, Run, Variant, Verdict,
};
use crate::units::{self, three_digits};

/// From this factor on, "4 times faster" is easier to grasp than "75% faster".
pub const SAID_AS_FACTOR: f64 = 3.0;

/// The variant that the run is about. Among settings or definitions that is the best, and otherwise
/// the one that loses most, if any does. Failing that it is the
/// last of a series, or a new algorithm, or the fastest, and a control or probe only if there is
/// nothing else. The engine's `all` stands for its toggles, whatever one of them does alone.
pub fn subject(run: &Run) -> Option<&Variant> {
    let others = &run.variants[1..];
    let is_compared =
        |variant: &Variant| variant.error.is_none() && run.time_comparison(&variant.name).is_some();
    let is_all = |variant: &Variant| {
        variant.role == Role::Optimization && variant.name == "all" && is_compared(variant)
    };
    let ratio = |variant: &Variant| {
        let comparison = run.time_comparison(&variant.name);
        comparison.map_or(1.0, |comparison| comparison.ratio)
    };
    let is_sound = run.variants.iter().all(|it| it.fault().is_none());
    if let Some(choice) = Choice::of_run(run).filter(|_| is_sound)
        && let Some(best) = others
            .iter()
            .find(|it| Some(&*it.name) == choice.favourite())
    {
        return Some(best);
    }
    let worst = others
        .iter()
        .filter(|variant| variant.is_judged() && is_compared(variant))
        .filter_map(|variant| Some((loss(run, variant)?, variant)))
        .max_by(|a, b| a.0.cmp(&b.0).then(ratio(a.1).total_cmp(&ratio(b.1))));
    if let Some((_, loser)) = worst
        && !others.iter().any(is_all)
    {
        return Some(loser);
    }
    if !run.steps.is_empty() {
        return others.last();
    }
    let rank = |variant: &Variant| match variant.role {
        Role::Control => 5,
        Role::Probe => 4,
        _ if !is_compared(variant) => 3,
        Role::Algorithm => 0,
        _ if is_all(variant) => 1,
        _ => 2,
    };
    others
        .iter()
        .min_by(|a, b| rank(a).cmp(&rank(b)).then(ratio(a).total_cmp(&ratio(b))))
}

/// How a variant is clearly worse than the baseline, from the mildest to the gravest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    WorseIndex,
    SlowerBuild,
    FaultyIndex,
}

fn loss(run: &Run, variant: &Variant) -> Option<Loss> {
    let is_worse = |clause: &trade_offs::Clause| clause.direction == Direction::Worse;
    if variant.fault().is_some() && run.baseline().fault().is_none() {
        Some(Loss::FaultyIndex)
    } else if run.time_comparison(&variant.name)?.verdict == Verdict::Slower {
        Some(Loss::SlowerBuild)
    } else if trade_offs::clauses(run, variant).iter().any(is_worse) {
        Some(Loss::WorseIndex)
    } else {
        None
    }
}

/// The step of a series that is slowest, if any is clearly slower than the commit before it.
fn losing_step(run: &Run) -> Option<&Comparison> {
    let slower = run
        .steps
        .iter()
        .filter(|step| step.verdict == Verdict::Slower);
    slower.max_by(|a, b| a.ratio.total_cmp(&b.ratio))
}

/// The last commit of a series against the baseline, unless that commit is the `subject` itself.
fn whole_series<'a>(run: &'a Run, subject: &Variant) -> Option<&'a Comparison> {
    let last = run
        .steps
        .last()
        .filter(|last| last.variant != subject.name)?;
    run.time_comparison(&last.variant)
}

pub fn interval(interval: Interval) -> String {
    units::change_interval(interval.low, interval.high)
}

pub fn sentence(run: &Run) -> String {
    if let Some(watched) = &run.watched {
        return watch::sentence(watched, &run.builds);
    }
    let failed: Vec<&str> = run
        .variants
        .iter()
        .filter(|variant| variant.error.is_some())
        .map(|variant| variant.name.as_str())
        .collect();
    let result = result(run);
    if failed.is_empty() {
        return result;
    }
    let failed = failed.join(", ");
    if run.baseline().error.is_some()
        && !run.comparisons.has_build_times()
        && run.variants.len() > 1
    {
        return format!("{failed} failed, so there is no baseline to compare with. {result}");
    }
    format!("{failed} failed. {result}")
}

fn result(run: &Run) -> String {
    if let Some(variant) = subject(run)
        && let Some(comparison) = run.time_comparison(&variant.name)
    {
        let mut sentences = vec![build_and_index(run, variant, comparison)];
        // The gains of a series' other commits can hide one that loses.
        if loss(run, variant) < Some(Loss::SlowerBuild) {
            sentences.splice(..0, losing_step(run).map(|step| of_comparison(run, step)));
        }
        sentences.extend(whole_series(run, variant).map(|total| of_comparison(run, total)));
        // A faulty index is the news, whichever of the others is best.
        let at = if variant.fault().is_some() {
            sentences.len()
        } else {
            0
        };
        sentences.splice(at..at, Choice::of_run(run).map(|choice| choice.sentence()));
        return sentences.join(" ");
    }
    for variant in &run.variants {
        if let Some(seconds) = variant.seconds
            && !variant.samples.is_empty()
        {
            let time = units::seconds(seconds);
            let rounds = units::plural(variant.samples.len(), "round");
            let recall = variant.queries.as_ref().and_then(|it| it.recall);
            let recall = cell(recall, |it| {
                format!(", with a recall of {}", units::share(it))
            });
            return format!(
                "{} takes {time} (median of {rounds}){recall}.",
                variant.name
            );
        }
    }
    "No round finished, so there is no time to report.".into()
}

/// What runs against the build's own verdict comes straight after it.
fn build_and_index(run: &Run, variant: &Variant, comparison: &Comparison) -> String {
    let contrary = match comparison.verdict {
        Verdict::Slower => Direction::Better,
        _ => Direction::Worse,
    };
    let mut trade_offs = Vec::new();
    let mut others = Vec::new();
    for clause in trade_offs::clauses(run, variant) {
        if clause.direction == contrary {
            trade_offs.push(clause.text);
        } else {
            others.push(clause.text);
        }
    }
    let mut sentence = if trade_offs.is_empty() {
        verdict(run, comparison, "is")
    } else {
        let verdict = verdict(run, comparison, "builds");
        format!("{verdict}, but {}", units::list(trade_offs, "and"))
    };
    if !others.is_empty() {
        sentence += &format!("; {}", units::list(others, "and"));
    }
    sentence + "."
}

/// How much work would settle an unclear verdict.
pub struct MoreWork {
    in_sentence: String,
    pub in_table: String,
}

pub fn to_settle(comparison: &Comparison) -> Option<MoreWork> {
    match (comparison.layouts_to_settle, comparison.rounds_to_settle) {
        (Some(layouts), _) => Some(MoreWork {
            in_sentence: units::plural(layouts, "layout"),
            in_table: format!("--layouts {layouts}"),
        }),
        (None, Some(rounds)) => Some(MoreWork {
            in_sentence: units::plural(rounds, "round"),
            in_table: format!("{rounds} runs"),
        }),
        (None, None) => None,
    }
}

/// The verdict on one pair's time, as a sentence.
pub fn of_comparison(run: &Run, comparison: &Comparison) -> String {
    verdict(run, comparison, "is") + "."
}

fn verdict(run: &Run, comparison: &Comparison, verb: &str) -> String {
    let (variant, against) = (&comparison.variant, &comparison.against);
    let unclear = format!("It is unclear whether {variant} differs from {against}");
    let Some(bounds) = comparison.interval else {
        let has_failure = run.variants.iter().any(|variant| variant.error.is_some());
        if has_failure || run.metadata.stopped.is_some() {
            return format!("{unclear}: too few rounds finished for an interval");
        }
        return format!(
            "{unclear}: there is too little work for an interval, so raise --rows or --runs"
        );
    };
    let range = format!("95% interval {}", interval(bounds));
    match comparison.verdict {
        Verdict::Faster | Verdict::Slower | Verdict::Better | Verdict::Worse => {
            let Difference { size, range } = difference(comparison.ratio, bounds, SAID_AS_FACTOR);
            format!("{variant} {verb} {size} than {against} (95% interval {range})")
        }
        Verdict::Same => format!("{variant} takes the same time as {against} ({range})"),
        Verdict::Unclear => {
            let change = units::change(comparison.ratio);
            let advice = cell(to_settle(comparison), |more| {
                format!("; about {} would settle it", more.in_sentence)
            });
            format!("{unclear} ({change}, {range}{advice})")
        }
    }
}

/// A comparison in any quantity, as a part of a sentence, for `sweep` and `hunt`.
pub fn in_words(comparison: &Comparison) -> String {
    let Comparison {
        quantity,
        variant,
        against,
        ratio,
        ..
    } = comparison;
    let Definition { name, subject, .. } = quantity.definition();
    let change = units::change(*ratio);
    if !quantity.is_time() {
        let bounds = comparison
            .interval
            .filter(|bounds| bounds.low < bounds.high);
        let range = bounds
            .map(|bounds| format!(" ({})", interval(bounds)))
            .unwrap_or_default();
        return format!("{variant} changes the {name} by {change} against {against}{range}");
    }
    let Some(bounds) = comparison.interval else {
        return format!(
            "{variant} differs from {against} by {change}, with too little work for an interval"
        );
    };
    let range = interval(bounds);
    match comparison.verdict {
        Verdict::Same => {
            format!("{variant} takes the same time as {against} (95% interval {range})")
        }
        Verdict::Unclear => format!(
            "it is unclear whether {variant} differs from {against} ({change}, 95% interval {range})"
        ),
        _ => {
            let Difference { size, range } = difference(*ratio, bounds, trade_offs::SAID_AS_FACTOR);
            format!("{variant} {subject} {size} than {against} (95% interval {range})")
        }
    }
}

/// A change of time in words.
pub struct Difference {
    /// `12.0% faster`, or `4.00 times slower`.
    pub size: String,
    /// In the same unit.
    pub range: String,
}

/// It is said as a factor from `factor_from` on.
pub fn difference(ratio: f64, bounds: Interval, factor_from: f64) -> Difference {
    let is_faster = bounds.high < 1.0;
    let as_factor = ratio.max(1.0 / ratio) >= factor_from;
    let size = |ratio: f64| match (is_faster, as_factor) {
        (true, true) => 1.0 / ratio,
        (true, false) => 100.0 * (1.0 - ratio),
        (false, true) => ratio,
        (false, false) => 100.0 * (ratio - 1.0),
    };
    let unit = if as_factor { " times" } else { "%" };
    let word = if is_faster { "faster" } else { "slower" };
    let ends = [size(bounds.low), size(bounds.high)];
    // The tables give a percentage one decimal, and two where it is below 1.
    let digits = |value: f64| match value {
        1.0..10.0 if !as_factor => format!("{value:.1}"),
        _ => three_digits(value),
    };
    Difference {
        size: format!("{}{unit} {word}", digits(size(ratio))),
        range: format!(
            "{} to {}{unit}",
            digits(ends[0].min(ends[1])),
            digits(ends[0].max(ends[1]))
        ),
    }
}

pub fn clock_name(clock: Clock) -> &'static str {
    match clock {
        Clock::Cpu => "CPU time",
        Clock::Wall => "wall time",
        Clock::Instructions => "instructions",
    }
}
