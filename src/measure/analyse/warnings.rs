//! What may make a run's result wrong.

use super::code::{LAYOUT_ALLOWANCE, are_identical, layouts_varied};
use super::queueing;
use crate::measure::outcome::{Blocking, LayoutSupply, Outcome};
use crate::record::{Comparison, Metric, Role, Variant, Verdict};
use crate::spec::Spec;
use crate::units;

const FEWEST_SOUND_LAYOUTS: usize = 6;

pub fn collect(
    spec: &Spec,
    outcome: &Outcome,
    variants: &[Variant],
    comparisons: &[Comparison],
) -> Vec<String> {
    let mut warnings = outcome.workload.remarks.warnings.clone();
    for (at, variant) in variants.iter().enumerate() {
        warnings.extend_from_slice(&outcome.variants[at].facts.remarks.warnings);
        warnings.extend(unequal_servers(spec, &variants[0], variant));
        warnings.extend(unequal_compiles(&variants[0], variant));
        warnings.extend(assertions(variant));
        warnings.extend(identical_code(spec, outcome, at));
        warnings.extend(unused_layouts(spec, outcome, at));
        warnings.extend(too_few_layouts(outcome, variant, comparisons));
        warnings.extend(blockers(outcome, at, &variant.name));
        warnings.extend(queueing::warning(outcome, at, variant));
        warnings.extend(missed_by_cpu_time(variant, comparisons));
        warnings.extend(differing_control(variant, comparisons));
        warnings.extend(wrong_results(&variants[..at], variant));
    }
    warnings
}

/// Something that two servers have, each in its own way.
struct Property<'a> {
    name: &'a str,
    values: [String; 2],
}

/// What differs between two servers besides their version and the settings that were asked for.
fn unequal_servers(spec: &Spec, baseline: &Variant, variant: &Variant) -> Vec<String> {
    let (Some(a), Some(b)) = (&baseline.server, &variant.server) else {
        return Vec::new();
    };
    let mut properties = vec![
        Property {
            name: "compiler",
            values: [a.compiler.clone(), b.compiler.clone()],
        },
        Property {
            name: "compiler flags",
            values: [only_in(&a.flags, &b.flags), only_in(&b.flags, &a.flags)],
        },
        Property {
            name: "assertions",
            values: [a.assertions, b.assertions].map(|on| on.to_string()),
        },
    ];
    let asked = spec.setting_names();
    for (name, value) in &a.settings {
        if let Some(other) = b.settings.get(name)
            && !asked.contains(&name.as_str())
        {
            properties.push(Property {
                name,
                values: [value.clone(), other.clone()],
            });
        }
    }
    describe_differences(properties, baseline, variant)
}

/// The same for what we compiled, which may be an extension on one and the same server.
fn unequal_compiles(baseline: &Variant, variant: &Variant) -> Vec<String> {
    let (Some(a), Some(b)) = (&baseline.source, &variant.source) else {
        return Vec::new();
    };
    let mut properties = vec![Property {
        name: "compiler flags",
        values: [only_in(&a.flags, &b.flags), only_in(&b.flags, &a.flags)],
    }];
    if let (Some(one), Some(other)) = (&a.compiler, &b.compiler) {
        properties.push(Property {
            name: "compiler",
            values: [one.clone(), other.clone()],
        });
    }
    describe_differences(properties, baseline, variant)
}

fn describe_differences(
    properties: Vec<Property>,
    baseline: &Variant,
    variant: &Variant,
) -> Vec<String> {
    let mut warnings = Vec::new();
    for Property { name, values } in properties {
        let [first, second] = values;
        if first != second {
            warnings.push(format!(
                "the sides differ in {name}, which can outweigh a patch: \
                 {} has {first:?}, {} has {second:?}",
                baseline.name, variant.name
            ));
        }
    }
    warnings
}

/// The flags that `own` has and `others` lacks.
fn only_in(own: &Option<String>, others: &Option<String>) -> String {
    let (Some(own), Some(others)) = (own, others) else {
        return String::new();
    };
    let others: Vec<&str> = others.split(' ').collect();
    let only: Vec<&str> = own
        .split(' ')
        .filter(|flag| !others.contains(flag))
        .collect();
    only.join(" ")
}

fn assertions(variant: &Variant) -> Option<String> {
    if !variant.server.as_ref()?.assertions {
        return None;
    }
    Some(format!(
        "{} was built with assertions, which slow it and skew its profile",
        variant.name
    ))
}

fn identical_code(spec: &Spec, outcome: &Outcome, at: usize) -> Option<String> {
    let twin = (0..at)
        .rev()
        .find(|earlier| are_identical(spec, outcome, [*earlier, at]))?;
    Some(format!(
        "{} and {} have identical code and settings; is that what you meant to compare?",
        spec.variants[twin].name(),
        spec.variants[at].name()
    ))
}

fn too_few_layouts(outcome: &Outcome, variant: &Variant, all: &[Comparison]) -> Option<String> {
    let Blocking::Layouts(layouts) = outcome.plan.as_ref()?.blocking else {
        return None;
    };
    let comparison = all.iter().find(|found| found.variant == variant.name)?;
    let is_small = (comparison.ratio - 1.0).abs() < LAYOUT_ALLOWANCE;
    if layouts >= FEWEST_SOUND_LAYOUTS || !is_small || comparison.verdict == Verdict::Unclear {
        return None;
    }
    Some(format!(
        "{layouts} layouts can agree by chance, which makes an interval far too narrow; take \
         {FEWEST_SOUND_LAYOUTS} or more before you believe a small change"
    ))
}

fn unused_layouts(spec: &Spec, outcome: &Outcome, at: usize) -> Option<String> {
    let name = spec.variants[at].name();
    let Blocking::Layouts(planned) = outcome.plan.as_ref()?.blocking else {
        return None;
    };
    match outcome.variants[at].trial.as_ref()?.layouts {
        LayoutSupply::One => None,
        _ if !layouts_varied(outcome, at) => Some(format!(
            "some layouts of {name} are the same binaries, so the luck of layout was not measured"
        )),
        LayoutSupply::Pooled(folders) if spec.layouts > Some(folders as u32) => Some(format!(
            "{name} has only {folders} folders; for more layouts, give its label more of them"
        )),
        LayoutSupply::Pooled(folders) if folders > planned => Some(format!(
            "only the first {planned} of {name}'s {folders} folders were timed"
        )),
        _ => None,
    }
}

fn blockers(outcome: &Outcome, at: usize, name: &str) -> Vec<String> {
    let usages = outcome.all_builds(at).flat_map(|build| &build.server);
    let blockers = usages.flat_map(|usage| &usage.blockers);
    blockers
        .map(|blocker| format!("a build of {name} waited for {}", blocker.who()))
        .collect()
}

fn missed_by_cpu_time(variant: &Variant, comparisons: &[Comparison]) -> Option<String> {
    let is_its_cpu_time =
        |found: &&Comparison| found.variant == variant.name && found.metric == Metric::Cpu;
    let comparison = comparisons.iter().find(is_its_cpu_time)?;
    let missed = match comparison.missed_waiting() {
        Some(share) => format!(
            "waiting, which changes the time of {} by another {}",
            variant.name,
            units::change(1.0 + share)
        ),
        None if variant.had_workers() => {
            format!("what {} gains from its parallel workers", variant.name)
        }
        None => return None,
    };
    Some(format!(
        "CPU time leaves out {missed}; build again with --schedule in-turn"
    ))
}

fn differing_control(variant: &Variant, comparisons: &[Comparison]) -> Option<String> {
    let is_its_time =
        |found: &&Comparison| found.variant == variant.name && found.metric != Metric::Instructions;
    let comparison = comparisons.iter().find(is_its_time)?;
    if variant.role != Role::Control || !comparison.verdict.is_difference() {
        return None;
    }
    Some(format!(
        "the control runs the baseline's own code and differs from it by {}; \
         distrust differences of that size",
        units::change(comparison.ratio)
    ))
}

fn first_problem(variant: &Variant) -> Option<&String> {
    variant.index.as_ref()?.problems.first()
}

/// Indexes and query results that are not what they should be. `earlier` starts with the baseline.
fn wrong_results(earlier: &[Variant], variant: &Variant) -> Vec<String> {
    let name = &variant.name;
    let mut warnings = Vec::new();
    if earlier
        .first()
        .is_some_and(|baseline| variant.strays_from(baseline))
    {
        warnings.push(format!("{name} built another index than the baseline"));
    }
    if let Some(problem) = first_problem(variant)
        && !earlier
            .iter()
            .any(|other| first_problem(other) == Some(problem))
    {
        warnings.push(format!("the index of {name} is faulty at {problem}"));
    }
    if let Some(queries) = &variant.queries
        && let Some(first) = queries.wrong.first()
    {
        let hint = if first.to_uppercase().contains("LIMIT") {
            "; a LIMIT needs an ORDER BY without ties"
        } else {
            ""
        };
        warnings.push(format!(
            "the index of {name} and a sequential scan disagree on {} of the queries, \
             first: {first}{hint}",
            queries.wrong.len()
        ));
    }
    warnings
}
