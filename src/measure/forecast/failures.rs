//! Will a build fail?

use super::plan::ForecastBuild;
use crate::record::forecast::{Estimate, Figure};
use crate::record::{Diagnosis, DiagnosisKind};
use crate::units;

/// A limit that a build may pass.
struct Excess {
    estimate: Estimate,
    limit: f64,
    /// Whether the figure cannot be told, so that only its range means anything.
    is_unknown: bool,
    cause: String,
    sql: &'static str,
}

/// Each build's in turn. One that fails for certain is marked so.
pub fn foresee_failures(builds: &mut [ForecastBuild]) {
    for at in 0..builds.len() {
        let excesses = excesses(builds, at);
        let name = match builds.len() {
            1 => "The build".into(),
            _ => format!("The build of {}", builds[at].forecast.index),
        };
        let build = &mut builds[at];
        let failure = |finding: String, advice: &str, sql: Option<&str>| Diagnosis {
            kind: DiagnosisKind::WillFail,
            finding,
            advice: advice.into(),
            sql: sql.map(String::from),
            tried: None,
        };
        let terms = &build.terms;
        let certain = |cause: &String| format!("{name} will fail: {cause}.");
        let of_conflict = |cause: &String| match terms.unfollowed_line {
            None => certain(cause),
            Some(line) => format!(
                "{name} may fail: {cause}, unless a statement such as line {line} changes that."
            ),
        };
        let findings = terms.obstacles.iter().map(certain);
        let findings = findings.chain(terms.conflicts.iter().map(of_conflict));
        let mut found = Vec::from_iter(findings.map(|it| failure(it, "", None)));
        let mut is_certain = !terms.obstacles.is_empty()
            || (!terms.conflicts.is_empty() && terms.unfollowed_line.is_none());
        for excess in excesses {
            let Excess {
                estimate, limit, ..
            } = excess;
            let verb = match estimate {
                _ if estimate.low > limit => "will",
                _ if estimate.value > limit && !excess.is_unknown => "will probably",
                _ if estimate.high > limit => "may",
                _ => continue,
            };
            is_certain |= estimate.low > limit;
            let finding = format!("{name} {verb} fail: {}.", excess.cause);
            found.push(failure(
                finding,
                "Lift that limit for it.",
                Some(excess.sql),
            ));
        }
        build.forecast.will_fail =
            is_certain || build.diagnoses.iter().any(|it| it.kind.is_failure());
        build.diagnoses.splice(..0, found);
    }
}

fn amount(estimate: Estimate, is_unknown: bool, written: impl Fn(f64) -> String) -> String {
    match is_unknown {
        true => format!("{} or more", written(estimate.low)),
        false => format!("about {}", written(estimate.value)),
    }
}

fn excesses(builds: &[ForecastBuild], at: usize) -> Vec<Excess> {
    let ForecastBuild {
        terms, forecast, ..
    } = &builds[at];
    let mut all = Vec::new();
    if let Some(limit) = terms.limits.temp_bytes {
        let processes = f64::from(1 + forecast.needs.workers);
        let estimate = forecast.needs.temp_bytes.map(|bytes| bytes / processes);
        let is_unknown = Figure::TempBytes.is_among(&forecast.unknown);
        let bytes = |it: f64| units::bytes(it as u64);
        let (needed, allowed) = (amount(estimate, is_unknown, bytes), bytes(limit));
        all.push(Excess {
            estimate,
            limit,
            is_unknown,
            cause: format!("a process of it writes {needed} of temporary files, and temp_file_limit is {allowed}"),
            sql: "SET temp_file_limit = -1;",
        });
    }
    let mut timeout = |name: &str, limit: Option<f64>, sql, number: fn(&ForecastBuild) -> usize| {
        let together = |it: &&ForecastBuild| number(it) == number(&builds[at]);
        let before: Estimate = builds[..at]
            .iter()
            .filter(together)
            .map(|it| it.forecast.seconds)
            .sum();
        // It fails only once, at the first build that passes the limit.
        let Some(limit) = limit.filter(|limit| before.value <= *limit) else {
            return;
        };
        let mut estimate: Estimate = [before, forecast.seconds].into_iter().sum();
        let is_unknown = Figure::Seconds.is_among(&forecast.unknown);
        if is_unknown {
            estimate.high = f64::INFINITY;
        }
        let (taken, allowed) = (
            amount(estimate, is_unknown, units::seconds),
            units::seconds(limit),
        );
        all.push(Excess {
            estimate,
            limit,
            is_unknown,
            cause: format!(
                "its {name} takes {taken} up to its end, and {name}_timeout is {allowed}"
            ),
            sql,
        });
    };
    let limits = terms.limits;
    timeout(
        "statement",
        limits.statement_seconds,
        "SET statement_timeout = 0;",
        |it| it.terms.statement_number,
    );
    timeout(
        "transaction",
        limits.transaction_seconds,
        "SET transaction_timeout = 0;",
        |it| it.terms.transaction,
    );
    all
}

#[cfg(test)]
mod tests {
    use super::super::plan::tests::build;
    use super::*;
    use crate::record::forecast::{Lock, UnknownFigure};

    #[test]
    fn a_time_that_cannot_be_told_makes_no_failure_probable() {
        let mut builds = [build("t", 12.0, Lock::Share)];
        builds[0].terms.limits.statement_seconds = Some(10.0);
        builds[0].forecast.unknown.push(UnknownFigure {
            figure: Figure::Seconds,
            why: String::new(),
        });
        foresee_failures(&mut builds);
        let said = &builds[0].diagnoses[0].finding;
        assert!(
            said.contains("may fail") && !said.contains("about"),
            "{said}"
        );
    }

    #[test]
    fn a_timeout_covers_all_builds_of_its_statement_and_strikes_once() {
        let mut builds = [2.0, 6.0, 30.0, 30.0].map(|it| build("t", it, Lock::Share));
        builds
            .iter_mut()
            .for_each(|it| it.terms.limits.statement_seconds = Some(10.0));
        foresee_failures(&mut builds);
        let said = |at: usize| builds[at].diagnoses.first().map(|it| it.finding.as_str());
        assert_eq!([said(0), said(3)], [None, None]);
        assert!(said(1).unwrap().contains("may fail"));
        assert!(said(2).unwrap().contains("will fail"));
        assert_eq!(
            builds.map(|it| it.forecast.will_fail),
            [false, false, true, false]
        );
    }
}
