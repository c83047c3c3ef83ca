//! Rules over a run's record, each giving one line with its evidence. The gate reads no clock and
//! builds nothing. It may use `record`, `profile` and `stats`.

mod correctness;
mod history;
mod line;
mod rules;
mod shares;
mod speed;

pub use line::{Judgement, Line, Status};
pub use rules::{Bound, Rules};

use crate::error::Result;
use crate::record::Opened;

/// At least one line.
pub fn judge(opened: &Opened, rules: &Rules) -> Result<Vec<Line>> {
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
    if lines.is_empty() {
        lines.push(Line::new(
            Status::Inconclusive,
            "something to judge",
            "no rule applies to this run; give one, such as --max-slowdown 2",
        ));
    }
    Ok(lines)
}
