//! A file of pprof's as parts, one for each of its sample types.

use rustc_hash::FxHashMap;

use super::bounds::check_size;
use super::parts::Part;
use crate::profile::model::Profile;
use crate::profile::names::UNKNOWN;
use crate::profile::pprof::PprofFile;
use crate::profile::stacks::{FrameId, Stacks};

/// Each becomes a profile of its own. A profile of the heap has four.
const MOST_SAMPLE_TYPES: usize = 16;

/// The sample type that pprof shows by default comes first.
pub fn parts(file: &PprofFile) -> Result<Vec<Part>, String> {
    let types = &file.sample_types;
    if types.len() > MOST_SAMPLE_TYPES {
        return Err(format!("it has more than {MOST_SAMPLE_TYPES} sample types"));
    }
    let is_samples = |column: &usize| file.text(types[*column].name) == "samples";
    let counting = (0..types.len()).find(is_samples);
    let default = types
        .iter()
        .position(|it| it.name == file.default_sample_type);
    let default = default.unwrap_or(types.len() - 1);
    // The samples are the default type again, in another unit.
    let others = (0..types.len()).filter(|column| *column != default && Some(*column) != counting);

    let mut parts = Vec::new();
    for column in [default].into_iter().chain(others) {
        let stacks = stacks(file, column)?;
        let is_time = file.text(types[column].unit) == "nanoseconds";
        let samples = counting.filter(|_| column == default).map(|counting| {
            let counts = file.samples.iter().flat_map(|it| it.values.get(counting));
            counts.fold(0u64, |sum, count| {
                sum.saturating_add((*count).max(0) as u64)
            })
        });
        parts.push(Part {
            event: file.text(types[column].name).into(),
            profile: Profile {
                seconds: is_time.then(|| stacks.total() / 1e9),
                samples: samples.filter(|samples| *samples > 0),
                ..Profile::of_stacks("", stacks)
            },
            ..Part::default()
        });
    }
    Ok(parts)
}

fn stacks(file: &PprofFile, column: usize) -> Result<Stacks, String> {
    let mut stacks = Stacks::default();
    let unknown = stacks.frame(UNKNOWN.as_bytes());
    let mut functions = FxHashMap::default();
    for function in &file.functions {
        functions.insert(
            function.id,
            stacks.frame(file.text(function.name).as_bytes()),
        );
    }
    let mut locations: FxHashMap<u64, Vec<FrameId>> = FxHashMap::default();
    for location in file.locations.iter().filter(|it| !it.lines.is_empty()) {
        let frames = location
            .lines
            .iter()
            .map(|it| functions.get(&it.function_id));
        locations.insert(
            location.id,
            frames.map(|it| *it.unwrap_or(&unknown)).collect(),
        );
    }
    for sample in &file.samples {
        let mut frames = Vec::new();
        for id in &sample.location_ids {
            frames.extend(locations.get(id).map_or(&[unknown][..], Vec::as_slice));
            check_size(frames.len(), stacks.distinct())?;
        }
        frames.reverse();
        match sample.values.get(column) {
            Some(..0) => return Err("it has negative values, as a difference of two has".into()),
            Some(value) if !frames.is_empty() => stacks.add(&frames, *value as f64),
            _ => {}
        }
    }
    Ok(stacks)
}
