//! The causes of each pair of profiles, which decide what `difference.js` colours.

use serde::Serialize;

use crate::profile::Profile;
use crate::profile::causes::{Explanation, GraphedProfile, Scope, explain_aligned};
use crate::record::LoadedRun;
use crate::report::causes::stored_or;

/// With more profiles, only neighbours and the first against each other one are explained.
const MOST_FOR_ALL_PAIRS: usize = 8;

#[derive(Serialize)]
pub struct PackedPair {
    /// Places among the page's profiles.
    before: usize,
    after: usize,
    is_exact: bool,
    /// `None` where the profiles cannot tell a cause from noise, or the change is everywhere.
    causes: Option<Vec<PackedCause>>,
}

#[derive(Serialize)]
struct PackedCause {
    function: String,
    callees: Vec<String>,
    is_more_work: bool,
}

pub fn of_run(opened: &LoadedRun) -> Vec<PackedPair> {
    let profiles = Vec::from_iter(&opened.profiles);
    of_pairs(&profiles, |before, after| {
        stored_or(&opened.run, [before.profile, after.profile], || {
            explain_aligned(before, after)
        })
    })
}

pub fn of_pairs(
    profiles: &[&Profile],
    explain: impl Fn(&GraphedProfile, &GraphedProfile) -> Option<Explanation>,
) -> Vec<PackedPair> {
    if profiles.len() < 2 {
        return Vec::new();
    }
    let graphed = Vec::from_iter(profiles.iter().map(|profile| GraphedProfile::of(profile)));
    let mut pairs = Vec::new();
    for (before, after) in
        (0..profiles.len()).flat_map(|a| (0..profiles.len()).map(move |b| (a, b)))
    {
        let is_wanted = profiles.len() <= MOST_FOR_ALL_PAIRS || before == 0 || before + 1 == after;
        if before != after && is_wanted {
            let explanation = explain(&graphed[before], &graphed[after]);
            pairs.push(PackedPair {
                before,
                after,
                is_exact: explanation.as_ref().is_some_and(Explanation::is_exact),
                causes: explanation
                    .filter(|it| it.only_causes().is_some())
                    .map(pack),
            });
        }
    }
    pairs
}

fn pack(explanation: Explanation) -> Vec<PackedCause> {
    let mut packed = Vec::new();
    for cause in explanation.causes {
        let called = (cause.scope == Scope::Calls).then(|| cause.symbol.clone());
        packed.push(PackedCause {
            function: cause.function().into(),
            is_more_work: cause.is_more_work(),
            callees: called.into_iter().chain(cause.replaced_by).collect(),
        });
    }
    packed
}
