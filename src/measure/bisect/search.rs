//! Splits the range until each difference lies between a commit and its parent.

use std::collections::BTreeMap;

use super::probe::{Probed, Prober, probe};
use crate::error::{Error, Result, failure};
use crate::record::bisection::{
    Bisection, CommitEffect, Probe, ProbeOutcome, SkippedCommit, UndecidedStretch,
};

pub struct CommitName {
    pub hash: String,
    pub subject: String,
}

#[derive(Clone, Copy)]
pub struct SearchLimits {
    pub threshold_percent: f64,
    /// Of one probe.
    pub most_layouts: usize,
}

/// Two commits, by their positions, that were found to differ.
#[derive(Clone, Copy)]
struct Span {
    from: usize,
    to: usize,
    outcome: ProbeOutcome,
}

/// `commits` run from the good one to the bad one. Returns what was found, and what ended the
/// search if it did not finish.
pub fn search(
    prober: &mut dyn Prober,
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
    };
    let mut search = Searcher {
        prober,
        commits,
        limits,
        open: vec![whole],
        unusable: BTreeMap::new(),
        found,
    };
    let error = search.run().err();
    while let Some(stretch) = search.open.pop() {
        search.leave_undecided(stretch, "the search has not come to its end here");
    }
    let skipped = |(at, why): (usize, String)| SkippedCommit {
        commit: commits[at].hash.clone(),
        why,
    };
    let found = Bisection {
        stopped: error.as_ref().map(ToString::to_string),
        skipped: search.unusable.into_iter().map(skipped).collect(),
        ..search.found
    };
    (found, error)
}

struct Searcher<'a> {
    prober: &'a mut dyn Prober,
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
        let Some(whole) = self.compare(0, self.commits.len() - 1, false)? else {
            let (position, why) = self
                .unusable
                .first_key_value()
                .expect("one end is unusable");
            let end = if *position == 0 { "--good" } else { "--bad" };
            return Err(failure!("the commit of {end} cannot be timed: {why}"));
        };
        self.open.clear();
        self.follow_up(whole);
        while let Some(&stretch) = self.open.last() {
            let halves = self.narrow(stretch)?;
            self.open.pop();
            for half in halves.into_iter().rev() {
                self.follow_up(half);
            }
        }
        Ok(())
    }

    fn follow_up(&mut self, stretch: Span) {
        match stretch.outcome {
            ProbeOutcome::Slower | ProbeOutcome::Faster => self.open.push(stretch),
            ProbeOutcome::Same => {}
            ProbeOutcome::Unclear => {
                let why = format!(
                    "{} layouts did not settle it; raise --layouts or --threshold",
                    self.limits.most_layouts
                );
                self.leave_undecided(stretch, &why);
            }
        }
    }

    /// Returns its two halves, or nothing if it cannot be split.
    fn narrow(&mut self, stretch: Span) -> Result<Vec<Span>> {
        let Span { from, to, outcome } = stretch;
        if to == from + 1 {
            self.confirm(stretch)?;
            return Ok(Vec::new());
        }
        while let Some(middle) = self.usable_middle(from, to) {
            let Some(older) = self.compare(from, middle, false)? else {
                continue;
            };
            let Some(newer) = self.compare(middle, to, false)? else {
                continue;
            };
            let may_explain =
                |half: &Span| [outcome, ProbeOutcome::Unclear].contains(&half.outcome);
            if !may_explain(&older) && !may_explain(&newer) {
                self.check_unexplained(stretch)?;
            }
            return Ok(vec![older, newer]);
        }
        self.leave_undecided(
            stretch,
            "its ends differ, and the commits between them cannot be timed",
        );
        Ok(Vec::new())
    }

    /// Neither half shows the difference. It may be spread over both, or have been chance.
    fn check_unexplained(&mut self, stretch: Span) -> Result<()> {
        let again = self.compare(stretch.from, stretch.to, true)?;
        if again.is_none_or(|again| again.outcome != ProbeOutcome::Same) {
            let why = "its ends differ, but each half stays within the threshold";
            self.leave_undecided(stretch, why);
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
    fn confirm(&mut self, stretch: Span) -> Result<()> {
        let again = self.compare(stretch.from, stretch.to, true)?;
        let effect = self.found.probes.last().and_then(|probe| {
            Some(CommitEffect {
                commit: probe.to.clone(),
                subject: self.commits[stretch.to].subject.clone(),
                ratio: probe.ratio,
                interval: probe.interval?,
            })
        });
        if again.is_none_or(|again| again.outcome != stretch.outcome) {
            self.leave_undecided(
                stretch,
                "it differed from its parent once, but not when it was timed again",
            );
        } else if stretch.outcome == ProbeOutcome::Slower {
            self.found.culprits.extend(effect);
        } else {
            self.found.speedups.extend(effect);
        }
        Ok(())
    }

    /// `None` if one of the two has turned out to be unusable.
    fn compare(&mut self, from: usize, to: usize, is_confirmation: bool) -> Result<Option<Span>> {
        let threshold = self.limits.threshold_percent / 100.0;
        let finding = match probe(self.prober, [from, to], threshold, self.limits.most_layouts)? {
            Probed::Found(finding) => finding,
            Probed::Unusable { position, why } => {
                self.unusable.insert(position, why);
                return Ok(None);
            }
        };
        for warning in finding.warnings {
            if !self.found.warnings.contains(&warning) {
                self.found.warnings.push(warning);
            }
        }
        self.found.probes.push(Probe {
            from: self.commits[from].hash.clone(),
            to: self.commits[to].hash.clone(),
            is_confirmation,
            layouts: finding.layouts,
            ratio: finding.ratio,
            interval: finding.interval,
            outcome: finding.outcome,
        });
        Ok(Some(Span {
            from,
            to,
            outcome: finding.outcome,
        }))
    }

    fn leave_undecided(&mut self, stretch: Span, why: &str) {
        self.found.undecided.push(UndecidedStretch {
            from: self.commits[stretch.from].hash.clone(),
            to: self.commits[stretch.to].hash.clone(),
            why: why.into(),
        });
    }
}
