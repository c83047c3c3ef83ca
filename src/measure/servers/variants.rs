//! `--server` and `--set`: which servers and settings are compared.

use crate::error::{Result, bad_input, unknown_name};
use crate::limits;
use crate::postgres::Target;
use crate::postgres::connect::Address;
use crate::postgres::site::Setting;
use crate::record::folder::file_safe;

const PARALLEL_BUILDS_SINCE: u32 = 110_000;

#[derive(Debug, Clone)]
pub struct ServerVariant {
    pub name: String,
    pub target: Target,
    pub settings: Vec<Setting>,
}

struct Assignment {
    label: Option<String>,
    setting: Setting,
}

fn checked_label(label: &str) -> Result<String> {
    if label.is_empty() || file_safe(label) != label {
        return Err(bad_input!(
            "the label {label:?} names files, so it takes only letters, digits and . _ + -"
        ));
    }
    Ok(label.to_string())
}

fn parse_server(text: &str, earlier: &[ServerVariant]) -> Result<ServerVariant> {
    let labelled = text.split_once('=').filter(|(label, _)| {
        !label.contains("://")
            && !Address::is_keyword(label.trim())
            && !std::path::Path::new(text).exists()
    });
    let label = labelled
        .map(|(label, _)| checked_label(label))
        .transpose()?;
    let place = labelled.map_or(text, |(_, place)| place);
    // A shell leaves the tilde alone after `label=`.
    let in_home = place
        .strip_prefix("~/")
        .zip(std::env::home_dir())
        .map(|(rest, home)| home.join(rest).display().to_string());
    let target = Target::parse(in_home.as_deref().unwrap_or(place))?;
    let is_taken = |name: &String| earlier.iter().any(|variant| variant.name == *name);
    let name = match label {
        Some(label) if is_taken(&label) => {
            return Err(bad_input!("two servers have the label {label:?}"));
        }
        Some(label) => label,
        None => Some(target.default_label())
            .filter(|name| !is_taken(name))
            .unwrap_or_else(|| format!("{}-{}", target.default_label(), earlier.len() + 1)),
    };
    Ok(ServerVariant {
        name,
        target,
        settings: Vec::new(),
    })
}

fn parse_assignment(text: &str) -> Result<Assignment> {
    let (left, value) = text
        .split_once('=')
        .ok_or_else(|| bad_input!("--set {text}: write it as [LABEL:]NAME=VALUE"))?;
    let (label, name) = left
        .split_once(':')
        .map_or((None, left), |(label, name)| (Some(label), name));
    let setting = Setting {
        name: name.trim().to_lowercase(),
        value: value.trim().trim_matches('\'').to_string(),
    };
    Ok(Assignment {
        label: label.map(checked_label).transpose()?,
        setting,
    })
}

pub fn choose(servers: &[String], assignments: &[String]) -> Result<Vec<ServerVariant>> {
    let mut variants: Vec<ServerVariant> = Vec::new();
    for server in servers {
        variants.push(parse_server(server, &variants)?);
    }
    equalise_parallelism(&mut variants);
    let assignments: Vec<Assignment> = assignments
        .iter()
        .map(|text| parse_assignment(text))
        .collect::<Result<_>>()?;
    add_labelled_variants(&mut variants, &assignments)?;

    let (labelled, shared): (Vec<&Assignment>, Vec<&Assignment>) = assignments
        .iter()
        .partition(|assignment| assignment.label.is_some());
    let is_repeated = |setting: &Setting| {
        shared
            .iter()
            .filter(|other| other.setting.name == setting.name)
            .count()
            > 1
    };
    let (alternatives, common): (Vec<Setting>, Vec<Setting>) = shared
        .iter()
        .map(|assignment| assignment.setting.clone())
        .partition(is_repeated);
    for variant in &mut variants {
        let own = labelled
            .iter()
            .filter(|assignment| assignment.label.as_ref() == Some(&variant.name))
            .map(|assignment| assignment.setting.clone());
        variant
            .settings
            .extend(common.iter().cloned().chain(own).collect::<Vec<_>>());
    }
    let variants = one_for_each_value(variants, &alternatives)?;
    if variants.len() > limits::VARIANTS {
        return Err(bad_input!(
            "--server and --set make more than the limit of {} variants",
            limits::VARIANTS
        ));
    }
    Ok(variants)
}

/// Before 11 no build is parallel, so a later server beside such a one gets no workers by default.
fn equalise_parallelism(variants: &mut [ServerVariant]) {
    let version = |variant: &ServerVariant| match &variant.target {
        Target::Binaries(installation) => Some(installation.version),
        Target::Running(_) => None,
    };
    if variants
        .iter()
        .filter_map(version)
        .any(|version| version < PARALLEL_BUILDS_SINCE)
    {
        for variant in variants
            .iter_mut()
            .filter(|variant| version(variant) >= Some(PARALLEL_BUILDS_SINCE))
        {
            variant.settings.push(Setting {
                name: "max_parallel_maintenance_workers".into(),
                value: "0".into(),
            });
        }
    }
}

/// With one server, a label that is not the server's makes a new variant of it. The plain server
/// stays as the baseline unless the labels make a comparison by themselves.
fn add_labelled_variants(
    variants: &mut Vec<ServerVariant>,
    assignments: &[Assignment],
) -> Result<()> {
    let servers = variants.len();
    for label in assignments
        .iter()
        .filter_map(|assignment| assignment.label.as_ref())
    {
        if variants.iter().all(|variant| variant.name != *label) {
            if servers > 1 {
                return Err(unknown_name(
                    "server",
                    label,
                    variants.iter().map(|variant| variant.name.as_str()),
                )
                .at("--set"));
            }
            variants.push(ServerVariant {
                name: label.clone(),
                ..variants[0].clone()
            });
        }
    }
    let server_is_named = assignments
        .iter()
        .any(|assignment| assignment.label.as_ref() == Some(&variants[0].name));
    if variants.len() > servers + 1 && !server_is_named {
        variants.remove(0);
    }
    Ok(())
}

/// A setting given several times without a label makes a variant of each value.
fn one_for_each_value(
    variants: Vec<ServerVariant>,
    alternatives: &[Setting],
) -> Result<Vec<ServerVariant>> {
    let Some(first) = alternatives.first() else {
        return Ok(variants);
    };
    let mut crossed: Vec<ServerVariant> = Vec::new();
    for (variant, setting) in variants
        .iter()
        .flat_map(|variant| alternatives.iter().map(move |setting| (variant, setting)))
    {
        let prefix = if variants.len() > 1 {
            &variant.name
        } else {
            &setting.name
        };
        let name = file_safe(&format!("{prefix}-{}", setting.value));
        if setting.name != first.name || crossed.iter().any(|other| other.name == name) {
            return Err(bad_input!(
                "--set: repeat only one setting, with different values; or give each variant a label"
            ));
        }
        crossed.push(ServerVariant {
            name,
            target: variant.target.clone(),
            settings: [&variant.settings[..], std::slice::from_ref(setting)].concat(),
        });
    }
    Ok(crossed)
}

#[cfg(test)]
mod tests {
    fn described(servers: &[&str], assignments: &[&str]) -> String {
        let servers: Vec<String> = servers
            .iter()
            .map(|label| format!("{label}=postgresql://db.invalid"))
            .collect();
        let variants = super::choose(
            &servers,
            &assignments
                .iter()
                .map(|text| text.to_string())
                .collect::<Vec<_>>(),
        )
        .unwrap();
        let values = |variant: &super::ServerVariant| {
            variant
                .settings
                .iter()
                .map(|setting| setting.value.as_str())
                .collect::<String>()
        };
        variants
            .iter()
            .map(|variant| format!("{}({})", variant.name, values(variant)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn settings_become_variants() {
        assert_eq!(described(&["a", "b"], &["x=1", "b:y=2"]), "a(1) b(12)");
        assert_eq!(
            described(&["a"], &["small:x=1", "big:x=2"]),
            "small(1) big(2)"
        );
        assert_eq!(described(&["a"], &["big:x=2"]), "a() big(2)");
        assert_eq!(described(&["a"], &["x=1", "x=2"]), "x-1(1) x-2(2)");
    }
}
