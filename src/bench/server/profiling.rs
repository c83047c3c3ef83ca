//! A variant's profile, from a few builds of its own.

use std::sync::Mutex;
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
const LONGEST_THIN_PROFILE_SECONDS: f64 = 2.0;
const LEAST_SAMPLED_SHARE: f64 = 0.05;

/// What the profiles of all variants share.
pub struct Profiler<'a> {
    /// From `--samples`.
    pub samples: Option<u64>,
    /// How many the run has, if more than one.
    pub layouts: Option<usize>,
    /// Variants link and name their samples at the same time, but build one after another.
    pub turn: Mutex<()>,
    pub context: &'a RunContext<'a>,
}

/// One variant's profile in the making.
struct Sampled {
    hz: u64,
    binaries: BinaryCache,
    recording: Recording,
}

impl Profiler<'_> {
    pub fn profile(&self, loaded: &mut LoadedVariant) -> Result<Recording> {
        let Some(warmup) = loaded
            .warmup_timing
            .as_ref()
            .filter(|_| loaded.sees_backend)
        else {
            return Ok(Recording::refused(ELSEWHERE));
        };
        let wanted = self.samples.unwrap_or(ENOUGH_SAMPLES);
        let mut sampled = Sampled {
            hz: server_hz_for(wanted, warmup.seconds(Clock::Cpu)),
            binaries: BinaryCache::default(),
            recording: Recording::default(),
        };
        match self.layouts {
            None => self.sample_part(loaded, &mut sampled, 1.0)?,
            Some(layouts) => self.sample_layouts(loaded, &mut sampled, layouts)?,
        }
        loaded.binaries.keep_sources(&mut sampled.recording);
        Ok(sampled.recording)
    }

    fn sample_layouts(
        &self,
        loaded: &mut LoadedVariant,
        sampled: &mut Sampled,
        layouts: usize,
    ) -> Result<()> {
        let layouts = layouts.min(PROFILED_BUILDS);
        for layout in 0..layouts {
            loaded.use_layout(layout, Symbols::WithLines, self.context.stop)?;
            loaded.database.restart()?;
            sampled.binaries.forget_removed();
            self.sample_part(loaded, sampled, 1.0 / layouts as f64)?;
            let recording = &mut sampled.recording;
            recording.end_group();
            let is_long = self.samples.is_none() && recording.seconds > LONGEST_PROFILE_SECONDS;
            if is_long || recording.refusal.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Builds until it has this `share` of the profile's samples, or has had that of its time.
    fn sample_part(
        &self,
        loaded: &mut LoadedVariant,
        sampled: &mut Sampled,
        share: f64,
    ) -> Result<()> {
        let wanted = share * self.samples.unwrap_or(ENOUGH_SAMPLES) as f64;
        let (samples_before, seconds_before) =
            (sampled.recording.stacks.total(), sampled.recording.seconds);
        let started = Instant::now();
        loop {
            self.sample_build(loaded, sampled)?;
            let recording = &mut sampled.recording;
            if self.layouts.is_none() {
                recording.end_group();
            }
            let samples = recording.stacks.total() - samples_before;
            let spent = started.elapsed().as_secs_f64();
            let is_thin = recording.seconds - seconds_before < LEAST_SAMPLED_SHARE * spent;
            let longest = if is_thin {
                LONGEST_THIN_PROFILE_SECONDS
            } else {
                LONGEST_PROFILE_SECONDS
            };
            // Samples that were asked for are worth any time, as long as builds give any.
            let is_owed = self.samples.is_some() && recording.stacks.distinct() > 0;
            let is_late = spent > share * longest && !is_owed;
            if samples >= wanted || is_late || recording.refusal.is_some() {
                return Ok(());
            }
        }
    }

    fn sample_build(&self, loaded: &mut LoadedVariant, sampled: &mut Sampled) -> Result<()> {
        let ready = loaded.ready("profiling", self.context)?;
        let observation = Observation {
            sampling: Some(Sampling {
                hz: sampled.hz,
                binaries: &sampled.binaries,
                recording: &mut sampled.recording,
            }),
            timeline: &mut None,
            turn: self.turn.lock().ok(),
        };
        let built = ready.run_observed(observation, self.context.ui)?;
        loaded.database.release(built.builder);
        self.context.ui.advance(built.timing.wall);
        Ok(())
    }
}
