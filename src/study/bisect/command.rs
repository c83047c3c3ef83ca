//! `spgbench bisect` as a study, whose steps each time two commits.

use super::probe::{Finding, PairRequest, PairTimer, Probed};
use super::search::{CommitName, SearchLimits, search};
use crate::bench;
use crate::config::BisectConfig;
use crate::error::{Error, Result};
use crate::measure::analyse;
use crate::postgres::compile::Revision;
use crate::record::bisection::Bisection;
use crate::record::{Metadata, Quantity};
use crate::study::runner::{Conclusion, Runner, Study};
use crate::workload::Workload;

pub struct BisectStudy {
    config: BisectConfig,
    workload: Workload,
}

impl BisectStudy {
    /// Loads the rows once, since those from a pipe cannot be read again.
    pub fn new(config: BisectConfig) -> Result<BisectStudy> {
        bench::require_disk_space(&config.ends())?;
        let workload = config.run.workload.load(config.run.overrides)?;
        Ok(BisectStudy { config, workload })
    }
}

impl Study for BisectStudy {
    type Record = Bisection;

    fn key(&self) -> Result<String> {
        self.config.digest(&self.workload)
    }

    fn run(&self, runner: &mut Runner) -> Result<Conclusion<Bisection>> {
        let config = &self.config;
        let name = |revision: &Revision| CommitName {
            hash: revision.commit.clone(),
            subject: revision.subject.clone(),
        };
        let commits: Vec<CommitName> = config.revisions.iter().map(name).collect();
        let limits = SearchLimits {
            threshold_percent: config.threshold_percent,
            most_layouts: config.most_layouts() as usize,
        };
        let mut runs = PairRuns {
            study: self,
            runner,
            has_timed: false,
        };
        let (found, trouble) = search(&mut runs, &commits, limits);
        if let Some(error) = trouble.as_ref().filter(|_| !runs.has_timed) {
            return Err(error.clone());
        }
        let record = Bisection {
            metadata: Metadata {
                stopped: found.metadata.stopped,
                warnings: found.metadata.warnings,
                ..runner.metadata.clone()
            },
            workload: config.run.workload.short_name().into(),
            ..found
        };
        Ok(Conclusion { record, trouble })
    }
}

struct PairRuns<'a, 'b> {
    study: &'a BisectStudy,
    runner: &'a mut Runner<'b>,
    has_timed: bool,
}

impl PairTimer for PairRuns<'_, '_> {
    fn time(&mut self, request: &PairRequest) -> Result<Probed> {
        let is_timed = |probed: &Probed| matches!(probed, Probed::Found(_));
        let work = |runner: &mut Runner| self.study.run_pair(request, self.has_timed, runner);
        let probed = self.runner.step(&format!("{request:?}"), work, is_timed)?;
        self.has_timed |= is_timed(&probed);
        Ok(probed)
    }
}

impl BisectStudy {
    /// Bad input is the user's fault, unless the same input `has_worked` with other commits.
    fn run_pair(
        &self,
        request: &PairRequest,
        has_worked: bool,
        runner: &mut Runner,
    ) -> Result<Probed> {
        let PairRequest { commits, schedule } = *request;
        let config = self.config.pair(commits, schedule);
        let names = config.variant_names();
        runner
            .context
            .ui
            .say(&format!("timing {} against {}", names[1], names[0]));
        let outcome = runner.measure(&config, &self.workload, runner.context.stop)?;
        for (position, variant) in commits.into_iter().zip(&outcome.variants) {
            if let Some(error) = &variant.error
                && (has_worked || !matches!(error, Error::Input(_)))
            {
                return Ok(Probed::Unusable {
                    position,
                    why: error.to_string(),
                });
            }
        }
        if let Some(error) = outcome.stopped {
            return Err(error);
        }
        let run = analyse(&config.spec(), &outcome, runner.metadata.clone());
        let time = run.comparisons.all(Quantity::BuildTime).next();
        let time = time.expect("both commits were timed");
        let [older, newer] = [0, 1].map(|at| outcome.variants[at].facts.code.code);
        let is_same_code = older.is_some() && older == newer;
        let (layouts, warnings) = (outcome.rounds.len(), &run.metadata.warnings);
        Ok(Probed::Found(Finding::of(
            time,
            layouts,
            is_same_code,
            warnings,
        )))
    }
}
