//! What the record says of a variant's samples.

use crate::measure::outcome::VariantOutcome;
use crate::profile::lines::SampledLine;
use crate::profile::names::is_unknown_code;
use crate::profile::sample::ENOUGH_SAMPLES;
use crate::profile::sample::roots::{TRUNCATED, UNSAMPLED};
use crate::profile::{Profile, Recording, ReplacedFile};
use crate::record::{InlinedLine, Line, ProfileSummary, Share};

const SMALLEST_SHARE_RECORDED: f64 = 0.1;
const NOTEWORTHY_PERCENT: f64 = 5.0;

pub fn summary(name: &str, variant: &VariantOutcome) -> Option<ProfileSummary> {
    let recording = variant.samples()?;
    let functions = Profile::of_stacks(name, recording.stacks.clone()).functions;
    let top = functions
        .into_iter()
        .filter(|function| function.self_percent >= SMALLEST_SHARE_RECORDED)
        .map(|function| Share {
            layout_error: recording.error_between_groups(&function.symbol),
            symbol: function.symbol,
            self_percent: function.self_percent,
        });
    let samples = recording.stacks.total();
    let lines = recording.lines.hottest().into_iter();
    Some(ProfileSummary {
        file: format!("{name}.folded"),
        samples: samples as u64,
        hz: (samples / recording.seconds).round(),
        top: top.collect(),
        lines: lines.map(|sampled| line(sampled, samples)).collect(),
        source_file: (!recording.sources.is_empty()).then(|| format!("{name}.source.json")),
        code_file: (!recording.code.is_empty()).then(|| format!("{name}.code.json")),
    })
}

fn line(sampled: &SampledLine, all_samples: f64) -> Line {
    let place = &sampled.origin.place;
    let innermost = place.innermost();
    Line {
        symbol: sampled.symbol.clone(),
        file: innermost.file.clone(),
        line: innermost.line,
        self_percent: 100.0 * sampled.own / all_samples,
        calls_percent: 100.0 * sampled.calls / all_samples,
        inlined: place.inlined.as_ref().map(|inlined| InlinedLine {
            function: inlined.function.clone(),
            into_file: place.own.file.clone(),
            into_line: place.own.line,
        }),
    }
}

fn note_on_replaced(name: &str, file: &ReplacedFile) -> String {
    let consequence = if file.is_readable {
        "the profile is of the code that was loaded, not of the file that is there now"
    } else {
        "only root may read the code that was loaded, so its functions have no names"
    };
    let path = file.path.display();
    format!("{path} was replaced on disk after {name}'s server had loaded it; {consequence}")
}

/// The percentage of the samples whose stack passes `test`.
fn percent_where(recording: &Recording, test: impl Fn(&[&str]) -> bool) -> f64 {
    let stacks = recording.stacks.sorted();
    let passing = stacks.iter().filter(|(names, _)| test(names));
    100.0 * passing.map(|(_, weight)| weight).sum::<f64>() / recording.stacks.total()
}

/// `wanted_samples` is `None` for a build that was watched.
pub fn notes(name: &str, variant: &VariantOutcome, wanted_samples: Option<u64>) -> Vec<String> {
    // The engine samples itself, so the other gaps are a server's.
    let is_server = variant.facts.server.is_some() || variant.facts.first_build.is_some();
    if let Some(Recording {
        refusal: Some(refusal),
        ..
    }) = &variant.recording
    {
        let subject = if is_server { name } else { "the engine" };
        return vec![format!("{subject} was timed but not profiled: {refusal}")];
    }
    if is_server && variant.recording.is_some() && variant.samples().is_none() {
        return vec![format!(
            "{name} builds so fast that no sample fell into it; give it more rows"
        )];
    }
    let Some(recording) = variant.samples().filter(|_| is_server) else {
        return Vec::new();
    };
    let replaced = recording.replaced.iter();
    let mut notes = Vec::from_iter(replaced.map(|file| note_on_replaced(name, file)));
    let is_unnamed = |names: &[&str]| names.last().is_some_and(|leaf| is_unknown_code(leaf));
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
    let unsampled = percent_where(recording, |names| names.contains(&UNSAMPLED));
    if let Some(refusal) = &recording.worker_refusal {
        notes.push(format!(
            "not all of {name}'s workers were sampled: {refusal}"
        ));
    } else if unsampled > NOTEWORTHY_PERCENT {
        notes.push(format!(
            "{unsampled:.0}% of {name}'s time is {UNSAMPLED}: its parallel workers used it before \
             they were seen; a longer build would make that matter less"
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
    } else if samples < ENOUGH_SAMPLES as f64 && wanted_samples.is_none() {
        notes.push(format!(
            "the profile has only {samples} samples; watch for longer to get more"
        ));
    } else if samples < wanted_samples.unwrap_or(0) as f64 {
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
