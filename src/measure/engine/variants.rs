//! `--opt` and `--base`: which variants of the engine run.

use crate::engine::bulk;
use crate::engine::toggle::{TOGGLES, Toggle, ToggleKind, Toggles};
use crate::error::{Result, bad_input, unknown_name};
use crate::limits;
use crate::record::Role;
use crate::workload::Experiment;

#[derive(Debug, Clone)]
pub struct EngineVariant {
    pub name: String,
    pub role: Role,
    pub toggles: Toggles,
}

/// Toggles that answer one question, so that a variant can have only one of them.
const RESET_CHOICES: [Toggle; 3] = [Toggle::IsReset, Toggle::IsResetLate, Toggle::NoReset];

#[derive(PartialEq, Eq)]
pub enum Applies {
    No,
    WhenNamed,
    ByDefault,
}

pub fn applies(toggle: Toggle, experiment: &Experiment) -> Applies {
    use Applies::{ByDefault, No, WhenNamed};
    match (toggle, experiment) {
        (Toggle::Memset | Toggle::Procinfo | Toggle::IsReset, Experiment::Spgist(_)) => ByDefault,
        (Toggle::Labels, Experiment::Spgist(index)) if index.class.labelled => WhenNamed,
        (Toggle::Labels, Experiment::Spgist(_)) => ByDefault,
        (Toggle::ShortValues, Experiment::Spgist(index))
            if index.class.types[0].range_element().is_some() =>
        {
            WhenNamed
        }
        (Toggle::Bulk, Experiment::Spgist(index)) if bulk::for_class(index.class).is_some() => {
            WhenNamed
        }
        (Toggle::IsReset, Experiment::CountScan)
        | (Toggle::TidInt8, Experiment::BtreeConcurrently { .. }) => ByDefault,
        (Toggle::IsReset | Toggle::IsResetLate, _) | (Toggle::NoReset, Experiment::CountScan) => {
            WhenNamed
        }
        #[cfg(feature = "planted")]
        (Toggle::Planted, Experiment::Spgist(_)) => WhenNamed,
        _ => No,
    }
}

fn defaults(experiment: &Experiment) -> impl Iterator<Item = Toggle> {
    TOGGLES
        .iter()
        .map(|entry| entry.toggle)
        .filter(|toggle| applies(*toggle, experiment) == Applies::ByDefault)
}

/// `a+b`, or `a,b` where only one set is wanted.
fn parse_set(text: &str, experiment: &Experiment) -> Result<Toggles> {
    let mut set = Toggles::default();
    for name in text
        .split(['+', ','])
        .map(str::trim)
        .filter(|name| !name.eq_ignore_ascii_case("none"))
    {
        let more = match Toggle::named(name) {
            None if name.eq_ignore_ascii_case("all") => defaults(experiment).collect(),
            None => {
                return Err(
                    unknown_name("toggle", name, TOGGLES.iter().map(|entry| entry.name))
                        .then("`spgbench list` shows them all"),
                );
            }
            Some(toggle) if applies(toggle, experiment) == Applies::No => {
                return Err(bad_input!(
                    "the toggle {name:?} does nothing in this workload; `spgbench list` shows which apply"
                ));
            }
            Some(toggle) => Toggles::from_iter([toggle]),
        };
        set = set.union(more);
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
    let replaced = RESET_CHOICES.iter().any(|toggle| added.has(*toggle));
    base.iter()
        .filter(|toggle| !(replaced && RESET_CHOICES.contains(toggle)))
        .chain(added.iter())
        .collect()
}

pub fn choose(
    opt: &str,
    base: Option<&str>,
    experiment: &Experiment,
    probes: &[Toggle],
) -> Result<Vec<EngineVariant>> {
    if let Experiment::OnServers { method, .. } = experiment {
        return Err(bad_input!(
            "the engine has no index method {method:?}; give a server with --server"
        ));
    }
    let base = base.map_or(Ok(Toggles::default()), |base| parse_set(base, experiment))?;
    let own = |toggle: Toggle| toggle.description().name.to_string();
    let mut names = Vec::new();
    for item in opt
        .split(',')
        .map(|item| item.split_whitespace().collect::<String>().to_lowercase())
    {
        match item.as_str() {
            "none" => {}
            "all" => {
                names.extend(
                    defaults(experiment)
                        .chain(probes.iter().copied())
                        .filter(|toggle| !base.has(*toggle))
                        .map(own),
                );
                names.push(item);
            }
            _ => names.push(item),
        }
    }
    let same_as_base = |name: &str, role| EngineVariant {
        name: name.into(),
        role,
        toggles: base,
    };
    let mut variants = vec![same_as_base("baseline", Role::Baseline)];
    variants.extend((!names.is_empty()).then(|| same_as_base("control", Role::Control)));
    for name in names {
        if variants.iter().any(|variant| variant.name == name) {
            continue;
        }
        let added = parse_set(&name, experiment)?;
        let role = match () {
            () if added.has_kind(ToggleKind::Algorithm) => Role::Algorithm,
            () if added.has_kind(ToggleKind::Probe) => Role::Probe,
            () => Role::Optimization,
        };
        variants.push(EngineVariant {
            name,
            role,
            toggles: on_top_of(base, added),
        });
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
    use crate::workload::builtin;

    fn names(workload: &str, opt: &str, base: Option<&str>) -> String {
        let recipe = builtin::named(workload).unwrap();
        match super::choose(opt, base, &recipe.experiment, &recipe.probes) {
            Ok(variants) => variants
                .iter()
                .map(|variant| variant.name.as_str())
                .collect::<Vec<_>>()
                .join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn opt_names_the_variants() {
        assert_eq!(
            names("range-series", "all", None),
            "baseline control memset procinfo labels is-reset all"
        );
        assert_eq!(
            names("range-series", "all", Some("procinfo+labels")),
            "baseline control memset is-reset all"
        );
        assert_eq!(
            names("range-series", "Memset, memset+labels,memset", None),
            "baseline control memset memset+labels"
        );
        assert_eq!(names("range-series", "none", None), "baseline");
        assert_eq!(names("range-series", "control", None), "baseline control");
        assert_eq!(
            names("count-scan", "all", None),
            "baseline control is-reset is-reset-late no-reset all"
        );
        assert_eq!(
            names("int-concurrently", "all", None),
            "baseline control tid-int8 all"
        );
        assert!(names("words", "bulk", None).contains("does nothing in this workload"));
    }
}
