//! One page that works offline. Text goes in escaped; profiles go in as JSON, which the script puts
//! on the page only as text nodes.

mod charts;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::blocks::{Block, Table};
use super::{answer, summary};
use crate::profile::Profile;
use crate::record::Opened;
use crate::text::printable;

fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

pub fn run_page(opened: &Opened) -> String {
    let run = &opened.run;
    let subject = answer::subject(run).and_then(|subject| {
        opened
            .profiles
            .iter()
            .position(|profile| profile.title == subject.name)
    });
    let body = [
        blocks(&summary::opening(run)),
        charts::ratios(run),
        blocks(&summary::advice(run)),
        charts::phases(run),
        blocks(&summary::evidence(opened, 10)),
        explorer(&opened.profiles, subject.unwrap_or(0)),
        blocks(&summary::details(run)),
    ];
    page(&run.workload.name, &body.concat())
}

pub fn profiles_page(lead: &[Block], profiles: &[Profile]) -> String {
    page(
        &profiles[0].title,
        &(blocks(lead) + &explorer(profiles, profiles.len() - 1)),
    )
}

fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <title>spgbench: {}</title>\n<style>\n{}</style></head>\n<body><main>\n{body}</main></body></html>\n",
        escape(title),
        include_str!("page.css"),
    )
}

fn blocks(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Lead(text) => format!("<h1>{}</h1>\n", escape(text)),
        Block::Text(text) => format!("<p>{}</p>\n", escape(text)),
        Block::Warning(text) => format!(
            "<p class=\"warning\"><b>Warning:</b> {}</p>\n",
            escape(text)
        ),
        Block::Note(text) => format!("<p class=\"note\">Note: {}</p>\n", escape(text)),
        Block::Sql(sql) => format!(
            "<pre>{}</pre>\n",
            sql.lines().map(escape).collect::<Vec<_>>().join("\n")
        ),
        Block::Table(table) => {
            format!(
                "<h2>{}</h2>\n<div class=\"scroll\"><table>{}</table></div>\n",
                escape(&table.title),
                grid(table)
            )
        }
    };
    blocks.iter().map(block).collect()
}

fn grid(table: &Table) -> String {
    let classes: Vec<&str> = (0..table.header.len())
        .map(|column| {
            if table.is_numeric(column) {
                " class=\"number\""
            } else {
                ""
            }
        })
        .collect();
    let row = |tag: &str, cells: &[String]| {
        let cells: String = cells
            .iter()
            .zip(&classes)
            .map(|(cell, class)| format!("<{tag}{class}>{}</{tag}>", escape(cell)))
            .collect();
        format!("<tr>{cells}</tr>\n")
    };
    [row("th", &table.header)]
        .into_iter()
        .chain(table.rows.iter().map(|cells| row("td", cells)))
        .collect()
}

/// The flamegraphs and the function table. `second` is the profile first shown beside the first.
fn explorer(profiles: &[Profile], second: usize) -> String {
    if profiles.is_empty() {
        return String::new();
    }
    let (mut names, mut numbers): (Vec<String>, HashMap<String, usize>) = Default::default();
    let mut number = |name: &str| {
        *numbers.entry(name.to_string()).or_insert_with(|| {
            names.push(name.to_string());
            names.len() - 1
        })
    };
    let describe = |profile: &Profile| {
        let stacks = profile.stacks_or_leaves();
        // A table's percentages stand as they are, whatever they sum to.
        let scale = if profile.stacks.is_some() {
            100.0 / stacks.total()
        } else {
            1.0
        };
        let stack = |(frames, weight): &(Vec<&str>, f64)| {
            json!([
                frames.iter().copied().map(&mut number).collect::<Vec<_>>(),
                weight * scale
            ])
        };
        let stacks: Vec<Value> = stacks.sorted().iter().map(stack).collect();
        let functions: Vec<Value> = profile
            .functions
            .iter()
            .map(|f| json!([number(&f.symbol), f.self_percent, f.total_percent]))
            .collect();
        json!({ "title": profile.title, "seconds": profile.seconds, "stacks": stacks, "functions": functions })
    };
    let profiles: Vec<Value> = profiles.iter().map(describe).collect();
    // With no `<` in it, the data cannot close its element.
    let data = json!({ "names": names, "profiles": profiles, "second": second })
        .to_string()
        .replace('<', "\\u003c");
    format!(
        "{}<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{}</script>\n",
        include_str!("explorer.html"),
        include_str!("explorer.js")
    )
}
