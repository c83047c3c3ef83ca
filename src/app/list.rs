//! `spgbench list`: the built-in workloads and the toggles.

use serde::Serialize;

use super::reply::Reply;
use crate::config::toggles::{Applies, applies};
use crate::engine::toggle::{Description, TOGGLES, ToggleKind};
use crate::error::Result;
use crate::report::plain;
use crate::report::sections::{Section, Table};
use crate::units;
use crate::workload::{Recipe, builtin};

#[derive(Serialize)]
struct Listing {
    workloads: Vec<ListedWorkload>,
    toggles: Vec<ListedToggle>,
}

#[derive(Serialize)]
struct ListedWorkload {
    name: String,
    rows: usize,
    description: String,
    toggles: Vec<&'static str>,
    toggles_when_named: Vec<&'static str>,
}

#[derive(Serialize)]
struct ListedToggle {
    name: &'static str,
    kind: &'static str,
    description: &'static str,
}

pub fn run(prints_json: bool) -> Result<Reply> {
    let listing = Listing {
        workloads: builtin::all()?.into_iter().map(listed_workload).collect(),
        toggles: TOGGLES.iter().map(listed_toggle).collect(),
    };
    if prints_json {
        return Reply::json(&listing);
    }
    Ok(Reply::success(plain::terminal(
        &tables(&listing).map(Section::Table),
    )))
}

fn listed_workload(recipe: Recipe) -> ListedWorkload {
    let toggles = |how: Applies| {
        let applying = TOGGLES
            .iter()
            .filter(|entry| applies(entry.toggle, &recipe.experiment) == how);
        applying.map(|entry| entry.name).collect()
    };
    ListedWorkload {
        toggles: toggles(Applies::ByDefault),
        toggles_when_named: toggles(Applies::WhenNamed),
        name: recipe.name,
        rows: recipe.rows,
        description: recipe.description,
    }
}

fn listed_toggle(entry: &Description) -> ListedToggle {
    let kind = match entry.kind {
        ToggleKind::Optimization => "optimization",
        ToggleKind::Probe => "probe",
        ToggleKind::Algorithm => "algorithm",
    };
    ListedToggle {
        name: entry.name,
        kind,
        description: entry.effect,
    }
}

fn tables(listing: &Listing) -> [Table; 3] {
    let workloads = listing.workloads.iter().map(|workload| {
        let rows = units::count(workload.rows as u64);
        vec![workload.name.clone(), rows, workload.description.clone()]
    });
    let toggles = listing.toggles.iter().map(|toggle| {
        vec![
            toggle.name.into(),
            toggle.kind.into(),
            toggle.description.into(),
        ]
    });
    let applying = listing.workloads.iter().map(|workload| {
        vec![
            workload.name.clone(),
            workload.toggles.join(" "),
            workload.toggles_when_named.join(" "),
        ]
    });
    [
        Table::new("Workloads", ["name", "rows", "what it is"], workloads),
        Table::new("Toggles", ["name", "kind", "what it does"], toggles),
        Table::new(
            "Which toggles apply",
            ["workload", "in --opt=all", "when named"],
            applying,
        ),
    ]
}
