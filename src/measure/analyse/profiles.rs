//! What the record says of a variant's samples.

use crate::measure::outcome::{Recording, VariantOutcome};
use crate::profile::Profile;
use crate::profile::sample::ENOUGH_SAMPLES;
use crate::profile::sample::remote::TRUNCATED;
use crate::record::{ProfileSummary, Share};

const SMALLEST_SHARE_RECORDED: f64 = 0.1;
const NOTEWORTHY_PERCENT: f64 = 5.0;

pub fn summary(name: &str, variant: &VariantOutcome) -> Option<ProfileSummary> {
    let recording = variant.samples()?;
    let functions = Profile::of_stacks(name, recording.stacks.clone()).functions;
    let top = functions
        .into_iter()
        .filter(|function| function.self_percent >= SMALLEST_SHARE_RECORDED)
        .map(|function| Share {
            symbol: function.symbol,
            self_percent: function.self_percent,
        });
    let samples = recording.stacks.total();
    Some(ProfileSummary {
        file: format!("{name}.folded"),
        samples: samples as u64,
        hz: (samples / recording.seconds).round(),
        top: top.collect(),
    })
}

/// The percentage of the samples whose stack passes `test`.
fn percent_where(recording: &Recording, test: impl Fn(&[&str]) -> bool) -> f64 {
    let stacks = recording.stacks.sorted();
    let passing = stacks.iter().filter(|(names, _)| test(names));
    100.0 * passing.map(|(_, weight)| weight).sum::<f64>() / recording.stacks.total()
}

pub fn notes(name: &str, variant: &VariantOutcome) -> Vec<String> {
    if let Some(Recording {
        refusal: Some(refusal),
        ..
    }) = &variant.recording
    {
        return vec![format!("{name} was timed but not profiled: {refusal}")];
    }
    // The engine is built with its names and samples itself, so these gaps are a server's.
    let is_server = variant.facts.server.is_some() || variant.facts.first_build.is_some();
    let Some(recording) = variant.samples().filter(|_| is_server) else {
        return Vec::new();
    };
    let mut notes = Vec::new();
    let is_unnamed = |names: &[&str]| {
        names
            .last()
            .is_some_and(|leaf| leaf.starts_with("[unknown"))
    };
    let unnamed = percent_where(recording, is_unnamed);
    if unnamed > NOTEWORTHY_PERCENT {
        notes.push(format!(
            "{unnamed:.0}% of {name}'s time is in code without names; install its debug symbols \
             (postgresql-NN-dbgsym or -debuginfo, libc6-dbg), or do not strip it"
        ));
    }
    let truncated = percent_where(recording, |names| names.contains(&TRUNCATED));
    if truncated > NOTEWORTHY_PERCENT {
        notes.push(format!(
            "{truncated:.0}% of {name}'s stacks could not be followed to their root"
        ));
    }
    if recording.lost > 0 {
        notes.push(format!(
            "the kernel dropped {} samples of {name}",
            recording.lost
        ));
    }
    let samples = recording.stacks.total();
    if variant.recording.is_none() {
        notes.push(format!(
            "the profile of {name} is that of its first build, as far as it came"
        ));
    } else if samples < ENOUGH_SAMPLES as f64 && variant.facts.waits.is_some() {
        notes.push(format!(
            "the profile has only {samples} samples; watch for longer to get more"
        ));
    } else if samples < ENOUGH_SAMPLES as f64 {
        notes.push(format!(
            "{name} builds so fast that its profile has only {samples} samples"
        ));
    }
    if recording.infers_kernel {
        notes.push(
            "[kernel] is the CPU time that gave no samples; to see which functions called the \
             kernel, run as root or set kernel.perf_event_paranoid=1"
                .into(),
        );
    }
    notes
}
