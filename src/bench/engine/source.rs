//! Gives the engine's samples their lines and source text. The program carries that text, since an
//! installed one has no checkout.

use include_dir::{Dir, include_dir};

use super::job::ProfileReply;
use crate::profile::Recording;
use crate::profile::lines::Frame;
use crate::profile::sample::OwnLines;

static ENGINE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine");
/// How the debug information begins the paths of our files.
const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/");

/// With files named from the package's root, and their text.
pub fn recording_of(reply: ProfileReply, lines: &mut OwnLines) -> Recording {
    let ProfileReply::Sampled { stacks, seconds } = reply else {
        return Recording::refused(
            "this spgbench was stripped of its functions' names; install it again without \
             stripping it, or pass --no-profile",
        );
    };
    let mut recording = Recording {
        seconds,
        ..Recording::default()
    };
    for stack in stacks {
        let frames = stack.frames.into_iter().map(|frame| lines.locate(frame));
        let mut frames: Vec<Frame> = frames.collect();
        let origins = frames.iter_mut().flat_map(|frame| &mut frame.origin);
        for at in origins.flat_map(|origin| origin.place.lines_mut()) {
            if let Some(file) = at.file.strip_prefix(PACKAGE) {
                at.file = file.into();
            }
        }
        recording.add(&frames, stack.samples);
    }
    recording.keep_sources(|file, _| {
        let found = ENGINE.get_file(file.strip_prefix("src/engine/")?)?;
        Some(found.contents().into())
    });
    recording
}
