//! What `hunt` searches: the shapes of one type, and the run that compares the variants on one.

use super::run::RunConfig;
use super::shape::{ShapeWorkload, TableShape};
use super::variant::ServerSource;
use super::workload::WorkloadConfig;
use crate::error::{Result, bad_input};

pub struct HuntConfig {
    /// On the plain shape. Its `rounds` and `layouts` are those of a confirmation.
    pub run: RunConfig,
    pub plain: ShapeWorkload,
    /// Whether the user chose the number of rows.
    pub has_fixed_rows: bool,
}

impl HuntConfig {
    pub fn new(run: RunConfig, plain: ShapeWorkload, has_fixed_rows: bool) -> Result<HuntConfig> {
        if run.variants.len() < 2 {
            return Err(bad_input!(
                "hunt compares variants; give two or more, with --server, --git, --patch, --set \
                 or --index"
            ));
        }
        let mut servers = run.servers().into_iter();
        if servers.any(|server| matches!(server.source, ServerSource::Running(_))) {
            return Err(bad_input!(
                "hunt looks for builds that crash or never end, so it needs --server BINDIR, \
                 not a URL"
            ));
        }
        plain.script()?;
        Ok(HuntConfig {
            run,
            plain,
            has_fixed_rows,
        })
    }

    pub fn workload(&self, shape: &TableShape) -> ShapeWorkload {
        ShapeWorkload {
            shape: shape.clone(),
            ..self.plain.clone()
        }
    }

    /// The variants at these positions, with one round in each of `rounds` layouts.
    pub fn on_shape(&self, shape: &TableShape, variants: &[usize], rounds: u32) -> RunConfig {
        RunConfig {
            workload: WorkloadConfig::Shape(self.workload(shape)),
            variants: variants
                .iter()
                .map(|at| self.run.variants[*at].clone())
                .collect(),
            rounds: Some(rounds),
            layouts: None,
            ..self.run.clone()
        }
    }
}
