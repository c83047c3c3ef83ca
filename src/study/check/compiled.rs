//! Compiles each side of a check once, however many benchmarks run it.

use std::collections::{BTreeMap, BTreeSet};

use super::benchmark::BenchmarkConfig;
use crate::bench;
use crate::config::{ServerVariant, VariantConfig, digest_of};
use crate::error::Result;
use crate::measure::RunContext;

/// The digest of each source's code, or why it does not compile, which the cache does not keep.
#[derive(Default)]
pub struct CompiledCode(BTreeMap<String, Result<String>>);

impl CompiledCode {
    pub fn of(&mut self, variant: &ServerVariant, context: &RunContext) -> Result<String> {
        let known = self.0.entry(digest_of(&variant.source));
        let code = known.or_insert_with(|| bench::compiled_code(variant, context));
        code.clone()
    }
}

/// Gives every benchmark the modules that any of them needs, so that all share one installation.
pub fn share_contrib(all: &mut [BenchmarkConfig]) {
    let variants = all.iter_mut().flat_map(|it| &mut it.run.variants);
    let options = Vec::from_iter(variants.filter_map(VariantConfig::compile_options_mut));
    let modules = BTreeSet::from_iter(options.iter().flat_map(|it| it.extensions.clone()));
    for options in options {
        options.extensions = modules.iter().cloned().collect();
    }
}
