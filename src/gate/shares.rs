//! `--max-share`: one function's share of self time, in every profile.

use super::line::{Line, Status};
use super::rules::Bound;
use crate::error::{Result, bad_input, unknown_name};
use crate::profile::Profile;
use crate::profile::names::{clean, match_key};
use crate::record::{Interval, Opened};
use crate::stats::share_interval;

pub fn check(opened: &Opened, bound: &Bound) -> Result<Vec<Line>> {
    let profiles = opened.all_profiles()?;
    if profiles.is_empty() {
        return Err(bad_input!(
            "--max-share: the run has no profiles; build again without --no-profile"
        ));
    }
    let symbols = symbols_called(&bound.name, profiles)?;
    let line = |profile| judge_share(profile, &symbols, bound);
    Ok(profiles.iter().map(line).collect())
}

/// The name itself if a profile has it, and otherwise its other spellings.
fn symbols_called<'a>(name: &str, profiles: &'a [Profile]) -> Result<Vec<&'a str>> {
    let functions = profiles.iter().flat_map(|profile| &profile.functions);
    let known = functions.map(|function| function.symbol.as_str());
    let wanted = clean(name);
    if let Some(exact) = known.clone().find(|symbol| *symbol == wanted) {
        return Ok(vec![exact]);
    }
    let key = match_key(&wanted);
    let is_alike = |symbol: &&str| match_key(symbol) == key;
    let alike: Vec<&str> = known.clone().filter(is_alike).collect();
    if alike.is_empty() {
        return Err(unknown_name("function in this run's profiles", name, known));
    }
    Ok(alike)
}

fn judge_share(profile: &Profile, symbols: &[&str], bound: &Bound) -> Line {
    let share = profile
        .functions
        .iter()
        .filter(|function| symbols.contains(&function.symbol.as_str()))
        .fold(0.0, |sum, function| sum + function.self_percent);
    let interval = Interval::from(share_interval(share, profile.samples.unwrap_or(1)));
    let evidence = format!(
        "{} in {}: {share:.2}% ({:.2}% to {:.2}%)",
        clean(&bound.name),
        profile.title,
        interval.low,
        interval.high
    );
    let status = Status::of_ceiling(Some(interval), bound.percent);
    Line::new(status, &format!("max-share {}%", bound.percent), evidence)
}
