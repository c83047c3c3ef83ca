//! `--opt` and `--base`: which variants of the engine run.

use super::variant::EngineVariant;
use super::workload::WorkloadConfig;
use crate::engine::bulk;
use crate::engine::toggle::{TOGGLES, Toggle, ToggleKind, Toggles};
use crate::error::{Result, bad_input, unknown_name};
use crate::limits;
use crate::record::Role;
use crate::workload::Experiment;

/// Toggles that answer one question, so that a variant can have only one of them.
const RESET_CHOICES: [Toggle; 3] = [Toggle::IsReset, Toggle::IsResetLate, Toggle::NoReset];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Applies {
    No,
    WhenNamed,
    ByDefault,
}

pub fn applies(toggle: Toggle, experiment: &Experiment) -> Applies {
    use Applies::{ByDefault, No, WhenNamed};
    match (experiment, toggle) {
        (Experiment::Spgist(index), _) => match toggle {
            Toggle::Memset | Toggle::Procinfo | Toggle::IsReset => ByDefault,
            Toggle::Labels if index.class.labelled => WhenNamed,
            Toggle::Labels => ByDefault,
            Toggle::ShortValues if index.class.types[0].range_element().is_some() => WhenNamed,
            Toggle::Bulk if bulk::for_class(index.class).is_some() => WhenNamed,
            Toggle::IsResetLate => WhenNamed,
            #[cfg(feature = "planted")]
            Toggle::Planted => WhenNamed,
            _ => No,
        },
        (Experiment::CountScan, Toggle::IsReset) => ByDefault,
        (Experiment::CountScan, Toggle::NoReset) => WhenNamed,
        (Experiment::BtreeConcurrently { .. }, Toggle::TidInt8) => ByDefault,
        (_, Toggle::IsReset | Toggle::IsResetLate) => WhenNamed,
        _ => No,
    }
}

fn defaults(experiment: &Experiment) -> impl Iterator<Item = Toggle> {
    let all = TOGGLES.iter().map(|entry| entry.toggle);
    all.filter(|toggle| applies(*toggle, experiment) == Applies::ByDefault)
}

fn parse_name(name: &str, experiment: &Experiment) -> Result<Toggles> {
    if name.eq_ignore_ascii_case("none") {
        return Ok(Toggles::default());
    }
    if name.eq_ignore_ascii_case("all") {
        return Ok(defaults(experiment).collect());
    }
    let Some(toggle) = Toggle::named(name) else {
        let unknown = unknown_name("toggle", name, TOGGLES.iter().map(|entry| entry.name));
        return Err(unknown.then("`spgbench list` shows them all"));
    };
    if applies(toggle, experiment) == Applies::No {
        return Err(bad_input!(
            "the toggle {name:?} does nothing in this workload; `spgbench list` shows which apply"
        ));
    }
    Ok(Toggles::from_iter([toggle]))
}

/// `a+b`, or `a,b` where only one set is wanted.
fn parse_set(text: &str, experiment: &Experiment) -> Result<Toggles> {
    let mut set = Toggles::default();
    for name in text.split(['+', ',']) {
        set = set.union(parse_name(name.trim(), experiment)?);
    }
    if RESET_CHOICES
        .iter()
        .filter(|toggle| set.has(**toggle))
        .count()
        > 1
    {
        return Err(bad_input!(
            "{text:?} joins toggles that exclude each other: is-reset, is-reset-late and no-reset"
        ));
    }
    Ok(set)
}

/// The base with `added`, whose way of resetting replaces the base's.
fn on_top_of(base: Toggles, added: Toggles) -> Toggles {
    let replaces_reset = RESET_CHOICES.iter().any(|toggle| added.has(*toggle));
    let kept = base
        .iter()
        .filter(|toggle| !(replaces_reset && RESET_CHOICES.contains(toggle)));
    kept.chain(added.iter()).collect()
}

/// The names in `opt`. `all` stands for each of `in_all` and then for itself.
fn variant_names(opt: &str, in_all: &[Toggle]) -> Vec<String> {
    let mut names = Vec::new();
    for item in opt.split(',') {
        let name = item.split_whitespace().collect::<String>().to_lowercase();
        if name == "all" {
            names.extend(
                in_all
                    .iter()
                    .map(|toggle| toggle.description().name.to_string()),
            );
        }
        if name != "none" {
            names.push(name);
        }
    }
    names
}

fn role_of(added: Toggles) -> Role {
    if added.has_kind(ToggleKind::Algorithm) {
        Role::Algorithm
    } else if added.has_kind(ToggleKind::Probe) {
        Role::Probe
    } else {
        Role::Optimization
    }
}

pub fn engine_variants(
    workload: &WorkloadConfig,
    opt: &str,
    base: Option<&str>,
) -> Result<Vec<EngineVariant>> {
    let (experiment, probes) = match workload {
        WorkloadConfig::Recipe(recipe) => (&recipe.experiment, &recipe.probes[..]),
        WorkloadConfig::Data { experiment, .. } => (experiment, &[][..]),
        WorkloadConfig::Script(_) | WorkloadConfig::Shape(_) | WorkloadConfig::Imported { .. } => {
            return Err(bad_input!(
                "the engine cannot run SQL; give a server with --server BINDIR or --server URL"
            ));
        }
    };
    if let Experiment::OnServers { method, .. } = experiment {
        return Err(bad_input!(
            "the engine has no index method {method:?}; give a server with --server"
        ));
    }
    let base = parse_set(base.unwrap_or("none"), experiment)?;
    let mut in_all: Vec<Toggle> = defaults(experiment).chain(probes.iter().copied()).collect();
    in_all.retain(|toggle| !base.has(*toggle));
    let names = variant_names(opt, &in_all);

    let same_as_base = |name: &str, role| EngineVariant {
        name: name.into(),
        role,
        toggles: base,
    };
    let mut variants = vec![same_as_base("baseline", Role::Baseline)];
    if !names.is_empty() {
        variants.push(same_as_base("control", Role::Control));
    }
    for name in names {
        if variants.iter().all(|variant| variant.name != name) {
            let added = parse_set(&name, experiment)?;
            variants.push(EngineVariant {
                name,
                role: role_of(added),
                toggles: on_top_of(base, added),
            });
        }
    }
    if variants.len() > limits::VARIANTS {
        return Err(bad_input!(
            "--opt names more than the limit of {} variants",
            limits::VARIANTS
        ));
    }
    Ok(variants)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(workload: &str, opt: &str, base: Option<&str>) -> String {
        let variants = engine_variants(
            &WorkloadConfig::named(workload, &Default::default()).unwrap(),
            opt,
            base,
        )
        .unwrap();
        let names: Vec<String> = variants.into_iter().map(|variant| variant.name).collect();
        names.join(" ")
    }

    #[test]
    fn all_is_each_toggle_that_applies_and_then_all_together() {
        for (workload, toggles) in [
            ("range-series", "memset procinfo labels is-reset"),
            ("count-scan", "is-reset is-reset-late no-reset"),
            ("int-concurrently", "tid-int8"),
        ] {
            assert_eq!(
                names(workload, "all", None),
                format!("baseline control {toggles} all")
            );
        }
    }

    #[test]
    fn all_leaves_out_what_the_base_has() {
        let found = names("range-series", "all", Some("procinfo+labels"));
        assert_eq!(found, "baseline control memset is-reset all");
    }

    #[test]
    fn case_spaces_and_repeats_do_not_matter() {
        let found = names("range-series", "Memset, memset+labels,memset", None);
        assert_eq!(found, "baseline control memset memset+labels");
    }

    #[test]
    fn only_a_comparison_has_a_control() {
        assert_eq!(names("range-series", "none", None), "baseline");
        assert_eq!(names("range-series", "control", None), "baseline control");
    }

    #[test]
    fn a_toggle_that_does_nothing_is_refused() {
        let refused = engine_variants(
            &WorkloadConfig::named("count-scan", &Default::default()).unwrap(),
            "bulk",
            None,
        );
        assert!(
            refused
                .unwrap_err()
                .to_string()
                .contains("does nothing in this workload")
        );
    }
}
