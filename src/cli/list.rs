use serde_json::json;

use super::{print, print_json};
use crate::engine::toggle::{Description, TOGGLES, ToggleKind};
use crate::error::Result;
use crate::measure::engine::variants::{Applies, applies};
use crate::report::blocks::{Block, Table};
use crate::report::plain;
use crate::units;
use crate::workload::{Recipe, builtin};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let recipes = builtin::all()?;
    let kind = |entry: &Description| match entry.kind {
        ToggleKind::Optimization => "optimization",
        ToggleKind::Probe => "probe",
        ToggleKind::Algorithm => "algorithm",
    };
    let toggles = |recipe: &Recipe, how: Applies| {
        TOGGLES
            .iter()
            .filter(|entry| applies(entry.toggle, &recipe.experiment) == how)
            .map(|entry| entry.name)
            .collect::<Vec<_>>()
    };
    if args.json {
        let workload = |recipe: &Recipe| json!({ "name": recipe.name, "rows": recipe.rows, "description": recipe.description, "toggles": toggles(recipe, Applies::ByDefault), "toggles_when_named": toggles(recipe, Applies::WhenNamed) });
        let toggle = |entry: &Description| json!({ "name": entry.name, "kind": kind(entry), "description": entry.effect });
        return print_json(
            &json!({ "workloads": recipes.iter().map(workload).collect::<Vec<_>>(), "toggles": TOGGLES.iter().map(toggle).collect::<Vec<_>>() }),
        );
    }
    let workloads = recipes.iter().map(|recipe| {
        vec![
            recipe.name.clone(),
            units::count(recipe.rows as u64),
            recipe.description.clone(),
        ]
    });
    let effects = TOGGLES
        .iter()
        .map(|entry| vec![entry.name.into(), kind(entry).into(), entry.effect.into()]);
    let applying = recipes.iter().map(|recipe| {
        vec![
            recipe.name.clone(),
            toggles(recipe, Applies::ByDefault).join(" "),
            toggles(recipe, Applies::WhenNamed).join(" "),
        ]
    });
    let tables = [
        Table::new("Workloads", ["name", "rows", "what it is"], workloads),
        Table::new("Toggles", ["name", "kind", "what it does"], effects),
        Table::new(
            "Which toggles apply",
            ["workload", "in --opt=all", "when named"],
            applying,
        ),
    ];
    print(plain::terminal(&tables.map(Block::Table)))
}
