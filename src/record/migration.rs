//! Brings the JSON of an earlier release to today's format, as it is read. It adds keys and sets `format`, and no
//! other code knows of earlier formats.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::comparison::Comparison;
use super::document::{FORMAT, Kind};
use super::run::Variant;

type Object = Map<String, Value>;

/// In format 1, only a run had the key `format`.
pub fn from_format_1(kind: Kind, text: &str) -> serde_json::Result<String> {
    let mut document: Object = serde_json::from_str(text)?;
    document.insert("format".into(), json!(FORMAT));
    document.insert("migrated_from".into(), json!(1));
    document.insert("kind".into(), json!(kind));
    let files = files_of(kind, &document);
    document.entry("files").or_insert(files);
    for key in ["warnings", "notes"] {
        document.entry(key).or_insert(json!([]));
    }
    match kind {
        Kind::Run => migrate_run(&mut document)?,
        Kind::Sweep => {
            document.entry("inputs").or_insert(json!({}));
            objects_in(&mut document, "cells").for_each(migrate_cell);
        }
        _ => {}
    }
    serde_json::to_string_pretty(&document)
}

/// Only a run listed its files.
fn files_of(kind: Kind, document: &Object) -> Value {
    let extensions: &[&str] = match kind {
        Kind::Run | Kind::Check => &[],
        Kind::Sweep => &["html", "mail.txt", "md"],
        Kind::Hunt | Kind::Bisect => &["md"],
        Kind::Forecast | Kind::Scale => &["md", "svg"],
    };
    let reports = extensions
        .iter()
        .map(|extension| json!(format!("{}.{extension}", kind.name())));
    let losses = document
        .get("losses")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    reports
        .chain(losses.map(|loss| loss["workload"].clone()))
        .collect()
}

fn objects_in<'a>(
    parent: &'a mut Object,
    key: &str,
) -> impl Iterator<Item = &'a mut Object> + use<'a> {
    let list = parent.get_mut(key).and_then(Value::as_array_mut);
    list.into_iter().flatten().filter_map(Value::as_object_mut)
}

/// A comparison's quantity followed from its list.
fn name_quantities(parent: &mut Object) {
    for (list, quantity) in [
        ("comparisons", "build-time"),
        ("steps", "build-time"),
        ("query_comparisons", "query-time"),
        ("write_comparisons", "write-time"),
    ] {
        for comparison in objects_in(parent, list) {
            let is_counted = comparison.get("metric") == Some(&json!("instructions"));
            let quantity = if is_counted { "instructions" } else { quantity };
            comparison.insert("quantity".into(), json!(quantity));
        }
    }
}

fn migrate_run(run: &mut Object) -> serde_json::Result<()> {
    name_quantities(run);
    // The first release had two diagnoses, and named neither.
    for diagnosis in objects_in(run, "diagnoses") {
        let finding = diagnosis.get("finding").and_then(Value::as_str);
        let is_about_workers = finding.is_some_and(|text| text.contains("parallel worker"));
        let kind = if is_about_workers {
            "workers"
        } else {
            "row-order"
        };
        diagnosis.entry("kind").or_insert(json!(kind));
    }
    // Sizes and recall were compared whenever a run was shown.
    if let Some(variants) = run.get("variants") {
        let comparisons = Comparison::all_of_rebuilds(&Vec::<Variant>::deserialize(variants)?, 1);
        run.insert("other_comparisons".into(), json!(comparisons));
    }
    Ok(())
}

/// Of sizes and recall, a cell kept only the losses, and without an interval.
fn migrate_cell(cell: &mut Object) {
    name_quantities(cell);
    let any = objects_in(cell, "comparisons").next();
    let against = any.and_then(|comparison| comparison.get("against").cloned());
    let comparison = |loss: &mut Object| {
        json!({
            "quantity": loss.get("metric"), "variant": loss.get("variant"), "ratio": loss.get("ratio"),
            "against": against.clone().unwrap_or(json!("the baseline")), "verdict": "worse",
        })
    };
    let losses = objects_in(cell, "worse_indexes").map(comparison).collect();
    cell.insert("other_comparisons".into(), losses);
}
