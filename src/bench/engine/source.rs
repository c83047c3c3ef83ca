//! Gives the engine's samples and counts their lines and source text. The program carries that
//! text, since an installed one has no checkout.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

use super::job::{CountedCall, ProfileReply};
use crate::profile::Recording;
use crate::profile::lines::{Frame, Place};
use crate::profile::sample::OwnLines;
use crate::profile::sample::counted::Locator;
use crate::profile::sample::own::OwnFrame;
use crate::profile::work::{CallSite, Costs, Work};

static ENGINE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine");
/// How the debug information begins the paths of our files.
const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/");

fn name_files_from_root(frame: &mut Frame) {
    for at in frame.origin.iter_mut().flat_map(|it| it.place.lines_mut()) {
        if let Some(file) = at.file.strip_prefix(PACKAGE) {
            at.file = file.into();
        }
    }
}

fn locate(frame: OwnFrame, lines: &mut OwnLines) -> Frame {
    let mut frame = lines.locate(frame);
    name_files_from_root(&mut frame);
    frame
}

fn keep_sources(recording: &mut Recording) {
    recording.keep_sources(|file, _| {
        let found = ENGINE.get_file(file.strip_prefix("src/engine/")?)?;
        Some(found.contents().into())
    });
}

/// `rows` are those whose calls were counted.
pub fn recording_of(reply: ProfileReply, rows: u64, lines: &mut OwnLines) -> Recording {
    let ProfileReply::Sampled {
        layouts,
        seconds,
        calls,
    } = reply
    else {
        return Recording::refused(
            "this spgbench was stripped of its functions' names; install it again without \
             stripping it, or pass --no-profile",
        );
    };
    let mut recording = Recording {
        seconds,
        ..Recording::default()
    };
    for stacks in layouts {
        for stack in stacks {
            let frames = stack.frames.into_iter().map(|frame| locate(frame, lines));
            recording.add(&Vec::from_iter(frames), stack.samples);
        }
        recording.end_group();
    }
    let sites = call_sites(calls, lines, &mut recording);
    recording.work = Some(Work::of_calls(rows, sites));
    keep_sources(&mut recording);
    recording
}

/// A line's calls may be compiled several times, and those are one site.
fn call_sites(
    counted: Vec<CountedCall>,
    lines: &mut OwnLines,
    recording: &mut Recording,
) -> Vec<CallSite> {
    let mut sums: BTreeMap<(String, String, Option<Place>), u64> = BTreeMap::new();
    for call in counted {
        let Frame { name, origin, .. } = locate(call.caller, lines);
        origin
            .iter()
            .for_each(|origin| recording.note_files(origin));
        let site = (name, call.callee, origin.map(|origin| origin.place));
        *sums.entry(site).or_default() += call.calls;
    }
    let site = |((caller, callee, place), calls)| CallSite {
        caller,
        callee,
        place,
        calls,
        instructions: None,
    };
    sums.into_iter().map(site).collect()
}

/// Replaces the engine's own counts with Valgrind's, which have instructions too.
pub fn add_instructions(costs: &Costs, rows: u64, recording: &mut Recording) {
    Locator::new(name_files_from_root).record(costs, rows, recording);
    keep_sources(recording);
}
