//! A trial is one build. Where a variant of the run had the setting, all its rounds count for more.

use crate::record::choice::{Candidate, Measured};
use crate::record::{Diagnosis, DiagnosisKind, Quantity, Run};

/// Replaces advice against a setting by advice for it, if a variant was clearly faster with it.
pub fn defer_to_variants(diagnosis: &mut Diagnosis, variant: &str, run: &Run) {
    if diagnosis.sql.is_some() || diagnosis.advice.is_empty() {
        return;
    }
    let candidates = Candidate::all_of(run, &[]);
    let Some(own) = candidates.iter().find(|it| it.variant == variant) else {
        return;
    };
    let gains = |other: &&Candidate| {
        only_raises(other, own, settings_of(diagnosis.kind))
            && other.beats(own, Quantity::BuildTime, Measured::Together)
    };
    let seconds = |it: &Candidate| it.figure(Quantity::BuildTime).map_or(0.0, |it| it.value);
    let faster = candidates.iter().filter(gains);
    let Some(fastest) = faster.min_by(|a, b| seconds(a).total_cmp(&seconds(b))) else {
        return;
    };
    diagnosis.advice = format!(
        "Over all rounds, which count for more than one trial, {} was clearly faster.",
        fastest.variant
    );
    let set = |(name, value)| format!("SET {name} = '{value}';");
    let statements: Vec<String> = changed(fastest, own).map(set).collect();
    diagnosis.sql = Some(statements.join("\n"));
}

/// The settings that the fix of such a diagnosis raises.
fn settings_of(kind: DiagnosisKind) -> &'static [&'static str] {
    match kind {
        DiagnosisKind::Spill | DiagnosisKind::MemoryCliff => &["maintenance_work_mem"],
        DiagnosisKind::Workers => &["maintenance_work_mem", "max_parallel_workers"],
        _ => &[],
    }
}

fn changed<'a>(
    other: &'a Candidate,
    own: &'a Candidate,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    let settings = other.settings.iter();
    settings.filter(|(name, value)| own.settings.get(*name) != Some(value))
}

fn only_raises(other: &Candidate, own: &Candidate, names: &[&str]) -> bool {
    let is_raised = |(name, value): (&String, &String)| {
        let before = own.settings.get(name).and_then(|it| amount(it));
        names.contains(&name.as_str()) && before.is_some() && amount(value) > before
    };
    other.statement == own.statement
        && !other.is_built_like(own)
        && changed(other, own).all(is_raised)
}

/// A number as the server shows it, with or without a unit of memory.
fn amount(setting: &str) -> Option<u64> {
    let digits = setting.trim_end_matches(char::is_alphabetic);
    let units = ["", "kB", "MB", "GB", "TB"];
    let scale = units
        .iter()
        .position(|it| *it == &setting[digits.len()..])?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * scale))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Record;

    /// The SQL for a variant with 64MB, beside one with that memory and that time.
    fn advised(memory: &str, ratio: f64) -> Option<String> {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2/run");
        let mut run = Run::read(folder.as_ref()).unwrap();
        for (variant, memory) in run.variants.iter_mut().zip(["64MB", memory]) {
            variant.statement = None;
            let settings = &mut variant.server.as_mut().unwrap().settings;
            settings.insert("maintenance_work_mem".into(), memory.into());
        }
        for comparison in run.comparisons.all_mut(Quantity::BuildTime) {
            comparison.interval = Some((ratio - 0.02..=ratio + 0.02).into());
        }
        let mut diagnosis = Diagnosis {
            kind: DiagnosisKind::Spill,
            finding: String::new(),
            advice: "That is no clear gain, so it is not advised.".into(),
            sql: None,
            tried: None,
        };
        defer_to_variants(&mut diagnosis, &run.baseline().name, &run);
        assert_eq!(
            diagnosis.advice.contains("no clear gain"),
            diagnosis.sql.is_none()
        );
        diagnosis.sql
    }

    #[test]
    fn only_a_measured_gain_from_more_memory_overrules_a_trial() {
        assert_eq!(
            advised("1GB", 0.9).unwrap(),
            "SET maintenance_work_mem = '1GB';"
        );
        assert_eq!([advised("1GB", 0.99), advised("4MB", 0.9)], [None, None]);
    }
}
