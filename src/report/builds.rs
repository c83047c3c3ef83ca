//! The indexes of a script or a watched job that builds several.

use super::sections::{Section, Table, cell};
use super::{answer, watch};
use crate::record::{Run, ScriptBuild, Variant};
use crate::units;

pub fn are_several_measured(run: &Run) -> bool {
    let builds = run.baseline().builds.iter();
    builds.filter(|it| it.is_measured).count() > 1
}

/// A sentence, and a table of at `most` so many of the costliest. Nothing for a single build.
pub fn describe(run: &Run, most: usize) -> Vec<Section> {
    if run.watched.is_some() {
        return Vec::from_iter(watch::builds(run, most));
    }
    let builds = &run.baseline().builds;
    if builds.len() < 2 {
        return Vec::new();
    }
    let mut order = Vec::from_iter(0..builds.len());
    order.sort_by(|a, b| builds[*b].seconds.total_cmp(&builds[*a].seconds));
    let mut text = sentence(builds, order[0]);
    if (1..builds.len()).contains(&most) {
        text += " Here are the costliest; --full shows all.";
    }
    let mut sections = vec![Section::Text(text)];
    order.truncate(most);
    order.sort_unstable();
    if !order.is_empty() {
        sections.push(Section::Table(table(run, &order)));
    }
    sections
}

fn labels(builds: &[ScriptBuild]) -> Vec<String> {
    units::numbered(builds.iter().map(|it| it.index.as_str()))
}

fn sentence(builds: &[ScriptBuild], costliest: usize) -> String {
    let labels = labels(builds);
    let total: f64 = builds.iter().map(|it| it.seconds).sum();
    let measured = Vec::from_iter((0..builds.len()).filter(|at| builds[*at].is_measured));
    let what_is_measured = match measured[..] {
        [only] if only == costliest => "It alone is measured.".into(),
        [only] => format!("Only {} is measured; --measure chooses.", labels[only]),
        _ => format!(
            "The sum of {} is measured; --measure NAME diagnoses one.",
            measured.len()
        ),
    };
    format!(
        "The script builds {} indexes in {}, and {} takes {} of that. {what_is_measured}",
        builds.len(),
        units::seconds(total),
        labels[costliest],
        units::share(builds[costliest].seconds / total),
    )
}

/// Where the builds are compared, each further variant has a row of its own for each.
fn table(run: &Run, shown: &[usize]) -> Table {
    let baseline = run.baseline();
    let labels = labels(&baseline.builds);
    let row = |variant: &Variant, at: usize| {
        let build = variant.builds.get(at)?;
        let comparison = build.comparison.as_ref();
        let is_baseline = variant.name == baseline.name;
        let is_compared = run.variants[1..]
            .iter()
            .any(|it| it.builds.get(at).is_some_and(|it| it.comparison.is_some()));
        (comparison.is_some() || (is_baseline && !is_compared)).then(|| {
            vec![
                labels[at].clone(),
                cell(comparison.filter(|_| run.variants.len() > 2), |it| {
                    it.variant.clone()
                }),
                units::count(build.rows),
                units::seconds(baseline.builds[at].seconds),
                cell(comparison, |it| units::change(it.ratio)),
                cell(comparison.and_then(|it| it.interval), answer::interval),
                cell(comparison, |it| it.verdict.name().into()),
            ]
        })
    };
    let rows_of = |at: &usize| Vec::from_iter(run.variants.iter().filter_map(|it| row(it, *at)));
    let time = match run.variants.len() {
        1 => "time",
        _ => &baseline.name,
    };
    let header = [
        "Builds",
        "variant",
        "rows",
        time,
        "change",
        "95% interval",
        "verdict",
    ];
    Table::untitled(header, shown.iter().flat_map(rows_of))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_of_one_name_are_told_apart() {
        let build = |(index, seconds): (&str, f64)| ScriptBuild {
            index: index.into(),
            rows: 10,
            seconds,
            is_measured: seconds == 1.0,
            comparison: None,
        };
        let text = sentence(&[("x", 5.0), ("y", 2.0), ("x", 1.0)].map(build), 0);
        assert!(
            text.contains("x#1 takes 62.5% of that. Only x#2 is measured"),
            "{text}"
        );
    }
}
