//! `--max-share`: one function's share of self time, in every profile.

use super::rules::Bound;
use crate::error::{Result, bad_input, unknown_name};
use crate::profile::Profile;
use crate::profile::names::{clean, match_key};
use crate::record::judgement::{Line, Status};
use crate::record::{Interval, LoadedRun};
use crate::stats::share_interval;

pub fn check(opened: &LoadedRun, bound: &Bound) -> Result<Vec<Line>> {
    let profiles = opened.all_profiles()?;
    if profiles.is_empty() {
        return Err(bad_input!(
            "--max-share: the run has no profiles; build again without --no-profile"
        ));
    }
    let symbols = symbols_called(&bound.name, profiles)?;
    let line = |profile| judge_share(profile, &symbols, bound);
    let mut lines: Vec<Line> = profiles.iter().map(line).collect();
    for variant in opened.run.variants.iter().filter(|v| v.is_judged()) {
        if variant.profile.is_none() {
            let evidence = format!("{} has no profile", variant.name);
            lines.push(Line::new(Status::Inconclusive, &rule(bound), evidence));
        }
    }
    Ok(lines)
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

fn rule(bound: &Bound) -> String {
    format!("max-share {}%", bound.percent)
}

fn self_percent(profile: &Profile, is_meant: impl Fn(&str) -> bool) -> f64 {
    let functions = profile.functions.iter();
    let meant = functions.filter(|function| is_meant(&function.symbol));
    meant.fold(0.0, |sum, function| sum + function.self_percent)
}

fn judge_share(profile: &Profile, symbols: &[&str], bound: &Bound) -> Line {
    let share = self_percent(profile, |symbol| symbols.contains(&symbol));
    let interval = Interval::from(share_interval(share, profile.samples.unwrap_or(1)));
    let mut status = Status::of_ceiling(Some(interval), bound.percent);
    let mut evidence = format!(
        "{} in {}: {share:.2}% ({:.2}% to {:.2}%)",
        clean(&bound.name),
        profile.title,
        interval.low,
        interval.high
    );
    // In a stripped binary the function is there, but has no name.
    let nameless = self_percent(profile, |symbol| symbol.starts_with("[unknown"));
    if share == 0.0 && nameless > bound.percent {
        status = Status::Inconclusive;
        evidence += &format!(", but {nameless:.2}% is in code without names");
    }
    Line::new(status, &rule(bound), evidence)
}
