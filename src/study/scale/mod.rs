//! `spgbench scale`: runs at several numbers of rows, and a fit of how the time grows.

mod fit;

use fit::{MeasuredSize, fit_growth};

use super::runner::{Conclusion, Runner, Study};
use crate::app::run_folder::MeasuredRun;
use crate::bench;
use crate::config::{RunConfig, ScaleConfig, digest_with_inputs};
use crate::error::{Error, Result};
use crate::record::scaling::Scaling;
use crate::record::sweep::Inputs;

/// The engine goes through the sizes as often as fits in these seconds.
const PASSES_SECONDS: f64 = 15.0;
const FEWEST_PASSES: u32 = 3;
const MOST_PASSES: u32 = 15;

pub struct ScaleStudy {
    pub config: ScaleConfig,
    pub forecast_rows: Option<usize>,
}

impl Study for ScaleStudy {
    type Record = Scaling;

    fn key(&self) -> Result<String> {
        let sizes = digest_with_inputs(&self.config.sizes)?;
        Ok(format!(
            "{sizes} {:?} {:?}",
            self.config.passes, self.forecast_rows
        ))
    }

    fn subject(&self) -> &str {
        self.largest().workload.short_name()
    }

    fn run(&self, runner: &mut Runner) -> Result<Conclusion<Scaling>> {
        // What is too large is refused before the small sizes have taken their time.
        let workload = bench::load_workload(self.largest(), &runner.context)?;
        bench::for_config(self.largest(), &workload, None, &runner.context)?;
        drop(workload);

        let mut sizes = Vec::new();
        let stopped = self.all_passes(&mut sizes, runner).err();
        let trouble = stopped
            .clone()
            .or(sizes.iter().find_map(|size| size.trouble.clone()));
        sizes.retain(MeasuredSize::has_rounds);
        let mut inputs = Inputs::default();
        for size in &sizes {
            inputs.add_of_same_study(Inputs::seen_in(&size.run))?;
        }
        if let (Some(error), []) = (&trouble, &sizes[..]) {
            return Err(error.clone());
        }
        let mut metadata = runner.metadata.clone();
        metadata.stopped = stopped.as_ref().map(Error::to_string);
        let forecast_rows = self.forecast_rows.unwrap_or(100 * self.config.most_rows) as u64;
        Ok(Conclusion {
            record: fit_growth(&sizes, forecast_rows, metadata),
            trouble,
        })
    }
}

impl ScaleStudy {
    fn largest(&self) -> &RunConfig {
        &self.config.sizes[self.config.sizes.len() - 1]
    }

    /// The engine goes through the sizes several times, so that a slow minute does not pass for a
    /// large size.
    fn all_passes(&self, sizes: &mut Vec<MeasuredSize>, runner: &mut Runner) -> Result<()> {
        self.one_pass(sizes, runner)?;
        if self.largest().servers().is_empty() {
            let affordable = (PASSES_SECONDS / runner.spent_seconds()) as u32;
            for _ in 1..self
                .config
                .passes
                .unwrap_or(affordable.clamp(FEWEST_PASSES, MOST_PASSES))
            {
                self.one_pass(sizes, runner)?;
            }
        }
        Ok(())
    }

    /// The smallest goes first, so that a stop keeps the most.
    fn one_pass(&self, sizes: &mut Vec<MeasuredSize>, runner: &mut Runner) -> Result<()> {
        for (at, config) in self.config.sizes.iter().enumerate() {
            let mut stopped = None;
            let work = |runner: &mut Runner| {
                let workload = bench::load_workload(config, &runner.context)?;
                let outcome = runner.measure(config, &workload, runner.context.stop)?;
                stopped.clone_from(&outcome.stopped);
                let measured = MeasuredRun::of(config, &outcome, runner.metadata.clone());
                Ok(MeasuredSize::new(
                    measured.opened.run,
                    &outcome,
                    measured.trouble,
                ))
            };
            sizes.push(runner.step(&format!("size {}", at + 1), work, |size| {
                size.trouble.is_none()
            })?);
            if let Some(error) = stopped {
                return Err(error);
            }
        }
        Ok(())
    }
}
