//! One benchmark of a check: a run, and the rules that decide when it has measured enough.

use crate::config::{RunConfig, ServerSource};
use crate::error::{Result, bad_input, unknown_name};
use crate::gate::Rules;
use crate::record::Quantity;
use crate::spec::{Goal, LossLimit};

pub struct BenchmarkConfig {
    pub name: String,
    /// Whether the change touches the benchmark itself, which the same code then does not vouch for.
    pub is_edited: bool,
    /// As `build` would make it.
    pub(super) run: RunConfig,
    pub(super) rules: Rules,
}

impl BenchmarkConfig {
    /// Refuses what could never be judged.
    pub fn new(name: &str, run: RunConfig, rules: Rules) -> Result<BenchmarkConfig> {
        refuse_other_variants(&run)?;
        refuse_undecidable(&run, &rules)?;
        run.workload.check_overrides(run.overrides)?;
        let name = name.into();
        Ok(BenchmarkConfig {
            name,
            is_edited: false,
            run,
            rules,
        })
    }

    pub(super) fn compares_base_with_itself(&self) -> bool {
        matches!(self.run.servers()[..], [base, new] if base.source == new.source)
    }

    /// The run that measures until these rules are decided, and looks for a cause unless they pass.
    pub(super) fn run_for(&self, rules: &Rules) -> RunConfig {
        let mut run = self.run.clone();
        run.loss_limits = loss_limits(&run, rules);
        let mut awaited = Vec::new();
        if run.stopping.goal == Goal::Verdict {
            run.stopping.goal = Goal::OnlyLimits;
        } else {
            awaited = run.awaited();
        }
        let is_awaited = |time: &Quantity| awaited.contains(time) || run.limits_loss_of(*time);
        run.awaited = Some(Quantity::times().filter(is_awaited).collect());
        let collect = &mut run.collect;
        collect.diagnoses = false;
        collect.needs_all_variants = true;
        collect.explains_only_losses = rules.shares.is_empty();
        run
    }
}

fn refuse_other_variants(run: &RunConfig) -> Result<()> {
    let servers = run.servers();
    if servers
        .iter()
        .any(|it| !matches!(it.source, ServerSource::Git(_)))
    {
        return Err(bad_input!(
            "this is PostgreSQL's own source, which is compiled; leave out the server"
        ));
    }
    if servers.len() > 2 {
        return Err(bad_input!(
            "its `index` or `set` makes several variants of each side; write a benchmark for each"
        ));
    }
    if servers
        .array_windows()
        .any(|[base, new]| !base.is_set_up_like(new))
    {
        return Err(bad_input!(
            "its `set` must be the same for both sides, so give it no label"
        ));
    }
    Ok(())
}

fn refuse_undecidable(run: &RunConfig, rules: &Rules) -> Result<()> {
    if !rules.has_relative() && !rules.has_absolute() {
        return Err(bad_input!(
            "it has no rule; give it one, such as max-slowdown = 2"
        ));
    }
    let judged = &run.variant_names()[1..];
    if let Some(unknown) = rules
        .speedups
        .iter()
        .find(|it| !judged.contains(&&*it.name))
    {
        return Err(
            unknown_name("variant", &unknown.name, judged.iter().copied()).at("require-speedup"),
        );
    }
    let limits = |quantity| rules.limits.iter().any(|it| it.quantity == quantity);
    if limits(Quantity::WriteTime) && run.writes.is_none() {
        return Err(bad_input!("max-write-slowdown needs the key writes"));
    }
    if !rules.shares.is_empty() && !run.collect.profiles {
        return Err(bad_input!(
            "max-share needs a profile, so leave out no-profile"
        ));
    }
    if run.collect.skips_queries {
        return Err(bad_input!(
            "with no-queries nothing checks the index's answers, so it could never pass"
        ));
    }
    Ok(())
}

fn loss_limits(run: &RunConfig, rules: &Rules) -> Vec<LossLimit> {
    let mut limits = Vec::new();
    for (variant, own) in run.spec().variants.iter().enumerate().skip(1) {
        let mut add = |quantity, percent: f64| {
            limits.push(LossLimit {
                quantity,
                variant,
                share: percent / 100.0,
            })
        };
        for speedup in rules.speedups.iter().filter(|it| it.name == own.name) {
            add(Quantity::BuildTime, -speedup.percent);
        }
        if own.role.is_judged() {
            if let Some(percent) = rules.max_slowdown {
                add(Quantity::BuildTime, percent);
            }
            for limit in &rules.limits {
                add(limit.quantity, limit.percent);
            }
        }
    }
    limits
}
