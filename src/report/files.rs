//! The files of a run's folder and of a comparison's.

use std::collections::HashMap;

use serde::Serialize;

use super::difference::{Basis, Difference, Orientation};
use super::sections::Section;
use super::{brief, causes, csv, firefox, flamegraph, html, markdown, perf_table};
use crate::error::{Context, Result, bad_input};
use crate::profile::Profile;
use crate::profile::compare::aligned;
use crate::record::LoadedRun;
use crate::record::folder::{Output, RUN_FILE};

const RUN_FILES: [&str; 7] = [
    RUN_FILE,
    "report.html",
    "report.md",
    "report.mail.txt",
    "variants.csv",
    "functions.csv",
    "firefox-profile.json",
];
const VARIANT_EXTENSIONS: [&str; 11] = [
    "folded",
    "source.json",
    "code.json",
    "work.json",
    "timeline.json",
    "svg",
    "txt",
    "diff.svg",
    "diff-reverse.svg",
    "idx",
    "uncommitted.patch",
];
pub const COMPARISON_FILES: [&str; 4] =
    ["diff.svg", "diff-reverse.svg", "compare.md", "compare.html"];

fn variant_file_names(name: &str) -> [String; 11] {
    VARIANT_EXTENSIONS.map(|extension| format!("{name}.{extension}"))
}

/// Every file that a run of these variants can write.
pub fn run_file_names<'a>(variants: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names = Vec::from(RUN_FILES.map(String::from));
    names.extend(variants.flat_map(variant_file_names));
    names
}

/// Refuses labels whose files would overwrite each other or the run's own. Letter case does not
/// count, since a run folder may be copied to a file system that ignores it.
pub fn check_labels(names: &[&str]) -> Result<()> {
    let mut writers = HashMap::new();
    for name in names {
        for file in variant_file_names(name) {
            let key = file.to_lowercase();
            if RUN_FILES.contains(&key.as_str()) {
                return Err(bad_input!(
                    "the label {name:?} would overwrite the run's own {key}; choose another label"
                ));
            }
            if let Some(other) = writers.insert(key, name) {
                return Err(bad_input!(
                    "the labels {other:?} and {name:?} would both write {file}; change one of them"
                ));
            }
        }
    }
    Ok(())
}

/// Stages what was measured, which with `run.json` is all that is needed to open a run.
pub fn write_samples(opened: &LoadedRun, output: &Output) -> Result<()> {
    for profile in &opened.profiles {
        if let Some(summary) = &opened.run.variant(&profile.title)?.profile {
            output.write(&summary.file, profile.stacks_or_leaves().to_folded())?;
            if let Some(file) = &summary.source_file {
                write_json(file, &opened.sources_of(&profile.title), output)?;
            }
            if let (Some(file), Some(Ok(code))) =
                (&summary.code_file, opened.code.get(&profile.title))
            {
                write_json(file, code, output)?;
            }
        }
    }
    for variant in &opened.run.variants {
        if let Some(summary) = &variant.timeline {
            write_json(&summary.file, &opened.timeline(&variant.name), output)?;
        }
        if let (Some(summary), Some(Ok(counts))) = (&variant.work, opened.counts.get(&variant.name))
        {
            write_json(&summary.file, &counts.work, output)?;
        }
    }
    Ok(())
}

fn write_json(name: &str, content: &impl Serialize, output: &Output) -> Result<()> {
    let json = serde_json::to_vec(content).or_fail(format_args!("cannot write {name}"))?;
    output.write(name, json)
}

/// Stages the tables, graphs and pages of a run.
pub fn write_reports(
    opened: &LoadedRun,
    cell: Option<&html::SweepCell>,
    output: &Output,
) -> Result<()> {
    let LoadedRun { run, profiles, .. } = opened;
    for profile in profiles {
        write_profile(opened, profile, output)?;
    }
    if !profiles.is_empty() {
        output.write("functions.csv", csv::functions(profiles)?)?;
        output.write("firefox-profile.json", firefox::render_run(opened)?)?;
    }
    output.write("variants.csv", csv::variants(run)?)?;
    output.write("report.md", brief::markdown(opened))?;
    output.write("report.mail.txt", brief::mail(opened))?;
    output.write("report.html", html::run_page(opened, cell))
}

fn write_profile(opened: &LoadedRun, profile: &Profile, output: &Output) -> Result<()> {
    let name = &profile.title;
    output.write(&format!("{name}.txt"), perf_table::render(profile))?;
    output.write(&format!("{name}.svg"), flamegraph::single(profile)?)?;
    if let Some(baseline) = flamegraph::compared_with(opened, name) {
        let explanation = causes::between(&opened.run, baseline, profile);
        let after = aligned(baseline, profile);
        let basis = Basis::best_for([baseline, &after]);
        let difference = Difference::new([baseline, &after], explanation.as_ref(), basis);
        write_difference(&difference, &format!("{name}."), output)?;
    }
    Ok(())
}

pub fn write_comparison(
    difference: &Difference,
    sections: &[Section],
    output: &Output,
) -> Result<()> {
    if difference.has_stacks() {
        write_difference(difference, "", output)?;
    }
    output.write("compare.md", markdown::render(sections))?;
    output.write("compare.html", html::comparison_page(sections, difference))
}

fn write_difference(difference: &Difference, prefix: &str, output: &Output) -> Result<()> {
    for orientation in [Orientation::CallersFirst, Orientation::Inverted] {
        let svg = flamegraph::difference(difference, orientation)?;
        output.write(&orientation.file(prefix), svg)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_whose_files_collide_are_refused() {
        for labels in [
            &["report.mail"][..],
            &["Report.Mail"],
            &["a", "a.diff"],
            &["a.diff-reverse", "A"],
            &["new", "NEW"],
        ] {
            let refusal = check_labels(labels).unwrap_err();
            assert_eq!(refusal.exit_code(), 2, "{labels:?}");
        }
    }

    #[test]
    fn labels_that_only_resemble_the_runs_files_are_accepted() {
        check_labels(&["report", "run", "a", "b.diff", "v1.2"]).unwrap();
    }
}
