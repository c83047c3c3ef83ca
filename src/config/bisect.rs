//! What `bisect` searches: a range of commits, and the run that compares any two of them.

use serde::Serialize;

use super::digest::digest_of;
use super::inputs::digest_with_inputs;
use super::run::RunConfig;
use super::servers::CompileFlags;
use super::settings::with_settings;
use super::variant::{GitSource, ServerSource, ServerVariant, VariantConfig};
use crate::error::{Result, bad_input};
use crate::postgres::compile::{CompileOptions, Revision};
use crate::postgres::settings::Setting;
use crate::record::Schedule;
use crate::spec::{Goal, Stopping};
use crate::units::short_commit;
use crate::workload::Workload;

const DEFAULT_MOST_LAYOUTS: u32 = 128;

#[derive(Debug, Clone, Serialize)]
pub struct BisectConfig {
    /// It has no variants. Its `layouts` or `rounds` are the most that one probe may take.
    pub run: RunConfig,
    /// The good commit, and then each one up to the bad.
    pub revisions: Vec<Revision>,
    pub threshold_percent: f64,
    options: CompileOptions,
    settings: Vec<Setting>,
}

/// The flags of `bisect` that say what is compiled and how it is set up.
pub struct BisectRange<'a> {
    pub good: &'a str,
    pub bad: &'a str,
    /// The PostgreSQL that an extension is compiled against.
    pub server: Option<&'a str>,
    pub compiling: CompileFlags,
    pub assignments: &'a [String],
}

impl BisectConfig {
    pub fn new(
        run: RunConfig,
        range: &BisectRange,
        threshold_percent: f64,
    ) -> Result<BisectConfig> {
        let options = range
            .compiling
            .options(range.server.as_slice(), &run.workload)?;
        if range.server.is_some() && options.server.is_none() {
            return Err(bad_input!(
                "--server is for an extension; this repository is PostgreSQL's own"
            ));
        }
        let revisions = options.repository.range(range.good, range.bad)?;
        if revisions.len() < 2 {
            return Err(bad_input!("--good and --bad are the same commit"));
        }
        let mut config = BisectConfig {
            run,
            revisions,
            threshold_percent,
            options,
            settings: Vec::new(),
        };
        let labelled = |text: &String| {
            text.split('=')
                .next()
                .is_some_and(|name| name.contains(':'))
        };
        match &with_settings(vec![config.variant(0)], range.assignments)?[..] {
            [only] if !range.assignments.iter().any(labelled) => {
                config.settings.clone_from(&only.settings)
            }
            _ => {
                return Err(bad_input!(
                    "bisect compares commits, so --set takes one value of each setting, \
                     and no label"
                ));
            }
        }
        Ok(config)
    }

    /// Equal for two commands that search for the same thing, on the same files. `workload` is the
    /// config's own, loaded, since rows that came through a pipe cannot be read again.
    pub fn digest(&self, workload: &Workload) -> Result<String> {
        let rows = match workload {
            Workload::Table(dataset) => Some(dataset.rows.digest()),
            _ => None,
        };
        Ok(digest_of(&(
            self,
            rows,
            digest_with_inputs(&[self.ends()])?,
        )))
    }

    /// The run that compares the good commit with the bad one.
    pub fn ends(&self) -> RunConfig {
        self.pair([0, self.revisions.len() - 1], None)
    }

    fn variant(&self, position: usize) -> ServerVariant {
        let revision = self.revisions[position].clone();
        let name = short_commit(&revision.commit);
        let source = ServerSource::Git(Box::new(GitSource {
            options: self.options.clone(),
            revision,
            previous: None,
        }));
        ServerVariant {
            settings: self.settings.clone(),
            ..ServerVariant::new(&name, source)
        }
    }

    /// For one probe.
    pub fn most_layouts(&self) -> u32 {
        let asked = self.run.layouts.or(self.run.rounds);
        asked.unwrap_or(DEFAULT_MOST_LAYOUTS)
    }

    /// Two commits by their positions, until their difference can be set against the threshold.
    pub fn pair(&self, positions: [usize; 2], schedule: Option<Schedule>) -> RunConfig {
        RunConfig {
            variants: positions
                .map(|at| VariantConfig::Server(self.variant(at)))
                .into(),
            rounds: None,
            layouts: None,
            stopping: Stopping {
                goal: Goal::Threshold(self.threshold_percent / 100.0),
                budget_seconds: None,
                most_rounds: Some(self.most_layouts()),
            },
            schedule: schedule.or(self.run.schedule),
            ..self.run.clone()
        }
    }
}
