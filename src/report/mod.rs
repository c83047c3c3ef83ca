//! Everything that people read, made from a record and its profiles alone.
//!
//! `summary`, `functions`, `scaling` and `inspection` decide what is said, as blocks. The other
//! files each write one format.

pub mod answer;
pub mod blocks;
pub mod csv;
pub mod firefox;
pub mod flamegraph;
pub mod functions;
pub mod html;
pub mod inspection;
pub mod markdown;
pub mod perf_table;
pub mod plain;
pub mod scaling;
pub mod scaling_plot;
pub mod summary;

use crate::error::Result;
use crate::profile::Profile;
use crate::record::Opened;
use crate::record::folder::{Output, RUN_FILE};
use blocks::Block;

const RUN_FILES: [&str; 7] = [
    RUN_FILE,
    "report.html",
    "report.md",
    "report.mail.txt",
    "variants.csv",
    "functions.csv",
    "firefox-profile.json",
];
const VARIANT_EXTENSIONS: [&str; 6] = [
    "folded",
    "svg",
    "txt",
    "diff.svg",
    "diff-reverse.svg",
    "idx",
];
pub const COMPARISON_FILES: [&str; 4] =
    ["diff.svg", "diff-reverse.svg", "compare.md", "compare.html"];

/// Every file that a run of these variants can write.
pub fn run_file_names<'a>(variants: impl Iterator<Item = &'a str>) -> Vec<String> {
    let own =
        variants.flat_map(|name| VARIANT_EXTENSIONS.map(|extension| format!("{name}.{extension}")));
    RUN_FILES.map(String::from).into_iter().chain(own).collect()
}

/// Stages all of a run's files but `run.json`.
pub fn write_run(opened: &Opened, output: &Output) -> Result<()> {
    let Opened { run, profiles } = opened;
    for profile in profiles {
        let name = &profile.title;
        output.write(&format!("{name}.txt"), perf_table::render(profile))?;
        output.write(&format!("{name}.svg"), flamegraph::single(profile)?)?;
        if let Some(baseline) = opened
            .baseline_profile()
            .filter(|baseline| baseline.title != *name)
        {
            write_differences(baseline, profile, &format!("{name}."), output)?;
        }
    }
    if !profiles.is_empty() {
        output.write("functions.csv", csv::functions(profiles)?)?;
        output.write("firefox-profile.json", firefox::render(profiles)?)?;
    }
    let blocks = summary::full(opened);
    output.write("variants.csv", csv::variants(run)?)?;
    output.write("report.md", markdown::render(&blocks))?;
    output.write("report.mail.txt", plain::mail(&blocks))?;
    output.write("report.html", html::run_page(opened))
}

pub fn write_comparison(
    before: &Profile,
    after: &Profile,
    blocks: &[Block],
    output: &Output,
) -> Result<()> {
    if before.stacks.is_some() && after.stacks.is_some() {
        write_differences(before, after, "", output)?;
    }
    output.write("compare.md", markdown::render(blocks))?;
    output.write(
        "compare.html",
        html::profiles_page(blocks, &[before.clone(), after.clone()]),
    )
}

/// Both directions, since a graph cannot show frames that its own side lacks.
fn write_differences(
    before: &Profile,
    after: &Profile,
    prefix: &str,
    output: &Output,
) -> Result<()> {
    output.write(
        &format!("{prefix}diff.svg"),
        flamegraph::difference(before, after, flamegraph::Widths::After)?,
    )?;
    output.write(
        &format!("{prefix}diff-reverse.svg"),
        flamegraph::difference(before, after, flamegraph::Widths::Before)?,
    )
}
