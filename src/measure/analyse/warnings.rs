//! What may make a run's result wrong.

use super::code::{LAYOUT_ALLOWANCE, are_identical, layouts_varied};
use super::comparisons::awaited;
use super::queueing;
use crate::measure::outcome::{Grouping, LayoutSupply, Outcome};
use crate::measure::plan::FIRST_LOOK;
use crate::record::{Clock, Comparisons, Quantity, Role, Variant, Verdict, Warning};
use crate::spec::{Goal, Spec};

pub fn collect(
    spec: &Spec,
    outcome: &Outcome,
    variants: &[Variant],
    comparisons: &Comparisons,
) -> Vec<Warning> {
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
    warnings.extend(missed_precision(spec, outcome));
    warnings
}

/// Something that two servers have, each in its own way.
struct Property<'a> {
    name: &'a str,
    values: [String; 2],
}

/// What differs between two servers besides their version and the settings that were asked for.
fn unequal_servers(spec: &Spec, baseline: &Variant, variant: &Variant) -> Vec<Warning> {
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

    for (name, value) in &a.settings {
        if let Some(other) = b.settings.get(name)
            && !spec.setting_names.contains(name)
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
fn unequal_compiles(baseline: &Variant, variant: &Variant) -> Vec<Warning> {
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
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for Property { name, values } in properties {
        if values[0] != values[1] {
            warnings.push(Warning::UnequalSides {
                property: name.into(),
                variants: [baseline, variant].map(|side| side.name.clone()),
                values,
            });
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

pub fn assertions(variant: &Variant) -> Option<Warning> {
    if !variant.server.as_ref()?.assertions {
        return None;
    }
    Some(Warning::Assertions {
        variant: variant.name.clone(),
    })
}

fn missed_precision(spec: &Spec, outcome: &Outcome) -> Option<Warning> {
    let Goal::Precision(points) = spec.stopping.goal else {
        return None;
    };
    let all = awaited(spec, outcome);
    let mut ratios = all.iter().map(|it| it.estimate.ratio);
    let too_wide = ratios.find(|ratio| ratio.reach().is_none_or(|reach| reach > points))?;
    let is_for_layout = too_wide.allowance() > points;
    Some(Warning::MissedPrecision { is_for_layout })
}

fn identical_code(spec: &Spec, outcome: &Outcome, at: usize) -> Option<Warning> {
    let twin = (0..at)
        .rev()
        .find(|earlier| are_identical(spec, outcome, [*earlier, at]))?;
    Some(Warning::IdenticalCode {
        variants: [twin, at].map(|at| spec.variants[at].name.clone()),
    })
}

fn too_few_layouts(outcome: &Outcome, variant: &Variant, all: &Comparisons) -> Option<Warning> {
    let Grouping::Layouts(layouts) = outcome.plan.as_ref()?.grouping else {
        return None;
    };
    let comparison = all.of(Quantity::BuildTime, &variant.name)?;
    let is_small = (comparison.ratio - 1.0).abs() < LAYOUT_ALLOWANCE;
    if layouts >= FIRST_LOOK || !is_small || comparison.verdict == Verdict::Unclear {
        return None;
    }
    Some(Warning::TooFewLayouts {
        layouts,
        enough: FIRST_LOOK,
    })
}

fn unused_layouts(spec: &Spec, outcome: &Outcome, at: usize) -> Option<Warning> {
    let variant = spec.variants[at].name.clone();
    let Grouping::Layouts(planned) = outcome.plan.as_ref()?.grouping else {
        return None;
    };
    match outcome.variants[at].warmup.as_ref()?.layouts {
        LayoutSupply::One => None,
        _ if !layouts_varied(outcome, at) => Some(Warning::RepeatedLayouts { variant }),
        LayoutSupply::Pooled(folders) if spec.layouts > Some(folders as u32) => {
            Some(Warning::TooFewFolders { variant, folders })
        }
        LayoutSupply::Pooled(folders) if folders > planned => Some(Warning::UnusedFolders {
            variant,
            timed: planned,
            folders,
        }),
        _ => None,
    }
}

fn blockers(outcome: &Outcome, at: usize, name: &str) -> Vec<Warning> {
    let usages = outcome.all_builds(at).flat_map(|build| &build.server);
    let blockers = usages.flat_map(|usage| &usage.blockers);
    blockers
        .map(|blocker| Warning::Blocked {
            variant: name.into(),
            blocker: blocker.who(),
        })
        .collect()
}

fn missed_by_cpu_time(variant: &Variant, comparisons: &Comparisons) -> Option<Warning> {
    let comparison = comparisons.of(Quantity::BuildTime, &variant.name)?;
    if comparison.clock != Some(Clock::Cpu) {
        return None;
    }
    let name = variant.name.clone();
    match comparison.missed_waiting() {
        Some(extra_waiting) => Some(Warning::WaitingLeftOut {
            variant: name,
            extra_waiting,
        }),
        None if variant.had_workers() => Some(Warning::WorkersLeftOut { variant: name }),
        None => None,
    }
}

fn differing_control(variant: &Variant, comparisons: &Comparisons) -> Option<Warning> {
    let comparison = comparisons.of(Quantity::BuildTime, &variant.name)?;
    if variant.role != Role::Control || !comparison.verdict.is_difference() {
        return None;
    }
    Some(Warning::ControlDiffers {
        ratio: comparison.ratio,
    })
}

fn first_problem(variant: &Variant) -> Option<&String> {
    variant.index.as_ref()?.problems.first()
}

/// Indexes and query results that are not what they should be. `earlier` starts with the baseline.
fn wrong_results(earlier: &[Variant], variant: &Variant) -> Vec<Warning> {
    let name = &variant.name;
    let mut warnings = Vec::new();
    if earlier
        .first()
        .is_some_and(|baseline| variant.strays_from(baseline))
    {
        warnings.push(Warning::ChangedIndex {
            variant: name.clone(),
        });
    }
    if let Some(problem) = first_problem(variant)
        && !earlier
            .iter()
            .any(|other| first_problem(other) == Some(problem))
    {
        warnings.push(Warning::DamagedIndex {
            variant: name.clone(),
            problem: problem.clone(),
        });
    }
    if let Some(queries) = &variant.queries
        && let Some(first) = queries.wrong.first()
    {
        warnings.push(Warning::WrongAnswers {
            variant: name.clone(),
            count: queries.wrong.len(),
            first: first.clone(),
        });
    }
    warnings
}
