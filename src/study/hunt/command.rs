//! `spgbench hunt` as a study, whose steps each measure one shape.

use std::time::Duration;

use super::runs::ServerShapeRunner;
use super::search::{hunt, most_losses};
use super::summary::{loss_file, summarise};
use crate::config::{HuntConfig, digest_with_inputs};
use crate::error::Result;
use crate::record::hunt::Hunt;
use crate::report::document::Reported;
use crate::study::runner::{Conclusion, Runner, Study};

pub struct HuntStudy {
    pub config: HuntConfig,
    /// It decides which shapes are tried, and so is part of what the hunt is.
    pub budget: Duration,
}

impl Study for HuntStudy {
    type Record = Hunt;

    fn key(&self) -> Result<String> {
        let run = digest_with_inputs(std::slice::from_ref(&self.config.run))?;
        Ok(format!(
            "{run} {} {:?}",
            self.config.has_fixed_rows, self.budget
        ))
    }

    fn file_names() -> Vec<String> {
        let losses = (0..most_losses()).map(loss_file);
        Hunt::file_names().into_iter().chain(losses).collect()
    }

    fn run(&self, runner: &mut Runner) -> Result<Conclusion<Hunt>> {
        let config = &self.config;
        runner.prepare(&config.run, 1, &[])?;
        let mut shapes = ServerShapeRunner::new(config, runner);
        let result = hunt(
            &mut shapes,
            config.plain.shape.clone(),
            config.has_fixed_rows,
        )?;
        let (plain, mut metadata) = (shapes.plain, runner.metadata.clone());
        metadata.warnings = plain.warnings;
        metadata.notes = plain.notes;
        let record = Hunt {
            variants: config
                .run
                .variant_names()
                .into_iter()
                .map(String::from)
                .collect(),
            ..summarise(&result, metadata)
        };
        for (loss, confirmed) in record.losses.iter().zip(&result.losses) {
            let heading = format!(
                "-- {} loses in {} on the shape {}.\n\
                 -- Give this file to `spgbench build`, with the variants of the hunt.\n",
                loss.variant,
                loss.metric.name(),
                loss.shape
            );
            let sql = config.workload(&confirmed.found.shape).sql();
            runner.output.write(&loss.workload, heading + &sql)?;
        }
        Ok(Conclusion {
            record,
            trouble: result.stopped,
        })
    }
}
