//! What a reader needs to repeat a run.

use std::collections::BTreeSet;

use super::tables::{by_figure, figure_row};
use crate::record::{HashedFile, Machine, Metadata, Run, Variant};
use crate::report::sections::{Fact, Section, Table};
use crate::units;

/// The facts in which the servers differ.
pub fn servers(run: &Run) -> Table {
    let mut rows = server_facts(run);
    rows.retain(|row| shared_value(row).is_none());
    by_figure("Where the servers differ", "fact", run, rows)
}

pub fn shared_settings(run: &Run) -> Option<Section> {
    let shared = |row: &Vec<String>| Some(format!("{} = {}", row[0], shared_value(row)?));
    let all: Vec<String> = server_facts(run).iter().filter_map(shared).collect();
    let whose = if run.variants.len() > 1 {
        "Every"
    } else {
        "The"
    };
    (!all.is_empty()).then(|| Section::Text(format!("{whose} server has {}.", all.join(", "))))
}

/// For a row of `server_facts`.
fn shared_value(row: &[String]) -> Option<&String> {
    let first = row.get(1).filter(|value| !value.is_empty())?;
    row[1..].iter().all(|it| it == first).then_some(first)
}

/// A row for each fact: its name, and its value for each variant.
fn server_facts(run: &Run) -> Vec<Vec<String>> {
    let version = |variant: &Variant| Some(variant.server.as_ref()?.version.clone());
    let assertions = |variant: &Variant| {
        let are_on = variant.server.as_ref()?.assertions;
        Some(if are_on { "on" } else { "off" }.to_string())
    };
    let mut rows = vec![
        figure_row("version", run, version),
        figure_row("assertions", run, assertions),
    ];
    let servers = run.variants.iter().flat_map(|variant| &variant.server);
    let settings: BTreeSet<&String> = servers.flat_map(|server| server.settings.keys()).collect();
    for name in settings {
        rows.push(figure_row(name, run, |variant| {
            variant.server.as_ref()?.settings.get(name).cloned()
        }));
    }
    rows
}

/// Where each variant's code came from. A way of compiling that all share is said once.
pub fn code(run: &Run) -> Vec<Section> {
    let shared = compilation(run.baseline());
    let is_shared = run.variants.len() > 1 && run.variants.iter().all(|v| compilation(v) == shared);
    let mut sections = Vec::new();
    let mut add = |title: String, facts: Vec<Fact>| {
        if !facts.is_empty() {
            sections.push(Section::Facts { title, facts });
        }
    };
    for variant in &run.variants {
        let mut facts = identity(variant);
        if !is_shared {
            facts.extend(compilation(variant));
        }
        add(format!("The code of {}", variant.name), facts);
    }
    if is_shared {
        add("How every variant was compiled".into(), shared);
    }
    sections
}

fn identity(variant: &Variant) -> Vec<Fact> {
    let hash = |kind: &str, file: &HashedFile| {
        Fact::new(&format!("SHA-256 of {kind} {}", file.file), &file.sha256)
    };
    let mut facts = Vec::new();
    if let Some(source) = &variant.source {
        facts.extend(known("commit", source.commit.as_deref()));
        facts.extend(known("subject", source.subject.as_deref()));
        facts.extend(source.patches.iter().map(|patch| hash("patch", patch)));
        if let Some(seed) = source.first_seed.filter(|_| source.layouts > 1) {
            facts.push(Fact::new("first layout's seed", &seed.to_string()));
        }
    }
    if let Some(server) = &variant.server {
        facts.extend(server.binaries.iter().map(|file| hash("binary", file)));
    }
    facts
}

fn compilation(variant: &Variant) -> Vec<Fact> {
    let mut facts = Vec::new();
    if let Some(source) = &variant.source {
        facts.extend(known("compiler", source.compiler.as_deref()));
        facts.extend(known("flags", source.flags.as_deref()));
        facts.extend(known("linker", source.linker.as_deref()));
        if let Some(recipe) = &source.recipe {
            facts.push(Fact::commands("recipe", recipe));
        }
    }
    if let Some(server) = &variant.server {
        facts.extend(known("server's compiler", Some(&server.compiler)));
        facts.extend(known("server's flags", server.flags.as_deref()));
    }
    facts
}

fn known(name: &str, value: Option<&str>) -> Option<Fact> {
    Some(Fact::new(name, value.filter(|value| !value.is_empty())?))
}

/// Early runs did not record it, and a run may end before it is known.
pub fn statement(run: &Run) -> Option<Section> {
    let baseline = &run.baseline().statement;
    if run
        .variants
        .iter()
        .any(|variant| variant.statement != *baseline)
    {
        let own = |variant: &Variant| {
            Some(format!(
                "-- {}\n{};",
                variant.name,
                variant.statement.as_ref()?
            ))
        };
        let all: Vec<String> = run.variants.iter().filter_map(own).collect();
        return Some(Section::Sql(all.join("\n")));
    }
    match run.workload.statement.trim_end().trim_end_matches(';') {
        "" => None,
        statement => Some(Section::Sql(format!("{statement};"))),
    }
}

pub fn search(run: &Run) -> Vec<Section> {
    let Some(search) = &run.workload.search else {
        return Vec::new();
    };
    let caption = "The queries search for values from the table:";
    vec![
        Section::Text(caption.into()),
        Section::Sql(format!("{search};")),
    ]
}

pub fn workload(run: &Run) -> Vec<Section> {
    let mut sections = Vec::new();
    if let Some(setup) = run.workload.sql.as_ref().filter(|sql| !sql.is_empty()) {
        let caption = "The workload's SQL, without the rows of any COPY:";
        sections.extend([Section::Text(caption.into()), Section::Sql(setup.clone())]);
    }
    if let Some(statement) = statement(run) {
        // Without a caption it would seem to belong to the indented lines before it.
        if !sections.is_empty() || !code(run).is_empty() {
            sections.push(Section::Text("The measured statement:".into()));
        }
        sections.push(statement);
    }
    sections
}

pub fn machine_and_command(run: &Run) -> Section {
    let Metadata {
        tool,
        machine,
        command,
        ..
    } = &run.metadata;
    let on = |it: &Machine| {
        format!(
            " on {} with {}, {}",
            it.processor,
            units::plural(it.cores, "core"),
            it.kernel
        )
    };
    Section::Text(format!(
        "Measured by {tool}{}: {command}",
        machine.as_ref().map(on).unwrap_or_default()
    ))
}
