//! `--baseline`: this run against an older one, by exact figures only. Seconds from another day or
//! machine say nothing.

use super::rules::is_judged;
use super::{Line, Status};
use crate::error::{Result, bad_input};
use crate::record::counters::COSTS;
use crate::record::{Run, Variant};
use crate::units;

const DEFAULT_LIMIT_PERCENT: f64 = 1.0;

struct Figure<'a> {
    name: &'a str,
    old: u64,
    new: u64,
}

impl Figure<'_> {
    fn ratio(&self) -> f64 {
        if self.old == self.new {
            1.0
        } else {
            self.new as f64 / self.old as f64
        }
    }

    fn describe(&self) -> String {
        let change = if self.old > 0 {
            format!(" ({})", units::change(self.ratio()))
        } else {
            String::new()
        };
        format!(
            "{} {} -> {}{change}",
            self.name,
            units::count(self.old),
            units::count(self.new)
        )
    }
}

fn figures<'a>(old: &Variant, new: &Variant) -> Vec<Figure<'a>> {
    let both = |name, figure: &dyn Fn(&Variant) -> Option<u64>| {
        Some(Figure {
            name,
            old: figure(old)?,
            new: figure(new)?,
        })
    };
    // A counter that stayed at zero is not recorded.
    let counter = |name: &'static str| {
        both(name, &|variant| {
            (!variant.counters.is_empty()).then(|| variant.counters.get(name).copied().unwrap_or(0))
        })
    };
    let others = [
        both("instructions", &|variant| variant.instructions),
        both("index pages", &|variant| {
            Some(variant.index.as_ref()?.pages)
        }),
    ];
    others
        .into_iter()
        .chain(COSTS.iter().copied().map(counter))
        .flatten()
        .collect()
}

pub fn compare(run: &Run, older: &Run, limit: Option<f64>) -> Result<Vec<Line>> {
    let rows = |run: &Run| {
        format!(
            "{} of {} with digest {}",
            units::plural(run.workload.rows, "row"),
            run.workload.name,
            run.workload.digest
        )
    };
    if (run.workload.rows, &run.workload.digest) != (older.workload.rows, &older.workload.digest) {
        return Err(bad_input!(
            "the runs built different rows and cannot be compared: {}, against {}",
            rows(run),
            rows(older)
        ));
    }
    let limit = limit.unwrap_or(DEFAULT_LIMIT_PERCENT);
    let rule = format!("baseline, at most {limit}% more");
    let mut lines = Vec::new();
    for new in run.variants.iter().filter(|variant| is_judged(variant)) {
        let Ok(old) = older.variant(&new.name) else {
            continue;
        };
        let figures = figures(old, new);
        let broken: Vec<&Figure> = figures
            .iter()
            .filter(|figure| figure.ratio() > 1.0 + limit / 100.0)
            .collect();
        let shown = if broken.is_empty() {
            figures
                .iter()
                .enumerate()
                .filter(|(at, figure)| *at == 0 || figure.old != figure.new)
                .map(|(_, figure)| figure)
                .collect()
        } else {
            broken.clone()
        };
        let mut evidence: Vec<String> = shown.iter().map(|figure| figure.describe()).collect();
        // Size alone says nothing about speed, and counts that one run lacks cannot be compared.
        let is_blind = old.instructions.is_some() != new.instructions.is_some()
            || figures.iter().all(|figure| figure.name == "index pages");
        evidence.extend(
            is_blind.then(|| "build both runs with --count-instructions to judge speed".into()),
        );
        let status = match () {
            () if !broken.is_empty() => Status::Fail,
            () if is_blind => Status::Inconclusive,
            () => Status::Pass,
        };
        lines.push(Line {
            status,
            rule: rule.clone(),
            evidence: format!("{}: {}", new.name, evidence.join("; ")),
        });
    }
    if lines.is_empty() {
        Err(bad_input!("the two runs have no variant of the same name"))
    } else {
        Ok(lines)
    }
}
