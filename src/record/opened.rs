//! A run together with its profiles, their counts, source text and machine code, and its timelines.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::folder::read_json;
use super::lines::Line;
use super::run::{ProfileSummary, Run, Variant};
use super::timeline::Timeline;
use crate::error::{Error, Result, bad_input};
use crate::profile::machine_code::MachineCode;
use crate::profile::sources::Sources;
use crate::profile::work::Work;
use crate::profile::{Profile, Stacks, read};
use crate::record::Record;
use crate::text::Lines;

pub struct LoadedRun {
    pub run: Run,
    /// Each titled with its variant's name, in the order of the variants.
    pub profiles: Vec<Profile>,
    /// The profiles that the run names but that are missing or damaged.
    pub unreadable: Vec<UnreadableProfile>,
    /// These four are by the variant's name. An error is that of a missing or damaged file.
    pub counts: BTreeMap<String, Result<Profile>>,
    pub sources: BTreeMap<String, Result<Sources>>,
    pub code: BTreeMap<String, Result<MachineCode>>,
    pub timelines: BTreeMap<String, Result<Timeline>>,
}

/// A profile, with all that its run keeps of the code.
#[derive(Clone, Copy)]
pub struct DetailedProfile<'a> {
    pub profile: &'a Profile,
    pub lines: &'a [Line],
    pub sources: Option<&'a Result<Sources>>,
    pub code: Option<&'a Result<MachineCode>>,
}

impl<'a> From<&'a Profile> for DetailedProfile<'a> {
    fn from(profile: &'a Profile) -> DetailedProfile<'a> {
        DetailedProfile {
            profile,
            lines: &[],
            sources: None,
            code: None,
        }
    }
}

pub struct UnreadableProfile {
    pub variant: String,
    pub error: Error,
}

impl LoadedRun {
    /// A run that is still in memory. `stacks` pairs a variant's name with its stacks, weighted
    /// in samples. Stacks count only for a variant that has a `profile` in the run.
    pub fn new(run: Run, stacks: Vec<(String, Stacks)>) -> LoadedRun {
        let mut profiles: Vec<Profile> = stacks
            .into_iter()
            .filter_map(|(name, stacks)| run.profile_of(run.variant(&name).ok()?, stacks, None))
            .collect();
        let place = |name: &str| run.variants.iter().position(|variant| variant.name == name);
        profiles.sort_by_key(|profile| place(&profile.title));
        LoadedRun {
            run,
            profiles,
            unreadable: Vec::new(),
            counts: BTreeMap::new(),
            sources: BTreeMap::new(),
            code: BTreeMap::new(),
            timelines: BTreeMap::new(),
        }
    }

    pub fn add_work(&mut self, variant: &str, work: Result<Arc<Work>>) {
        for profile in self.profiles.iter_mut().filter(|it| it.title == variant) {
            profile.work = work.clone().ok();
        }
        let counts = work.map(|work| Profile::of_work(variant, work));
        self.counts.insert(variant.into(), counts);
    }

    pub fn read(folder: &Path) -> Result<LoadedRun> {
        Ok(LoadedRun::with_profiles(Run::read(folder)?, folder))
    }

    /// A profile that cannot be read stops only what asks for it.
    pub fn with_profiles(run: Run, folder: &Path) -> LoadedRun {
        let mut stacks = Vec::new();
        let mut unreadable = Vec::new();
        for variant in &run.variants {
            let name = variant.name.clone();
            match variant.profile.as_ref().map(|it| read_stacks(it, folder)) {
                Some(Ok(read)) => stacks.push((name, read)),
                Some(Err(error)) => unreadable.push(UnreadableProfile {
                    variant: name,
                    error,
                }),
                None => {}
            }
        }
        let variants = run.variants.clone();
        let mut opened = LoadedRun {
            unreadable,
            ..LoadedRun::new(run, stacks)
        };
        for variant in &variants {
            opened.read_files_of(variant, folder);
        }
        opened
    }

    fn read_files_of(&mut self, variant: &Variant, folder: &Path) {
        let (name, profile) = (&variant.name, variant.profile.as_ref());
        if let Some(summary) = &variant.timeline {
            let timeline = read_timeline(&folder.join(&summary.file));
            self.timelines.insert(name.clone(), timeline);
        }
        if let Some(summary) = &variant.work {
            self.add_work(name, read_json(&folder.join(&summary.file)));
        }
        if let Some(file) = profile.and_then(|it| it.source_file.as_ref()) {
            let sources = read_json(&folder.join(file));
            self.sources.insert(name.clone(), sources);
        }
        if let Some(file) = profile.and_then(|it| it.code_file.as_ref()) {
            self.code
                .insert(name.clone(), read_json(&folder.join(file)));
        }
    }

    pub fn baseline_profile(&self) -> Option<&Profile> {
        self.profile(&self.run.baseline().name).ok()
    }

    pub fn profile(&self, variant: &str) -> Result<&Profile> {
        self.run.variant(variant)?;
        if let Some(lost) = self.unreadable.iter().find(|lost| lost.variant == variant) {
            return Err(lost.error.clone());
        }
        let found = self.profiles.iter().find(|found| found.title == variant);
        found.ok_or_else(|| {
            bad_input!("the run has no profile of {variant:?}; build again without --no-profile")
        })
    }

    /// A variant that could not be sampled may still have been counted.
    pub fn profile_or_counts(&self, variant: &str) -> Result<&Profile> {
        match self.counts.get(variant) {
            Some(Ok(counts)) if self.run.variant(variant)?.profile.is_none() => Ok(counts),
            _ => self.profile(variant),
        }
    }

    pub fn detailed(&self, variant: &str) -> Result<DetailedProfile<'_>> {
        let summary = self.run.variant(variant)?.profile.as_ref();
        Ok(DetailedProfile {
            profile: self.profile_or_counts(variant)?,
            lines: summary.map_or(&[], |summary| &summary.lines),
            sources: self.sources.get(variant),
            code: self.code.get(variant),
        })
    }

    pub fn timeline(&self, variant: &str) -> Option<&Timeline> {
        self.timelines.get(variant)?.as_ref().ok()
    }

    pub fn sources_of(&self, variant: &str) -> Option<&Sources> {
        self.sources.get(variant)?.as_ref().ok()
    }

    /// For what needs every profile that the run took.
    pub fn all_profiles(&self) -> Result<&[Profile]> {
        match self.unreadable.first() {
            Some(lost) => Err(lost.error.clone()),
            None => Ok(&self.profiles),
        }
    }
}

impl Run {
    /// `stacks` are the variant's, weighted in samples.
    pub fn profile_of(
        &self,
        variant: &Variant,
        stacks: Stacks,
        work: Option<Arc<Work>>,
    ) -> Option<Profile> {
        let summary = variant.profile.as_ref().filter(|_| stacks.distinct() > 0)?;
        // If no build finished, the profile stands for the time that was sampled.
        let sampled = Some(summary.samples as f64 / summary.hz).filter(|time| time.is_normal());
        let shares = summary.top.iter();
        let errors = shares.filter_map(|it| Some((it.symbol.clone(), it.layout_error?)));
        Some(Profile {
            seconds: self.profiled_seconds(variant).or(sampled),
            samples: Some(summary.samples.max(1)),
            layout_errors: errors.collect(),
            work,
            ..Profile::of_stacks(&variant.name, stacks)
        })
    }
}

fn read_stacks(summary: &ProfileSummary, folder: &Path) -> Result<Stacks> {
    let path = folder.join(&summary.file);
    let stacks = read::folded_stacks(Lines::open(&path)?)?;
    // Weights may have fractions, and the recorded count is whole.
    if (stacks.total() - summary.samples as f64).abs() >= 1.0 {
        return Err(bad_input!(
            "{} is cut short or changed: it holds {:.0} samples, and the run took {}; \
             copy it again, or build again",
            path.display(),
            stacks.total(),
            summary.samples
        ));
    }
    Ok(stacks)
}

fn read_timeline(path: &Path) -> Result<Timeline> {
    let timeline: Timeline = read_json(path)?;
    if !timeline.is_consistent() {
        return Err(bad_input!(
            "{} is damaged; copy it again, or build again",
            path.display()
        ));
    }
    Ok(timeline)
}
