//! `--baseline`: this run against an older one, by counts and ratios. Seconds from another day or
//! machine say nothing.

use std::cmp::Reverse;

use super::limits::describe;
use super::rules::COUNTS_MISS_WORKERS;
use crate::error::{Result, bad_input};
use crate::record::counters::COSTS;
use crate::record::judgement::{Line, Status};
use crate::record::{Comparison, Quantity, Run, Variant};
use crate::stats::spread::count_margin;
use crate::units;

const DEFAULT_LIMIT_PERCENT: f64 = 1.0;
/// What a change gains differs between processors, though hardly by more than this factor.
const BETWEEN_PROCESSORS: f64 = 1.25;

pub fn compare(run: &Run, older: &Run, limit: Option<f64>) -> Result<Vec<Line>> {
    let limit = limit.unwrap_or(DEFAULT_LIMIT_PERCENT);
    let rule = format!("baseline, at most {limit}% more");
    if run.workload.digest.is_empty() || older.workload.digest.is_empty() {
        let evidence = "one of the runs ended before it knew its rows";
        return Ok(vec![Line::new(Status::Inconclusive, &rule, evidence)]);
    }
    check_same_rows(run, older)?;
    check_same_statement(&run.workload.statement, &older.workload.statement)?;
    let mut lines = Vec::new();
    for new in run.variants.iter().filter(|variant| variant.is_judged()) {
        if let Ok(old) = older.variant(&new.name) {
            if let (Some(new), Some(old)) = (&new.statement, &old.statement) {
                check_same_statement(new, old)?;
            }
            let versions = VariantHistory {
                old,
                new,
                old_time: older.time_comparison(&old.name),
                new_time: run.time_comparison(&new.name),
                ceiling: 1.0 + limit / 100.0,
                same_processor: processor(run) == processor(older),
            };
            lines.push(versions.judge(&rule));
        }
    }
    if lines.is_empty() {
        return Err(bad_input!("the two runs have no variant of the same name"));
    }
    for old in older.variants.iter().filter(|variant| variant.is_judged()) {
        if run.variant(&old.name).is_err() {
            let evidence = format!("{}: the older run has it, and this one does not", old.name);
            lines.push(Line::new(Status::Fail, &rule, evidence));
        }
    }
    Ok(lines)
}

fn processor(run: &Run) -> Option<&str> {
    Some(&run.metadata.machine.as_ref()?.processor)
}

fn check_same_rows(run: &Run, older: &Run) -> Result<()> {
    let (new, old) = (&run.workload, &older.workload);
    if new.rows == old.rows && new.digest == old.digest {
        return Ok(());
    }
    let [new, old] = [new, old].map(|workload| {
        let rows = units::plural(workload.rows, "row");
        let digest = &workload.digest;
        format!("{rows} of {} with digest {digest}", workload.name)
    });
    Err(bad_input!(
        "the runs built different rows and cannot be compared: {new}, against {old}"
    ))
}

fn check_same_statement(new: &str, old: &str) -> Result<()> {
    // A run that ended before it had loaded its rows has no statement.
    if new.is_empty() || old.is_empty() || is_same_statement(new, old) {
        return Ok(());
    }
    Err(bad_input!(
        "the runs measured different statements and cannot be compared: {new:?}, against {old:?}; \
         build the older run again with this workload"
    ))
}

/// White space and a final semicolon do not count.
fn is_same_statement(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|sql| sql.trim_end().trim_end_matches(';').split_whitespace());
    one.eq(other)
}

/// One variant in both runs.
struct VariantHistory<'a> {
    old: &'a Variant,
    new: &'a Variant,
    /// Against the baseline of the same run.
    old_time: Option<&'a Comparison>,
    new_time: Option<&'a Comparison>,
    /// The largest ratio that passes.
    ceiling: f64,
    same_processor: bool,
}

/// What one figure shows.
struct Evidence {
    status: Status,
    text: String,
}

impl Evidence {
    fn inconclusive(text: &str) -> Evidence {
        Evidence {
            status: Status::Inconclusive,
            text: text.to_string(),
        }
    }

    /// The same figure, where it cannot be taken at face value.
    fn overruled(self, status: Status, why: &str) -> Evidence {
        Evidence {
            status,
            text: format!("{}, {why}", self.text),
        }
    }
}

impl VariantHistory<'_> {
    fn judge(&self, rule: &str) -> Line {
        let mut found = Vec::new();
        found.extend(self.lost_time());
        found.extend(self.instructions());
        found.extend(self.pages());
        found.extend(self.counters());
        found.sort_by_key(|evidence| Reverse(evidence.status));
        let status = found
            .first()
            .map_or(Status::Inconclusive, |worst| worst.status);
        let texts: Vec<String> = found.into_iter().map(|evidence| evidence.text).collect();
        let evidence = format!("{}: {}", self.new.name, texts.join("; "));
        Line::new(status, rule, evidence)
    }

    fn figure(&self, name: &str, old: u64, new: u64) -> Evidence {
        let mut text = format!("{name} {} -> {}", units::count(old), units::count(new));
        if old > 0 {
            text += &format!(" ({})", units::change(new as f64 / old as f64));
        }
        let status = if new as f64 > old as f64 * self.ceiling {
            Status::Fail
        } else {
            Status::Pass
        };
        Evidence { status, text }
    }

    /// Counts miss waiting and lost workers, so a variant also fails if it has clearly fallen
    /// behind its own run's baseline.
    fn lost_time(&self) -> Option<Evidence> {
        let (old, new) = (self.old_time?, self.new_time?);
        let mut highest = old.interval?.high * self.ceiling;
        if !self.same_processor {
            highest *= BETWEEN_PROCESSORS;
        }
        let missed = new.missed_waiting().unwrap_or(0.0).max(0.0);
        if new.interval?.low + missed <= highest {
            return None;
        }
        Some(Evidence {
            status: Status::Fail,
            text: format!(
                "time against {} {} -> {}",
                new.against,
                units::change(old.ratio),
                units::change(new.ratio + missed)
            ),
        })
    }

    fn has_counters(&self) -> bool {
        !self.old.counters.is_empty() && !self.new.counters.is_empty()
    }

    fn instructions(&self) -> Option<Evidence> {
        if self.old.had_workers() || self.new.had_workers() {
            return Some(Evidence::inconclusive(COUNTS_MISS_WORKERS));
        }
        let evidence = match (self.old.instructions, self.new.instructions) {
            (Some(old), Some(new)) => self.counts(old, new),
            (None, None) if self.has_counters() => return None,
            // Size alone says nothing about speed.
            _ => {
                let advice = "build both runs with --count-instructions to judge speed";
                return Some(Evidence::inconclusive(advice));
            }
        };
        if self.same_processor {
            return Some(evidence);
        }
        let why = "which is inconclusive: the runs had different processors, \
                   and the C library picks its memcpy and memset by processor";
        Some(evidence.overruled(Status::Inconclusive, why))
    }

    /// A build that makes random choices has another count each time.
    fn counts(&self, old: u64, new: u64) -> Evidence {
        let evidence = self.figure("instructions", old, new);
        let spreads = [self.old, self.new].map(|variant| variant.instructions_spread);
        let Some(spread) = spreads.into_iter().flatten().reduce(f64::max) else {
            return evidence;
        };
        let least = new as f64 / old as f64 / count_margin(spread);
        if evidence.status == Status::Fail && least <= self.ceiling {
            return evidence.overruled(
                Status::Inconclusive,
                "within the spread between two counts of one build",
            );
        }
        evidence
    }

    fn pages(&self) -> Option<Evidence> {
        let size = Comparison::of_rebuilds(Quantity::IndexSize, self.new, self.old, 1)?;
        Some(Evidence {
            status: Status::of_ceiling(size.interval, self.ceiling),
            text: describe(size.quantity.name(), &size),
        })
    }

    /// The counters that changed.
    fn counters(&self) -> Vec<Evidence> {
        if !self.has_counters() {
            return Vec::new();
        }
        let mut changed = Vec::new();
        for name in COSTS {
            // A counter that stayed at zero is not recorded.
            let count = |variant: &Variant| variant.counters.get(*name).copied().unwrap_or(0);
            if count(self.old) != count(self.new) {
                changed.push(self.figure(name, count(self.old), count(self.new)));
            }
        }
        if changed.is_empty() {
            changed.push(Evidence {
                status: Status::Pass,
                text: "the counters are unchanged".into(),
            });
        }
        changed
    }
}
