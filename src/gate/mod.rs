//! Rules over a run's record, each giving one line with its evidence. The gate reads no clock and
//! builds nothing. It may use `record`, `profile` and `stats`.

mod correctness;
mod history;
mod identical;
mod limits;
mod recall;
mod rules;
mod shares;
mod speed;

pub use rules::{Bound, Limit, Rules};

use crate::error::Result;
use crate::record::LoadedRun;
use crate::record::judgement::{Line, Status};
use crate::record::sweep::Sweep;

/// At least one line.
pub fn judge(opened: &LoadedRun, rules: &Rules) -> Result<Vec<Line>> {
    let run = &opened.run;
    let mut lines = correctness::check(run);
    if let Some(older) = &rules.older {
        lines.extend(history::compare(run, older, rules.max_slowdown)?);
    } else if let Some(percent) = rules.max_slowdown {
        lines.extend(speed::slowdowns(run, percent));
    }
    for speedup in &rules.speedups {
        lines.push(speed::speedup(run, speedup)?);
    }
    for share in &rules.shares {
        lines.extend(shares::check(opened, share)?);
    }
    lines.extend(limits::check(run, &rules.limits));
    if let Some(percent) = rules.min_recall {
        lines.extend(recall::check(run, percent));
    }
    if rules.requires_identical {
        lines.extend(identical::check(run, rules.older.as_ref()));
    }
    if lines.is_empty() {
        lines.push(Line::new(
            Status::Inconclusive,
            "something to judge",
            "no rule applies to this run; give one, such as --max-slowdown 2",
        ));
    }
    Ok(lines)
}

/// Every cell by the same rules, the worst first. `sweep` is as `Sweep::read_shards` gives it.
pub fn judge_sweep(sweep: &Sweep, rules: &Rules) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for cell in &sweep.cells {
        let name = sweep.name_of(&cell.values);
        let judged = LoadedRun::read(cell.run.as_ref()).and_then(|opened| judge(&opened, rules));
        for line in judged.map_err(|error| error.at(&name))? {
            let evidence = format!("{name}: {}", line.evidence);
            lines.push(Line { evidence, ..line });
        }
    }
    for missing in &sweep.missing {
        let name = sweep.name_of(&missing.values);
        lines.push(match &missing.why {
            Some(why) => Line::new(
                Status::Fail,
                "cell measured",
                format!("{name} failed: {why}"),
            ),
            None => Line::new(
                Status::Inconclusive,
                "cell measured",
                format!("{name} is missing"),
            ),
        });
    }
    Ok(lines)
}
