//! Profiles in the Firefox Profiler's format, each as a thread. Stacks carry no times, so they are
//! laid end to end in alphabetical order.

use std::time::UNIX_EPOCH;

use fxprof_processed_profile::{
    CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, SamplingInterval, Timestamp,
};

use crate::error::{Context, Result};
use crate::profile::Profile;

const SAMPLES_IF_UNKNOWN: f64 = 100_000.0;

pub fn render(profiles: &[Profile]) -> Result<String> {
    let mut out = fxprof_processed_profile::Profile::new(
        "spgbench",
        UNIX_EPOCH.into(),
        SamplingInterval::from_millis(1),
    );
    out.set_symbolicated(true);
    let zero = Timestamp::from_millis_since_reference(0.0);
    for (profile, id) in profiles.iter().zip(1..) {
        let process = out.add_process(&profile.title, id, zero);
        let thread = out.add_thread(process, id, zero, true);
        out.set_thread_name(thread, &profile.title);
        let stacks = profile.stacks_or_leaves();
        // Weights are whole numbers there, and ours may be nanoseconds or fractions.
        let per_weight = profile
            .samples
            .map_or(SAMPLES_IF_UNKNOWN, |samples| samples as f64)
            / stacks.total();
        let mut elapsed = 0.0;
        for (names, weight) in stacks.sorted() {
            let frame = |name: &&str| FrameInfo {
                frame: Frame::Label(out.intern_string(name)),
                category_pair: CategoryHandle::OTHER.into(),
                flags: FrameFlags::empty(),
            };
            let frames: Vec<FrameInfo> = names.iter().map(frame).collect();
            let stack = out.intern_stack_frames(thread, frames.into_iter());
            let samples = (weight * per_weight).round().max(1.0);
            out.add_sample(
                thread,
                Timestamp::from_millis_since_reference(elapsed),
                stack,
                CpuDelta::ZERO,
                samples as i32,
            );
            elapsed += samples;
        }
    }
    serde_json::to_string(&out).or_fail("cannot write the Firefox profile")
}
