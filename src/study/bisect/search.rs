//! Splits the range until each difference lies between a commit and its parent.

use std::collections::BTreeMap;

use super::probe::{PairTimer, Probed, probe};
use crate::error::{Error, Result, failure};
use crate::record::Interval;
use crate::record::bisection::{
    Bisection, CommitEffect, Probe, ProbeOutcome, SkippedCommit, UndecidedRange,
};

pub struct CommitName {
    pub hash: String,
    pub subject: String,
}

#[derive(Clone, Copy)]
pub struct SearchLimits {
    pub threshold_percent: f64,
    /// The most layouts of one probe.
    pub most_layouts: usize,
}

/// Two commits by their positions, and what a probe found between them.
#[derive(Clone, Copy)]
struct Span {
    from: usize,
    to: usize,
    outcome: ProbeOutcome,
    ratio: f64,
    interval: Option<Interval>,
    is_limited_by_layout: bool,
}

#[derive(PartialEq)]
enum Purpose {
    Search,
    Confirmation,
}

/// `commits` run from the good one to the bad one. Returns what was found, and what ended the
/// search if it did not finish.
pub fn search(
    timer: &mut dyn PairTimer,
    commits: &[CommitName],
    limits: SearchLimits,
) -> (Bisection, Option<Error>) {
    let last = commits.len() - 1;
    let found = Bisection {
        good: commits[0].hash.clone(),
        bad: commits[last].hash.clone(),
        commits: last,
        threshold_percent: limits.threshold_percent,
        ..Bisection::default()
    };
    let whole = Span {
        from: 0,
        to: last,
        outcome: ProbeOutcome::Unclear,
        ratio: 1.0,
        interval: None,
        is_limited_by_layout: false,
    };
    let mut search = Searcher {
        timer,
        commits,
        limits,
        open: vec![whole],
        unusable: BTreeMap::new(),
        found,
    };
    let error = search.run().err();
    while let Some(range) = search.open.pop() {
        search.leave_undecided(range, "the search has not come to its end here");
    }
    let skipped = |(at, why): (usize, String)| SkippedCommit {
        commit: commits[at].hash.clone(),
        why,
    };
    search.found.metadata.stopped = error.as_ref().map(ToString::to_string);
    let found = Bisection {
        skipped: search.unusable.into_iter().map(skipped).collect(),
        ..search.found
    };
    (found, error)
}

struct Searcher<'a> {
    timer: &'a mut dyn PairTimer,
    commits: &'a [CommitName],
    limits: SearchLimits,
    /// What is still to be searched. The last is the oldest, and is being worked on.
    open: Vec<Span>,
    /// By position, why a commit cannot be timed.
    unusable: BTreeMap<usize, String>,
    found: Bisection,
}

impl Searcher<'_> {
    fn run(&mut self) -> Result<()> {
        let Some(whole) = self.compare(0, self.commits.len() - 1, Purpose::Search)? else {
            let (position, why) = self
                .unusable
                .first_key_value()
                .expect("one end is unusable");
            let end = if *position == 0 { "--good" } else { "--bad" };
            return Err(failure!("the commit of {end} cannot be timed: {why}"));
        };
        self.open.clear();
        self.follow_up(whole);
        while let Some(&range) = self.open.last() {
            let halves = self.narrow(range)?;
            self.open.pop();
            for half in halves.into_iter().rev() {
                self.follow_up(half);
            }
        }
        Ok(())
    }

    fn follow_up(&mut self, range: Span) {
        match range.outcome {
            ProbeOutcome::Slower | ProbeOutcome::Faster => self.open.push(range),
            ProbeOutcome::Same => {}
            ProbeOutcome::Unclear if range.is_limited_by_layout => self.leave_undecided(
                range,
                "its code has one layout only, whose luck could hide a change or fake one",
            ),
            ProbeOutcome::Unclear => {
                let why = format!(
                    "{} layouts did not settle it; bisect this range with more --layouts",
                    self.limits.most_layouts
                );
                self.leave_undecided(range, &why);
            }
        }
    }

    /// Returns its two halves, or nothing if it cannot be split.
    fn narrow(&mut self, range: Span) -> Result<Vec<Span>> {
        let Span {
            from, to, outcome, ..
        } = range;
        if to == from + 1 {
            self.confirm(range)?;
            return Ok(Vec::new());
        }
        while let Some(middle) = self.usable_middle(from, to) {
            let Some(older) = self.compare(from, middle, Purpose::Search)? else {
                continue;
            };
            let Some(newer) = self.compare(middle, to, Purpose::Search)? else {
                continue;
            };
            let may_explain =
                |half: &Span| [outcome, ProbeOutcome::Unclear].contains(&half.outcome);
            if !may_explain(&older) && !may_explain(&newer) {
                self.check_unexplained(range)?;
            }
            return Ok(vec![older, newer]);
        }
        let has_lost_an_end = [from, to].iter().any(|end| self.unusable.contains_key(end));
        let why = if has_lost_an_end {
            "its ends differed, and then one of them could no longer be timed"
        } else {
            "its ends differ, and the commits between them cannot be timed"
        };
        self.leave_undecided(range, why);
        Ok(Vec::new())
    }

    /// Neither half shows the difference. It may be spread over both, or have been chance.
    fn check_unexplained(&mut self, range: Span) -> Result<()> {
        let again = self.compare(range.from, range.to, Purpose::Confirmation)?;
        if again.is_none_or(|again| again.outcome != ProbeOutcome::Same) {
            let why = "its ends differ, but each half stays within the threshold";
            self.leave_undecided(range, why);
        }
        Ok(())
    }

    /// The commit nearest to the middle that is not known to fail. `None` too if an end has failed.
    fn usable_middle(&self, from: usize, to: usize) -> Option<usize> {
        let is_usable = |at: &usize| !self.unusable.contains_key(at);
        if !is_usable(&from) || !is_usable(&to) {
            return None;
        }
        (from + 1..to)
            .filter(is_usable)
            .min_by_key(|at| (2 * at).abs_diff(from + to))
    }

    /// A commit was picked because it looked different, so only a fresh probe measures it fairly.
    fn confirm(&mut self, range: Span) -> Result<()> {
        let again = self.compare(range.from, range.to, Purpose::Confirmation)?;
        let second_time = match again {
            Some(Span {
                outcome,
                ratio,
                interval: Some(interval),
                ..
            }) if outcome == range.outcome => {
                let CommitName { hash, subject } = &self.commits[range.to];
                let effects = match outcome {
                    ProbeOutcome::Slower => &mut self.found.culprits,
                    _ => &mut self.found.speedups,
                };
                effects.push(CommitEffect {
                    commit: hash.clone(),
                    subject: subject.clone(),
                    ratio,
                    interval,
                });
                return Ok(());
            }
            Some(again) if again.outcome == ProbeOutcome::Unclear => "timing it again was unclear",
            Some(_) => "not when it was timed again",
            None => "it could not be timed again",
        };
        let why = format!("it differed from its parent once, but {second_time}");
        self.leave_undecided(range, &why);
        Ok(())
    }

    /// `None` if one of the two has turned out to be unusable.
    fn compare(&mut self, from: usize, to: usize, purpose: Purpose) -> Result<Option<Span>> {
        let threshold = self.limits.threshold_percent / 100.0;
        let finding = match probe(self.timer, [from, to])? {
            Probed::Found(finding) => finding,
            Probed::Unusable { position, why } => {
                self.unusable.insert(position, why);
                return Ok(None);
            }
        };
        let outcome = finding.outcome(threshold);
        let is_limited_by_layout = finding.is_limited_by_layout(threshold);
        for warning in finding.warnings {
            if !self.found.metadata.warnings.contains(&warning) {
                self.found.metadata.warnings.push(warning);
            }
        }
        self.found.probes.push(Probe {
            from: self.commits[from].hash.clone(),
            to: self.commits[to].hash.clone(),
            is_confirmation: purpose == Purpose::Confirmation,
            layouts: finding.layouts,
            ratio: finding.ratio,
            interval: finding.interval,
            outcome,
        });
        Ok(Some(Span {
            from,
            to,
            outcome,
            ratio: finding.ratio,
            interval: finding.interval,
            is_limited_by_layout,
        }))
    }

    fn leave_undecided(&mut self, range: Span, why: &str) {
        self.found.undecided.push(UndecidedRange {
            from: self.commits[range.from].hash.clone(),
            to: self.commits[range.to].hash.clone(),
            why: why.into(),
        });
    }
}
