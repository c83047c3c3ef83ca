//! The samples of one or more builds, as our own samplers take them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::lines::{BinaryStamp, Frame, LineSamples};
use super::sources::{Sources, excerpts};
use super::stacks::Stacks;

#[derive(Debug, Default)]
pub struct Recording {
    pub stacks: Stacks,
    pub lines: LineSamples,
    pub sources: Sources,
    /// The CPU time that was sampled.
    pub seconds: f64,
    /// Samples that the kernel dropped.
    pub lost: u64,
    /// The kernel may not be sampled, so its share was worked out from the CPU clock.
    pub infers_kernel: bool,
    pub replaced: BTreeSet<ReplacedFile>,
    /// Why some parallel worker has no samples.
    pub worker_refusal: Option<String>,
    /// Why there are no samples.
    pub refusal: Option<String>,
}

/// A program or library that was removed or replaced on disk after a process had loaded it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReplacedFile {
    pub path: PathBuf,
    /// Whether the loaded one could still be read.
    pub is_readable: bool,
}

impl Recording {
    pub fn refused(why: &str) -> Recording {
        Recording {
            refusal: Some(why.into()),
            ..Recording::default()
        }
    }

    /// `frames` is root first and not empty.
    pub fn add(&mut self, frames: &[Frame], samples: f64) {
        let names = frames.iter().map(|frame| &frame.name);
        self.stacks.add_named(names, samples);
        self.lines.add(frames, samples);
    }

    /// For when all samples are in.
    pub fn keep_sources(&mut self, read: impl Fn(&str, &BinaryStamp) -> Option<Vec<u8>>) {
        self.sources = excerpts(&self.lines.hottest(), read);
    }
}
