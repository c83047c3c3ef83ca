//! The engine's source text. The program carries it, since an installed one has no checkout.

use include_dir::{Dir, include_dir};

use crate::profile::Recording;
use crate::profile::sample::own::SampledStack;

static ENGINE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine");
/// How the debug information begins the paths of our files.
const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/");

/// With files named from the package's root, and their text.
pub fn recording_of(stacks: Vec<SampledStack>, seconds: f64) -> Recording {
    let mut recording = Recording {
        seconds,
        ..Recording::default()
    };
    for mut stack in stacks {
        let origins = stack.frames.iter_mut().flat_map(|frame| &mut frame.origin);
        for at in origins.flat_map(|origin| origin.place.lines_mut()) {
            if let Some(file) = at.file.strip_prefix(PACKAGE) {
                at.file = file.into();
            }
        }
        recording.add(&stack.frames, stack.samples);
    }
    recording.keep_sources(|file, _| {
        let found = ENGINE.get_file(file.strip_prefix("src/engine/")?)?;
        Some(found.contents().into())
    });
    recording
}
