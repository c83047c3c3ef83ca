//! The rules of `gate`, which a benchmark of `check` takes too.

use clap::{Arg, ArgMatches, Command};

use super::values;
use crate::gate::{Bound, Limit, Rules};
use crate::record::{GateRule, Quantity};

#[derive(clap::Args)]
pub struct RuleFlags {
    /// No variant, but for the control and probes, may be this much slower
    /// [default with --baseline: 1]
    #[arg(long, value_name = "PCT", value_parser = values::percent)]
    max_slowdown: Option<f64>,
    /// This variant must be at least this much faster than the baseline
    #[arg(long, value_name = "VARIANT=PCT", value_parser = values::bound)]
    require_speedup: Vec<Bound>,
    /// This function may have at most this share of self time, in every profile
    #[arg(long, value_name = "SYMBOL=PCT", value_parser = values::bound)]
    max_share: Vec<Bound>,
    #[command(flatten)]
    limits: LimitFlags,
    /// Every variant but the baseline must find at least this share of the true nearest neighbours
    #[arg(long, value_name = "PCT", value_parser = values::share_in_percent)]
    min_recall: Option<f64>,
    /// Every variant's index must have the same pages as the baseline's
    #[arg(long)]
    require_identical: bool,
}

impl From<RuleFlags> for Rules {
    fn from(flags: RuleFlags) -> Rules {
        Rules {
            older: None,
            max_slowdown: flags.max_slowdown,
            speedups: flags.require_speedup,
            shares: flags.max_share,
            limits: flags.limits.0,
            min_recall: flags.min_recall,
            requires_identical: flags.require_identical,
        }
    }
}

#[derive(clap::Args)]
pub struct StrictFlags {
    /// Exit with 4 if a rule is inconclusive (the default)
    #[arg(long, overrides_with = "no_strict")]
    strict: bool,
    /// Exit with 0 if no rule fails, even if one is inconclusive
    #[arg(long, overrides_with = "strict")]
    no_strict: bool,
}

impl StrictFlags {
    pub fn is_strict(&self) -> bool {
        self.strict || !self.no_strict
    }
}

/// One flag for each quantity's `GateRule`.
struct LimitFlags(Vec<Limit>);

impl clap::Args for LimitFlags {
    fn augment_args(command: Command) -> Command {
        let rules = Quantity::ALL
            .into_iter()
            .filter_map(|quantity| quantity.definition().rule);
        let mut rules: Vec<GateRule> = rules.collect();
        rules.dedup_by_key(|rule| rule.flag);
        command.args(rules.into_iter().map(|GateRule { flag, help, .. }| {
            Arg::new(flag)
                .long(flag)
                .help(help)
                .value_name("PCT")
                .value_parser(values::percent)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        LimitFlags::augment_args(command)
    }
}

impl clap::FromArgMatches for LimitFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<LimitFlags, clap::Error> {
        let limit = |quantity: Quantity| {
            let percent = *matches.get_one(quantity.definition().rule?.flag)?;
            Some(Limit { quantity, percent })
        };
        Ok(LimitFlags(
            Quantity::ALL.into_iter().filter_map(limit).collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = LimitFlags::from_arg_matches(matches)?;
        Ok(())
    }
}
