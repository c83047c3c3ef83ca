//! `--set`: settings for all variants or for one, and settings that make variants.

use super::label::checked_label;
use super::variant::{ServerSource, ServerVariant};
use crate::error::{Result, bad_input, unknown_name};
use crate::postgres::Version;
use crate::postgres::settings::Setting;
use crate::record::folder::file_safe;

const PARALLEL_BUILDS_SINCE: Version = 110_000;

struct Assignment {
    label: Option<String>,
    setting: Setting,
}

impl Assignment {
    fn parse(text: &str) -> Result<Assignment> {
        let Some((left, value)) = text.split_once('=') else {
            return Err(bad_input!("--set {text}: write it as [LABEL:]NAME=VALUE"));
        };
        let (label, name) = match left.split_once(':') {
            Some((label, name)) => (Some(checked_label(label)?), name),
            None => (None, left),
        };
        let setting = Setting::new(&name.trim().to_lowercase(), value.trim().trim_matches('\''));
        Ok(Assignment { label, setting })
    }

    fn is_aimed_at(&self, variant: &ServerVariant) -> bool {
        let label = self.label.as_deref();
        label.is_some_and(|label| variant.is_called(label))
    }
}

pub fn with_settings(
    mut variants: Vec<ServerVariant>,
    texts: &[String],
) -> Result<Vec<ServerVariant>> {
    let assignments: Vec<Assignment> = texts
        .iter()
        .map(|text| Assignment::parse(text))
        .collect::<Result<_>>()?;
    equalise_parallelism(&mut variants);
    add_labelled_variants(&mut variants, &assignments)?;

    let unlabelled = assignments
        .iter()
        .filter(|assignment| assignment.label.is_none());
    let shared: Vec<Setting> = unlabelled
        .map(|assignment| assignment.setting.clone())
        .collect();
    let is_repeated = |setting: &Setting| {
        shared
            .iter()
            .filter(|other| other.name == setting.name)
            .count()
            > 1
    };
    let (alternatives, common): (Vec<Setting>, Vec<Setting>) =
        shared.iter().cloned().partition(is_repeated);
    for variant in &mut variants {
        variant.settings.extend_from_slice(&common);
        for assignment in &assignments {
            if assignment.is_aimed_at(variant) {
                variant.settings.push(assignment.setting.clone());
            }
        }
    }
    if alternatives.is_empty() {
        return Ok(variants);
    }
    one_for_each_value(&variants, &alternatives)
}

/// Before 11 no build is parallel, so a later server beside such a one gets no workers by default.
fn equalise_parallelism(variants: &mut [ServerVariant]) {
    let builds_in_parallel = |variant: &ServerVariant| match &variant.source {
        ServerSource::Folders(pool) => Some(pool[0].version >= PARALLEL_BUILDS_SINCE),
        ServerSource::Running(_) | ServerSource::Git(_) => None,
    };
    if !variants
        .iter()
        .any(|variant| builds_in_parallel(variant) == Some(false))
    {
        return;
    }
    for variant in variants {
        if builds_in_parallel(variant) == Some(true) {
            variant
                .settings
                .push(Setting::new("max_parallel_maintenance_workers", "0"));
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
        if variants.iter().any(|variant| variant.is_called(label)) {
            continue;
        }
        if servers > 1 {
            let names = variants.iter().map(|variant| variant.name.as_str());
            return Err(unknown_name("variant", label, names).at("--set"));
        }
        variants.push(ServerVariant {
            name: label.clone(),
            also_called: Vec::new(),
            ..variants[0].clone()
        });
    }
    let server_is_named = assignments
        .iter()
        .any(|assignment| assignment.is_aimed_at(&variants[0]));
    if variants.len() > servers + 1 && !server_is_named {
        variants.remove(0);
    }
    Ok(())
}

/// A setting given several times without a label makes a variant of each value.
fn one_for_each_value(
    variants: &[ServerVariant],
    alternatives: &[Setting],
) -> Result<Vec<ServerVariant>> {
    let mut crossed: Vec<ServerVariant> = Vec::new();
    for variant in variants {
        for setting in alternatives {
            let prefix = if variants.len() > 1 {
                &variant.name
            } else {
                &setting.name
            };
            let name = file_safe(&format!("{prefix}-{}", setting.value));
            if setting.name != alternatives[0].name
                || crossed.iter().any(|other| other.name == name)
            {
                return Err(bad_input!(
                    "--set: repeat only one setting, with different values; \
                     or give each variant a label"
                ));
            }
            let mut crossing = ServerVariant {
                name,
                ..variant.clone()
            };
            crossing.settings.push(setting.clone());
            crossed.push(crossing);
        }
    }
    Ok(crossed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postgres::connect::Address;

    /// Each variant's name, with its settings' values in brackets.
    fn described(servers: &[&str], assignments: &[&str]) -> String {
        let address = Address::parse("postgresql://db.invalid").unwrap();
        let server = |name: &&str| ServerVariant::new(name, ServerSource::Running(address.clone()));
        let texts: Vec<String> = assignments.iter().map(ToString::to_string).collect();
        let variants = with_settings(servers.iter().map(server).collect(), &texts).unwrap();
        let describe = |variant: &ServerVariant| {
            let values: String = variant
                .settings
                .iter()
                .map(|setting| &*setting.value)
                .collect();
            format!("{}({values})", variant.name)
        };
        variants.iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_label_aims_a_setting_at_one_server() {
        assert_eq!(described(&["a", "b"], &["x=1", "b:y=2"]), "a(1) b(12)");
    }

    #[test]
    fn new_labels_make_variants_of_one_server() {
        assert_eq!(
            described(&["a"], &["small:x=1", "big:x=2"]),
            "small(1) big(2)"
        );
        assert_eq!(described(&["a"], &["big:x=2"]), "a() big(2)");
    }

    #[test]
    fn a_repeated_setting_makes_a_variant_of_each_value() {
        assert_eq!(described(&["a"], &["x=1", "x=2"]), "x-1(1) x-2(2)");
    }
}
