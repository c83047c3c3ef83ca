//! Why two builds differ. A cause is a place where the work changed. Time that changed where the
//! work did not is shifted: it may be a cache miss, or a neighbour's samples that landed there.

mod by_calls;
mod by_instructions;
mod by_samples;
mod changed_calls;
mod shifted;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Profile;
use super::compare::respelled;
use super::work::CallGraph;

const MOST_CAUSES: usize = 12;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub evidence: Evidence,
    /// Where the work changed, largest first.
    pub causes: Vec<Cause>,
    /// Where time changed and the work did not, largest first.
    pub shifted: Vec<Cause>,
    /// The instructions changed, but in no one place by enough to be a cause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diffuse: bool,
}

/// What the causes come from, strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Exact calls and instructions.
    Instructions,
    /// Exact calls.
    Calls,
    /// Sampled time alone.
    Samples,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// The calls of `symbol` by `caller`, with all that they run.
    Calls,
    /// The code of `symbol` itself. `caller` is its main caller.
    #[default]
    Body,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    pub symbol: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    pub scope: Scope,
    /// What `caller` calls in place of `symbol`. Its work is part of the figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    /// Of the call, or of the line of the body that changed most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_after: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions_after: Option<u64>,
    /// How the sampled time there changed, for a whole build. Samples stray to neighbours, so the
    /// causes need not add up to the verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<f64>,
}

impl Explanation {
    /// Samples alone cannot show a change that the clock did not find.
    pub fn given_the_clock(mut self, has_found_difference: bool) -> Explanation {
        if self.evidence == Evidence::Samples && !has_found_difference {
            self.shifted = std::mem::take(&mut self.causes);
        }
        self
    }

    /// The causes, unless the change lies elsewhere too.
    pub fn only_causes(&self) -> Option<&[Cause]> {
        (!self.diffuse).then_some(&self.causes)
    }

    pub fn is_exact(&self) -> bool {
        self.evidence != Evidence::Samples
    }
}

impl Cause {
    /// The function whose source has the change.
    pub fn function(&self) -> &str {
        match (&self.caller, self.scope) {
            (Some(caller), Scope::Calls) => caller,
            _ => &self.symbol,
        }
    }

    pub fn added_instructions(&self) -> Option<f64> {
        Some(self.instructions_after? as f64 - self.instructions_before? as f64)
    }

    /// By the strongest figure that it has.
    pub fn is_more_work(&self) -> bool {
        if let Some(added) = self.added_instructions() {
            return added > 0.0;
        }
        match self.calls_before.zip(self.calls_after) {
            Some((before, after)) if self.replaced_by.is_none() => after > before,
            _ => self.ms.is_some_and(|ms| ms > 0.0),
        }
    }

    fn at(self, line: Option<&super::lines::SourceLine>) -> Cause {
        Cause {
            file: line.map(|at| at.file.clone()),
            line: line.map(|at| at.line),
            ..self
        }
    }
}

/// Two profiles with their call graphs, each as before and after.
struct Pair<'a> {
    profiles: [&'a Profile; 2],
    graphs: [&'a CallGraph<'a>; 2],
}

impl<'a> Pair<'a> {
    /// The change in time, given a share of each side's samples.
    fn milliseconds(&self, percent: impl Fn(&CallGraph<'a>) -> f64) -> Option<f64> {
        let [before, after] =
            [0, 1].map(|side| self.profiles[side].milliseconds(percent(self.graphs[side])));
        Some(after? - before?)
    }

    fn self_milliseconds(&self, symbol: &str) -> Option<f64> {
        self.milliseconds(|graph| graph.nodes.get(symbol).map_or(0.0, |it| it.self_percent))
    }

    fn main_caller(&self, symbol: &str) -> Option<String> {
        let [before, after] = &self.graphs;
        let caller = after.main_caller(symbol).or(before.main_caller(symbol));
        caller.map(String::from)
    }
}

/// A profile with its call graph, which is built once for all the pairs that the profile is in.
pub struct GraphedProfile<'a> {
    pub profile: &'a Profile,
    graph: CallGraph<'a>,
}

impl<'a> GraphedProfile<'a> {
    pub fn of(profile: &'a Profile) -> GraphedProfile<'a> {
        let graph = CallGraph::of(profile);
        GraphedProfile { profile, graph }
    }
}

/// As `explain`, once `after` spells its functions as `before` does.
pub fn explain_aligned(before: &GraphedProfile, after: &GraphedProfile) -> Option<Explanation> {
    match respelled(before.profile, after.profile) {
        Some(respelled) => explain_graphed(before, &GraphedProfile::of(&respelled)),
        None => explain_graphed(before, after),
    }
}

/// `None` if the profiles have neither exact work on the same rows nor counted samples with stacks.
pub fn explain(before: &Profile, after: &Profile) -> Option<Explanation> {
    explain_graphed(&GraphedProfile::of(before), &GraphedProfile::of(after))
}

fn explain_graphed(before: &GraphedProfile, after: &GraphedProfile) -> Option<Explanation> {
    let pair = Pair {
        profiles: [before.profile, after.profile],
        graphs: [&before.graph, &after.graph],
    };
    let [before, after] = pair.profiles;
    let work = before.work.as_deref().zip(after.work.as_deref());
    let (evidence, mut causes) = match work.filter(|(before, after)| before.rows == after.rows) {
        Some((before, after)) if before.instructions().and(after.instructions()).is_some() => {
            let causes = by_instructions::causes(&pair, [before, after]);
            (Evidence::Instructions, causes)
        }
        Some((before, after)) if before.instructions().or(after.instructions()).is_none() => {
            (Evidence::Calls, by_calls::causes(&pair))
        }
        _ => (Evidence::Samples, by_samples::causes(&pair)?),
    };
    let diffuse = evidence == Evidence::Instructions
        && causes.is_empty()
        && work.is_some_and(|work| by_instructions::has_whole_changed(work.into()));
    let mut shifted = match evidence {
        Evidence::Samples => Vec::new(),
        _ => shifted::find(&pair, &causes),
    };
    causes.truncate(MOST_CAUSES);
    shifted.truncate(MOST_CAUSES);
    Some(Explanation {
        evidence,
        causes,
        shifted,
        diffuse,
    })
}
