//! What a variant is, for a reader who did not type the command.

use crate::record::{Role, Run, ServerInfo, Source, Variant};
use crate::text::joined_lines;
use crate::units::short_commit;

pub fn description(run: &Run, variant: &Variant) -> String {
    let baseline = run.baseline();
    if variant.role == Role::Control {
        return format!("{} again, to show the noise", baseline.name);
    }
    let mut parts = Vec::new();
    match &variant.server {
        Some(server) => {
            parts.push(format!("PostgreSQL {}", server.version));
            parts.extend(own_settings(run, server));
        }
        None => parts.extend(engine(run, variant)),
    }
    parts.extend(variant.source.iter().flat_map(code));
    let statement = variant.statement.as_deref();
    parts.extend(statement.map(|sql| joined_lines(sql).to_string()));
    if variant.role == Role::Probe {
        parts.push("a probe, which explains a cost and is no proposal".into());
    }
    if variant.name == baseline.name && run.variants.len() > 1 {
        parts.push("the others are compared with it".into());
    }
    parts.join("; ")
}

/// A toggle that is a variant of its own is explained there. Early runs recorded only its name.
fn engine(run: &Run, variant: &Variant) -> Option<String> {
    let explained = |(at, name): (usize, &String)| {
        let has_own_row = run.variants.iter().any(|other| other.name == *name);
        match variant.toggle_effects.get(at) {
            Some(effect) if variant.name == *name => format!("{name}: {effect}"),
            Some(effect) if !has_own_row => format!("{name} ({effect})"),
            _ => name.clone(),
        }
    };
    let toggles: Vec<String> = variant.toggles.iter().enumerate().map(explained).collect();
    if !toggles.is_empty() {
        return Some(format!("the engine with {}", toggles.join(" + ")));
    }
    // A server that never started has left no facts either.
    let is_engine = !variant.counters.is_empty();
    is_engine.then(|| "spgbench's own engine, with no toggle".into())
}

/// The settings on which the run's servers differ.
fn own_settings(run: &Run, server: &ServerInfo) -> Vec<String> {
    let servers = || run.variants.iter().flat_map(|variant| &variant.server);
    let mut settings = Vec::new();
    for (name, value) in &server.settings {
        let differs = |other: &ServerInfo| other.settings.get(name).is_some_and(|v| v != value);
        if servers().any(differs) {
            settings.push(format!("{name} = {value}"));
        }
    }
    settings
}

fn code(source: &Source) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(commit) = &source.commit {
        let short = short_commit(commit);
        parts.push(match &source.subject {
            Some(subject) => format!("commit {short} ({subject})"),
            None => format!("commit {short}"),
        });
    }
    let patches = source.patches.iter();
    parts.extend(patches.map(|patch| format!("with {}", patch.file)));
    parts
}
