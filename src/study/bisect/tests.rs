//! The search on scripted histories, with seeded luck of layout.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use super::probe::{Finding, PairRequest, PairTimer, Probed};
use super::search::{CommitName, SearchLimits, search};
use crate::error::{Error, Result};
use crate::measure::{FIRST_LOOK, replay};
use crate::record::Schedule;
use crate::record::bisection::{Bisection, CommitEffect, Probe};
use crate::spec::Goal;
use crate::stats::{Looks, Pair};

const LIMITS: SearchLimits = SearchLimits {
    threshold_percent: 3.0,
    most_layouts: 128,
};

struct History {
    /// Each commit's time.
    seconds: Vec<f64>,
    broken: Vec<usize>,
    /// The standard deviation of one side's time between layouts.
    luck: f64,
    runs_before_stop: usize,
    allowance: Option<f64>,
    /// From this commit on, a build also sleeps for a fifth of its time.
    first_sleeper: usize,
    /// Commits of equal time have equal code.
    knows_equal_code: bool,
    random: Pcg64Mcg,
}

/// Thirty commits after the good one. `changes` gives positions, and percent against the parent.
fn history(changes: &[(usize, f64)]) -> History {
    let mut seconds = vec![1.0; 31];
    for (position, percent) in changes {
        for later in &mut seconds[*position..] {
            *later *= 1.0 + percent / 100.0;
        }
    }
    History {
        seconds,
        broken: Vec::new(),
        luck: 0.02,
        runs_before_stop: usize::MAX,
        allowance: None,
        first_sleeper: usize::MAX,
        knows_equal_code: false,
        random: Pcg64Mcg::seed_from_u64(1),
    }
}

impl PairTimer for History {
    fn time(&mut self, request: &PairRequest) -> Result<Probed> {
        if self.runs_before_stop == 0 {
            return Err(Error::Stopped("interrupted".into()));
        }
        self.runs_before_stop -= 1;
        if let Some(position) = request
            .commits
            .into_iter()
            .find(|at| self.broken.contains(at))
        {
            return Ok(Probed::Unusable {
                position,
                why: "it does not compile".into(),
            });
        }
        let schedule = request.schedule.unwrap_or(Schedule::Paired);
        let [older, newer] = request.commits;
        let mut time = |at: usize| {
            let is_sleep_timed = at >= self.first_sleeper && schedule == Schedule::InTurn;
            let seconds = self.seconds[at] * if is_sleep_timed { 1.2 } else { 1.0 };
            seconds * (1.0 + self.luck * self.random.sample::<f64, _>(StandardNormal))
        };
        let is_same_code = self.knows_equal_code && self.seconds[older] == self.seconds[newer];
        let looks = Looks {
            first: FIRST_LOOK,
            last: LIMITS.most_layouts,
        };
        let goal = Goal::Threshold(LIMITS.threshold_percent / 100.0);
        let replayed = replay(looks, goal, self.allowance.unwrap_or(0.0), || {
            let [against, variant] = request.commits.map(&mut time);
            Pair { variant, against }
        });
        Ok(Probed::Found(Finding {
            ratio: replayed.estimate.ratio.value,
            interval: replayed.estimate.interval(),
            layouts: replayed.rounds,
            layout_allowance: self.allowance,
            is_same_code,
            misses_waiting: schedule == Schedule::Paired
                && (older + 1..=newer).contains(&self.first_sleeper),
            warnings: Vec::new(),
        }))
    }
}

fn searched(mut history: History) -> Bisection {
    let name = |at: usize| CommitName {
        hash: at.to_string(),
        subject: String::new(),
    };
    let commits: Vec<CommitName> = (0..history.seconds.len()).map(name).collect();
    search(&mut history, &commits, LIMITS).0
}

fn hashes(effects: &[CommitEffect]) -> Vec<&str> {
    effects
        .iter()
        .map(|effect| effect.commit.as_str())
        .collect()
}

fn undecided(found: &Bisection) -> Vec<String> {
    found
        .undecided
        .iter()
        .map(|range| format!("{}..{}", range.from, range.to))
        .collect()
}

#[test]
fn several_culprits_are_found_each_with_its_own_share() {
    let changes = [(4, 4.0), (5, 15.0), (27, 8.0)];
    let found = searched(history(&changes));
    assert_eq!(hashes(&found.culprits), ["4", "5", "27"]);
    for (culprit, (_, percent)) in found.culprits.iter().zip(changes) {
        let truth = 1.0 + percent / 100.0;
        assert!(
            culprit.interval.low < truth && truth < culprit.interval.high,
            "{culprit:?}"
        );
    }
    for culprit in &found.culprits {
        let confirms = |probe: &Probe| probe.is_confirmation && probe.ratio == culprit.ratio;
        assert!(found.probes.iter().any(confirms), "{culprit:?}");
    }
    assert!(found.undecided.is_empty());
}

#[test]
fn a_speedup_is_no_culprit_and_hides_none() {
    let found = searched(history(&[(3, 10.0), (12, -20.0), (20, 30.0)]));
    assert_eq!(hashes(&found.culprits), ["3", "20"]);
    assert_eq!(hashes(&found.speedups), ["12"]);
}

#[test]
fn repeated_looks_do_not_turn_luck_into_a_difference() {
    let with_seed = |seed| History {
        luck: 0.04,
        random: Pcg64Mcg::seed_from_u64(seed),
        ..history(&[])
    };
    let results: Vec<Bisection> = (0..200).map(with_seed).map(searched).collect();
    let split = results
        .iter()
        .filter(|found| found.probes.len() > 1)
        .count();
    assert!(split <= 10, "{split} of 200");
    assert!(results.iter().all(|found| found.culprits.is_empty()));
}

#[test]
fn commits_that_do_not_compile_are_stepped_over() {
    let found = searched(History {
        broken: vec![14, 15, 16],
        ..history(&[(22, 10.0)])
    });
    assert_eq!(hashes(&found.culprits), ["22"]);
    assert_eq!(found.skipped.len(), 3);
}

#[test]
fn a_culprit_among_broken_commits_leaves_that_range_undecided() {
    let found = searched(History {
        broken: vec![14, 15],
        ..history(&[(15, 10.0)])
    });
    assert!(found.culprits.is_empty());
    assert_eq!(undecided(&found), ["13..16"]);
}

#[test]
fn a_broken_end_stops_the_search() {
    let found = searched(History {
        broken: vec![30],
        ..history(&[])
    });
    assert!(
        found
            .metadata
            .stopped
            .unwrap()
            .contains("--bad cannot be timed")
    );
}

#[test]
fn a_slowdown_spread_over_many_commits_blames_none_of_them() {
    let creeping: Vec<(usize, f64)> = (1..=30).map(|position| (position, 0.15)).collect();
    let found = searched(History {
        luck: 0.001,
        ..history(&creeping)
    });
    assert!(found.culprits.is_empty());
    assert_eq!(undecided(&found), ["0..30"]);
}

#[test]
fn too_much_luck_leaves_the_range_undecided() {
    let found = searched(History {
        luck: 0.25,
        ..history(&[])
    });
    assert_eq!(
        (undecided(&found), found.probes[0].layouts),
        (vec!["0..30".into()], 128)
    );
}

#[test]
fn a_stop_keeps_the_culprits_so_far_and_names_what_is_left() {
    let found = searched(History {
        luck: 0.001,
        runs_before_stop: 12,
        ..history(&[(2, 20.0), (25, 20.0)])
    });
    assert_eq!(hashes(&found.culprits), ["2"]);
    assert_eq!(undecided(&found), ["15..30"]);
    assert_eq!(found.metadata.stopped.as_deref(), Some("interrupted"));
}

#[test]
fn a_commit_that_only_adds_waiting_is_a_culprit() {
    let found = searched(History {
        first_sleeper: 11,
        ..history(&[])
    });
    assert_eq!(hashes(&found.culprits), ["11"]);
}

#[test]
fn equal_code_is_the_same_whatever_its_times() {
    let found = searched(History {
        luck: 0.25,
        knows_equal_code: true,
        ..history(&[])
    });
    assert_eq!(found.probes.len(), 1);
    assert!(found.undecided.is_empty());
}

#[test]
fn code_of_one_layout_is_not_timed_on_and_on() {
    let found = searched(History {
        allowance: Some(0.11),
        ..history(&[(9, 4.0)])
    });
    assert!(found.probes[0].layouts < 20);
    assert!(found.undecided[0].why.contains("one layout only"));
}
