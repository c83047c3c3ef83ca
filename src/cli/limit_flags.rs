//! The flags of `gate` that limit a loss. There is one for each quantity's `GateRule`.

use clap::{Arg, ArgMatches, Command};

use super::values;
use crate::gate::Limit;
use crate::record::{GateRule, Quantity};

pub struct LimitFlags(pub Vec<Limit>);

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
