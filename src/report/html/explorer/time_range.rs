//! Each timeline's samples, packed for `time_range.js`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::LoadedRun;

#[derive(Serialize)]
pub struct PackedSamples<'a> {
    seconds: f64,
    sample_seconds: f64,
    lacks_kernel: bool,
    names: Vec<&'a str>,
    /// A frame is an index into `names`.
    stacks: Vec<Vec<usize>>,
    /// Each a time in whole milliseconds, and an index into `stacks`.
    samples: Vec<(u64, usize)>,
}

/// By the variant's name.
pub fn pack(opened: &LoadedRun) -> BTreeMap<&str, PackedSamples<'_>> {
    let mut packed = BTreeMap::new();
    for name in opened.timelines.keys() {
        let Some(timeline) = opened.timeline(name).filter(|it| it.has_samples()) else {
            continue;
        };
        let mut names: Vec<&str> = timeline.stacks.iter().flatten().map(|it| &**it).collect();
        names.sort_unstable();
        names.dedup();
        let frame = |name: &String| names.partition_point(|known| *known < name.as_str());
        let stacks = timeline.stacks.iter();
        let samples = timeline.processes.iter().flat_map(|track| &track.samples);
        let samples = PackedSamples {
            seconds: timeline.seconds,
            lacks_kernel: timeline.lacks_kernel,
            sample_seconds: timeline.sample_seconds,
            stacks: stacks.map(|it| it.iter().map(frame).collect()).collect(),
            samples: samples
                .map(|it| ((1000.0 * it.at) as u64, it.stack))
                .collect(),
            names,
        };
        packed.insert(name.as_str(), samples);
    }
    packed
}
