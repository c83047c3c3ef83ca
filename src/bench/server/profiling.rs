//! A variant's profile, from a few builds of its own.

use std::time::Instant;

use super::build::Observation;
use super::code::Symbols;
use super::loaded::LoadedVariant;
use crate::bench::recorder::{ELSEWHERE, Sampling};
use crate::error::Result;
use crate::measure::RunContext;
use crate::profile::Recording;
use crate::profile::sample::{BinaryCache, ENOUGH_SAMPLES, PROFILED_BUILDS, server_hz_for};
use crate::record::Clock;

const LONGEST_PROFILE_SECONDS: f64 = 20.0;
/// A build of a few milliseconds would need hundreds of repetitions. Its profile ends after this
/// long, as does any whose builds had less than `LEAST_SAMPLED_SHARE` of the time.
const LONGEST_THIN_PROFILE_SECONDS: f64 = 1.0;
const LEAST_SAMPLED_SHARE: f64 = 0.1;

/// Builds until there are enough samples, each time in another of the `layouts`.
pub fn profile(
    loaded: &mut LoadedVariant,
    samples: Option<u64>,
    layouts: Option<usize>,
    context: &RunContext,
) -> Result<Recording> {
    let Some(warmup) = loaded
        .warmup_timing
        .as_ref()
        .filter(|_| loaded.sees_backend)
    else {
        return Ok(Recording::refused(ELSEWHERE));
    };
    let wanted = samples.unwrap_or(ENOUGH_SAMPLES);
    let hz = server_hz_for(wanted, warmup.seconds(Clock::Cpu));
    let fewest_builds = layouts.map_or(1, |layouts| layouts.min(PROFILED_BUILDS));
    let mut recording = Recording::default();
    let binaries = BinaryCache::default();
    let started = Instant::now();
    for build in 0.. {
        let has_samples = recording.stacks.total() >= wanted as f64;
        let spent = started.elapsed().as_secs_f64();
        let is_thin = recording.seconds < LEAST_SAMPLED_SHARE * spent;
        let is_late =
            spent > LONGEST_PROFILE_SECONDS || (is_thin && spent > LONGEST_THIN_PROFILE_SECONDS);
        // Samples that were asked for are worth any time, as long as builds give any.
        let is_owed = samples.is_some() && !has_samples && recording.stacks.distinct() > 0;
        if recording.refusal.is_some()
            || (has_samples && build >= fewest_builds)
            || (is_late && !is_owed)
        {
            break;
        }
        let began = Instant::now();
        if let Some(layouts) = layouts {
            loaded.use_layout(build % layouts, Symbols::WithLines, context.stop)?;
            loaded.database.restart()?;
            binaries.forget_removed();
        }
        let observation = Observation {
            sampling: Some(Sampling {
                hz,
                binaries: &binaries,
                recording: &mut recording,
            }),
            timeline: &mut None,
        };
        let ready = loaded.ready("profiling", context)?;
        let built = ready.run_observed(observation, context.ui)?;
        loaded.database.release(built.builder);
        recording.end_group();
        context.ui.advance(began.elapsed().as_secs_f64());
    }
    loaded.binaries.keep_sources(&mut recording);
    Ok(recording)
}
