//! The one order in which every run goes: load, warm-up, plan, time, describe, profile and count.
//! A variant that fails is left behind, and the others go on. A fault of the machine ends the run.

use super::bench::{Bench, Profiled, TimingError};
use super::context::RunContext;
use super::diagnose::{DiagnosisInput, Fix};
use super::loss_limits::Standing;
use super::outcome::{BudgetCut, Outcome, Plan, VariantOutcome, WarmupBuild};
use super::progress::Progress;
use crate::error::{Error, Result};
use crate::os::disk::WorkFolder;
use crate::spec::Spec;
use crate::text::joined_lines;

/// Fails only if there is nothing to keep. Any later failure is part of the outcome.
pub fn measure(bench: &mut dyn Bench, spec: &Spec, context: &RunContext) -> Result<Outcome> {
    let variants = spec
        .variants
        .iter()
        .map(|_| VariantOutcome::default())
        .collect();
    let outcome = Outcome {
        variants,
        ..Outcome::default()
    };
    let mut driver = Driver {
        bench,
        spec,
        context,
        outcome,
        has_built: false,
    };

    // Whatever writes elsewhere than to TMPDIR has named its folder by now.
    let ended = driver.run();
    context.ui.expect(0.0);
    let ended = ended.map_err(|error| WorkFolder::temporary().name_if_full(error));
    driver.outcome.workload = driver.bench.finish();
    match ended {
        Err(error) if !driver.is_worth_keeping(&error) => {
            // The warnings may tell of changes to a server, which must not go unsaid.
            for warning in &driver.outcome.workload.remarks.warnings {
                context.ui.say(&warning.to_string());
            }
            Err(error)
        }
        _ => Ok(Outcome {
            stopped: ended.err(),
            ..driver.outcome
        }),
    }
}

/// Those of the variants that have not failed.
fn profiles_in(outcome: &mut Outcome) -> Vec<Profiled<'_>> {
    let mut profiles = Vec::new();
    for (variant, measured) in outcome.variants.iter_mut().enumerate() {
        if let (None, Some(recording)) = (&measured.error, &mut measured.recording) {
            profiles.push(Profiled { variant, recording });
        }
    }
    profiles
}

struct Driver<'a> {
    bench: &'a mut dyn Bench,
    spec: &'a Spec,
    context: &'a RunContext<'a>,
    outcome: Outcome,
    /// Whether a warm-up build was begun.
    has_built: bool,
}

impl Driver<'_> {
    fn run(&mut self) -> Result<()> {
        if let Err(error) = self.time_all() {
            if self.is_worth_keeping(&error) {
                // The first error is the one to report.
                let _ = self.describe_all();
            }
            return Err(error);
        }
        self.describe_all()?;
        self.outcome.is_timed = true;
        self.explain()
    }

    /// Whether a run that `error` has ended leaves anything to report.
    fn is_worth_keeping(&self, error: &Error) -> bool {
        match error {
            // Which variant failed is what the caller wants to know.
            _ if self.spec.collect.needs_all_variants && self.has_failure() => true,
            Error::Input(_) => !self.outcome.rounds.is_empty(),
            _ => self.has_built || !self.outcome.rounds.is_empty(),
        }
    }

    fn has_failure(&self) -> bool {
        self.outcome.live_variants().len() < self.outcome.variants.len()
    }

    fn time_all(&mut self) -> Result<()> {
        self.bench.prepare(self.context)?;
        for at in self.outcome.live_variants() {
            let loaded = self.bench.load(at, self.context);
            self.accept(at, loaded)?;
        }
        for at in self.outcome.live_variants() {
            let warmup = self.bench.warmup(at, self.context);
            self.has_built |= !matches!(warmup, Ok(None));
            self.outcome.variants[at].warmup = self.accept(at, warmup)?.flatten();
        }
        if self.spec.counts_first() {
            self.count()?;
        }
        self.time_rounds()?;
        for at in self.outcome.live_variants() {
            let live = self.outcome.live_variants();
            let checked = self.bench.recheck(at, &live, self.context);
            self.accept(at, checked)?;
        }
        Ok(())
    }

    fn count(&mut self) -> Result<()> {
        let live = self.outcome.live_variants();
        for (at, count) in live.iter().zip(self.bench.count(&live, self.context)) {
            self.outcome.variants[*at].instructions = self.accept(*at, count)?;
        }
        Ok(())
    }

    fn time_rounds(&mut self) -> Result<()> {
        let variants = self.outcome.variants.iter();
        let warmups: Vec<&WarmupBuild> = variants
            .filter_map(|variant| variant.warmup.as_ref())
            .collect();
        let plan = self.bench.plan(&warmups, self.context)?;
        self.context.ui.expect(plan.longest_seconds());
        self.outcome.plan = Some(plan.clone());
        let started = self.bench.spent_seconds();
        let may_end_early = plan.looks.are_several() || plan.time_limit.is_some();
        loop {
            let live = self.outcome.live_variants();
            let rounds = &mut self.outcome.rounds;
            let done = rounds.len();
            let next = done..if may_end_early {
                done + 1
            } else {
                plan.looks.last
            };
            match self
                .bench
                .time(&plan, next, &live, self.context, &mut |round| {
                    rounds.push(round)
                }) {
                Ok(()) if self.is_timed(&plan, started) => return Ok(()),
                Ok(()) => {}
                Err(TimingError::Variant { at, error }) => self.give_up(at, error)?,
                Err(TimingError::Run(error)) => return Err(error),
            }
        }
    }

    /// Whether the timing ends here. It began when the run had taken `started` seconds.
    fn is_timed(&mut self, plan: &Plan, started: f64) -> bool {
        for at in self.outcome.live_variants() {
            self.outcome.variants[at].facts = self.bench.facts_so_far(at);
        }
        let seconds = self.bench.spent_seconds() - started;
        let progress = Progress::of(self.spec, &self.outcome, plan, seconds);
        if plan.looks.are_several() {
            self.context.ui.so_far(&progress.to_string());
        }
        progress.has_ended()
    }

    fn describe_all(&mut self) -> Result<()> {
        for (at, variant) in self.outcome.variants.iter_mut().enumerate() {
            variant.facts = self.bench.describe(at)?;
        }
        Ok(())
    }

    /// What takes builds of its own after the timing.
    fn explain(&mut self) -> Result<()> {
        let collect = self.spec.collect;
        let after = self.outcome.plan.as_ref().map(|plan| plan.after_timing);
        let after = after.unwrap_or_default();
        self.context.ui.expect(after.total());
        let needs_no_cause =
            collect.explains_only_losses && Standing::of(self.spec, &self.outcome).all_hold();
        let has_profiles = collect.profiles
            && !needs_no_cause
            && self.can_afford(after.profiles, BudgetCut::Profiles);
        if has_profiles {
            let live = self.outcome.live_variants();
            for (at, recording) in live.iter().zip(self.bench.profile(&live, self.context)) {
                self.outcome.variants[*at].recording = self.accept(*at, recording)?;
            }
        } else {
            // One cold build is too little to explain a change.
            for variant in &mut self.outcome.variants {
                variant.facts.first_build = None;
            }
        }
        self.context.stop.check()?;
        if collect.diagnoses {
            self.try_fixes()?;
        }
        if collect.instructions && !self.spec.counts_first() {
            self.count()?;
        }
        if has_profiles && !collect.skips_counts && self.can_afford(after.counts, BudgetCut::Counts)
        {
            self.count_work()?;
        }
        Ok(())
    }

    /// Whether the budget has room for work that is forecast to take `seconds`. If not, the outcome
    /// says so.
    fn can_afford(&mut self, seconds: f64, cut: BudgetCut) -> bool {
        // The timing may have run a little into what was kept back.
        const LEAST_SHARE_LEFT: f64 = 0.75;
        let Some(budget) = self.spec.stopping.budget_seconds.filter(|_| seconds > 0.0) else {
            return true;
        };
        let fits = budget - self.bench.spent_seconds() >= LEAST_SHARE_LEFT * seconds;
        if !fits && !self.outcome.cut_by_budget.contains(&cut) {
            self.outcome.cut_by_budget.push(cut);
        }
        fits
    }

    /// Nobody asked for these counts, so a variant that cannot be counted has not failed.
    fn count_work(&mut self) -> Result<()> {
        let results = self
            .bench
            .count_work(profiles_in(&mut self.outcome), self.context);
        for (Profiled { recording, .. }, result) in
            profiles_in(&mut self.outcome).into_iter().zip(results)
        {
            match result {
                Err(error) if error.ends_run() => return Err(error),
                Err(error) => {
                    recording.work = None;
                    recording.work_refusal = Some(joined_lines(&error.to_string()).to_string());
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Variants that differ only in their code share one trial of a fix.
    fn try_fixes(&mut self) -> Result<()> {
        let variants = &self.spec.variants;
        let mut tried: Vec<(usize, Fix)> = Vec::new();
        for at in self.outcome.live_variants() {
            let input = DiagnosisInput::of_variant(&variants[at].name, &self.outcome, at);
            let Some(seconds) = input.seconds else {
                continue;
            };
            for (kind, fix) in input.fixes() {
                let is_repeat = |(earlier, done): &(usize, Fix)| {
                    *done == fix && variants[*earlier].set_up == variants[at].set_up
                };
                // A short build is made again with and without the fix.
                if tried.iter().any(is_repeat) || !self.can_afford(3.0 * seconds, BudgetCut::Fixes)
                {
                    continue;
                }
                self.context.ui.doing(&format!("trying {fix}"));
                let result = self.bench.try_fix(at, &fix, seconds);
                let VariantOutcome {
                    tried_fixes, facts, ..
                } = &mut self.outcome.variants[at];
                let tried_fix = fix.unless_failed(result, &mut facts.remarks)?;
                tried_fixes.extend(tried_fix.map(|tried_fix| (kind, tried_fix)));
                tried.push((at, fix));
            }
        }
        Ok(())
    }

    /// `None` if the variant has failed and the run goes on.
    fn accept<T>(&mut self, at: usize, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => self.give_up(at, error).map(|()| None),
        }
    }

    /// Fails if the run cannot go on without this variant.
    fn give_up(&mut self, at: usize, error: Error) -> Result<()> {
        let blame = |at: usize, error: Error| {
            error.at(format_args!("variant {}", self.spec.variants[at].name))
        };
        if error.ends_run() {
            return Err(blame(at, error));
        }
        if self.spec.collect.needs_all_variants {
            self.outcome.variants[at].error = Some(error.clone());
            return Err(blame(at, error));
        }
        if matches!(error, Error::Input(_)) {
            return Err(blame(at, error));
        }
        self.outcome.variants[at].error = Some(error.clone());
        if self.outcome.live_variants().is_empty() {
            let first = self.outcome.variants[0].error.clone();
            return Err(blame(0, first.unwrap_or(error)));
        }
        self.context
            .ui
            .say(&format!("{}; the others go on", blame(at, error)));
        Ok(())
    }
}
