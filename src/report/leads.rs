//! "Where to look": a variant's leads.

use std::collections::BTreeSet;

use super::sections::{Fact, FunctionView, Section, Table};
use super::side_by_side::short_place;
use crate::profile::leads::Lead;
use crate::record::Variant;
use crate::units::amount;

const CALL_SITE: &str = "call site";

fn row(lead: &Lead) -> Vec<String> {
    vec![
        format!("{} -> {}", lead.caller, lead.callee),
        amount(lead.calls_per_row),
        format!("{:.1}%", lead.share_percent),
        lead.kind.name().into(),
        short_place(lead.file.as_deref(), lead.line),
    ]
}

/// For a brief report. `None` for a variant without leads.
pub fn untitled_table(variant: &Variant, most: usize) -> Option<Table> {
    let leads = variant.leads.as_ref().filter(|leads| !leads.is_empty())?;
    let header = ["Where to look", "calls per row", "share", "kind", "line"];
    Some(Table::untitled(header, leads.iter().take(most).map(row)))
}

/// Empty for a variant whose calls were not counted.
pub fn describe(variant: &Variant) -> Vec<Section> {
    let (Some(leads), Some(work)) = (&variant.leads, &variant.work) else {
        return Vec::new();
    };
    let name = &variant.name;
    if leads.is_empty() {
        let text = format!("Where to look: no call of {name} fits a known kind of small change.");
        return vec![Section::Text(text)];
    }
    let view = |lead: &Lead| FunctionView {
        profiles: [name.clone(), name.clone()],
        function: lead.caller.clone(),
        line: lead.line,
    };
    let share = if work.instructions.is_some() {
        "instructions"
    } else {
        "time"
    };
    let header = [CALL_SITE, "calls per row", share, "kind", "line"];
    let table = Table::new(
        format!("Where to look in {name}"),
        header,
        leads.iter().map(row),
    );
    let mut seen = BTreeSet::new();
    let first_of_kind = leads.iter().filter(|lead| seen.insert(lead.kind));
    vec![
        Section::Table(table.with_links(CALL_SITE, leads.iter().map(view).collect())),
        Section::Facts {
            title: "The usual fixes, each of which saves a part of that share".into(),
            facts: first_of_kind
                .map(|it| Fact::new(it.kind.name(), &it.advice))
                .collect(),
        },
    ]
}
