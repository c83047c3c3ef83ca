//! A run together with its profiles, their source text and its timelines.

use std::collections::BTreeMap;
use std::path::Path;

use super::folder::read_json;
use super::run::{ProfileSummary, Run};
use super::timeline::Timeline;
use crate::error::{Error, Result, bad_input};
use crate::profile::sources::Sources;
use crate::profile::{Profile, Stacks, read};
use crate::record::Record;
use crate::text::Lines;

pub struct LoadedRun {
    pub run: Run,
    /// Each titled with its variant's name, in the order of the variants.
    pub profiles: Vec<Profile>,
    /// The profiles that the run names but that are missing or damaged.
    pub unreadable: Vec<UnreadableProfile>,
    /// Both by the variant's name. An error is that of a missing or damaged file.
    pub sources: BTreeMap<String, Result<Sources>>,
    pub timelines: BTreeMap<String, Result<Timeline>>,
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
            .filter_map(|(variant, stacks)| profile_of(&run, &variant, stacks))
            .collect();
        let place = |name: &str| run.variants.iter().position(|variant| variant.name == name);
        profiles.sort_by_key(|profile| place(&profile.title));
        LoadedRun {
            run,
            profiles,
            unreadable: Vec::new(),
            sources: BTreeMap::new(),
            timelines: BTreeMap::new(),
        }
    }

    pub fn read(folder: &Path) -> Result<LoadedRun> {
        Ok(LoadedRun::with_profiles(Run::read(folder)?, folder))
    }

    /// A profile that cannot be read stops only what asks for it.
    pub fn with_profiles(run: Run, folder: &Path) -> LoadedRun {
        let mut stacks = Vec::new();
        let mut unreadable = Vec::new();
        let mut sources = BTreeMap::new();
        let mut timelines = BTreeMap::new();
        for variant in &run.variants {
            if let Some(summary) = &variant.timeline {
                let timeline = read_timeline(&folder.join(&summary.file));
                timelines.insert(variant.name.clone(), timeline);
            }
            let Some(summary) = &variant.profile else {
                continue;
            };
            let variant = variant.name.clone();
            if let Some(file) = &summary.source_file {
                sources.insert(variant.clone(), read_json(&folder.join(file)));
            }
            match read_stacks(summary, folder) {
                Ok(read) => stacks.push((variant, read)),
                Err(error) => unreadable.push(UnreadableProfile { variant, error }),
            }
        }
        LoadedRun {
            unreadable,
            sources,
            timelines,
            ..LoadedRun::new(run, stacks)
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

fn profile_of(run: &Run, name: &str, stacks: Stacks) -> Option<Profile> {
    let variant = run.variant(name).ok()?;
    let summary = variant.profile.as_ref()?;
    if stacks.distinct() == 0 {
        return None;
    }
    // If no build finished, the profile stands for the time that was sampled.
    let sampled = Some(summary.samples as f64 / summary.hz).filter(|time| time.is_normal());
    Some(Profile {
        seconds: run.profiled_seconds(variant).or(sampled),
        samples: Some(summary.samples.max(1)),
        ..Profile::of_stacks(name, stacks)
    })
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
