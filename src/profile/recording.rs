//! The samples of one or more builds, as our own samplers take them, and the exact work of one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::lines::{BinaryStamp, Frame, LineSamples, Origin};
use super::machine_code::CodeCosts;
use super::sources::{Sources, excerpts};
use super::stacks::Stacks;
use super::work::Work;

#[derive(Debug, Default)]
pub struct Recording {
    pub stacks: Stacks,
    pub lines: LineSamples,
    pub code: CodeCosts,
    pub sources: Sources,
    /// The binary that each file of source went into.
    pub binaries: BTreeMap<String, BinaryStamp>,
    /// For each code layout, or else for each build: the samples up to its end, by function.
    pub groups: Vec<BTreeMap<String, f64>>,
    pub work: Option<Work>,
    /// Why there is no exact work.
    pub work_refusal: Option<String>,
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
        self.code.add_samples(frames, samples);
        for origin in frames.iter().flat_map(|frame| &frame.origin) {
            self.note_files(origin);
        }
    }

    pub fn note_files(&mut self, origin: &Origin) {
        for at in origin.place.lines() {
            if !self.binaries.contains_key(&at.file) {
                self.binaries.insert(at.file.clone(), origin.binary.clone());
            }
        }
    }

    /// The samples since the last call share their luck.
    pub fn end_group(&mut self) {
        let mut samples = BTreeMap::new();
        for (frames, weight) in self.stacks.iter() {
            let leaf = self.stacks.name(frames[frames.len() - 1]);
            *samples.entry(leaf.to_string()).or_default() += weight;
        }
        self.groups.push(samples);
    }

    /// The standard error of a function's own share between the groups, in points. `None` if they
    /// are too few to have a spread.
    pub fn error_between_groups(&self, symbol: &str) -> Option<f64> {
        const FEWEST_GROUPS: usize = 3;
        let so_far = |group: &BTreeMap<String, f64>| {
            [*group.get(symbol).unwrap_or(&0.0), group.values().sum()]
        };
        let ends = Vec::from_iter([[0.0; 2]].into_iter().chain(self.groups.iter().map(so_far)));
        let [own, all] = *ends.last()?;
        let groups = ends
            .array_windows()
            .map(|[a, b]| [b[0] - a[0], b[1] - a[1]]);
        let groups = Vec::from_iter(groups.filter(|[_, samples]| *samples > 0.0));
        if groups.len() < FEWEST_GROUPS {
            return None;
        }
        let deviation = |[its, samples]: &[f64; 2]| its - samples * own / all;
        let squares: f64 = groups.iter().map(|group| deviation(group).powi(2)).sum();
        let count = groups.len() as f64;
        Some(100.0 * (squares * count / (count - 1.0)).sqrt() / all)
    }

    /// For when all samples and counts are in.
    pub fn keep_sources(&mut self, read: impl Fn(&str, &BinaryStamp) -> Option<Vec<u8>>) {
        let sampled = self.lines.hottest().into_iter();
        let sampled = sampled.flat_map(|line| line.origin.place.lines());
        let counted = self.work.iter().flat_map(Work::source_lines);
        self.sources = excerpts(sampled.chain(counted), &self.binaries, read);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(groups: &[[f64; 2]]) -> Option<f64> {
        let mut recording = Recording::default();
        for [own, others] in groups {
            recording.add(&[Frame::named("f")], *own);
            recording.add(&[Frame::named("g")], *others);
            recording.end_group();
        }
        recording.error_between_groups("f")
    }

    #[test]
    fn a_share_is_as_sure_as_its_layouts_agree() {
        assert_eq!(error_of(&[[10.0, 90.0], [30.0, 70.0]]), None);
        assert_eq!(
            error_of(&[[20.0, 80.0], [10.0, 40.0], [5.0, 20.0]]),
            Some(0.0)
        );
        let error = error_of(&[[10.0, 90.0], [20.0, 80.0], [30.0, 70.0]]).unwrap();
        assert!((error - 10.0 / 3f64.sqrt()).abs() < 1e-9, "{error}");
    }
}
