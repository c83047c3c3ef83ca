//! A run together with the profiles in its folder.

use std::path::Path;

use super::folder::read_run;
use super::{Run, Variant};
use crate::error::{Result, bad_input};
use crate::profile::{Profile, read};
use crate::text::Lines;

pub struct Opened {
    pub run: Run,
    /// Each titled with its variant's name.
    pub profiles: Vec<Profile>,
}

impl Opened {
    pub fn read(folder: &Path) -> Result<Opened> {
        Opened::with_profiles(read_run(folder)?, folder)
    }

    pub fn with_profiles(run: Run, folder: &Path) -> Result<Opened> {
        let load = |variant: &Variant| {
            let summary = variant.profile.as_ref()?;
            let profile = Lines::open(&folder.join(&summary.file)).and_then(read::folded_stacks);
            Some(profile.map(|stacks| Profile {
                seconds: run.profiled_seconds(variant),
                samples: Some(summary.samples.max(1)),
                ..Profile::of_stacks(&variant.name, stacks)
            }))
        };
        let profiles = run
            .variants
            .iter()
            .filter_map(load)
            .collect::<Result<_>>()?;
        Ok(Opened { run, profiles })
    }

    pub fn baseline_profile(&self) -> Option<&Profile> {
        self.profile(&self.run.baseline().name).ok()
    }

    pub fn profile(&self, variant: &str) -> Result<&Profile> {
        self.run.variant(variant)?;
        let found = self
            .profiles
            .iter()
            .find(|profile| profile.title == variant);
        found.ok_or_else(|| {
            bad_input!("the run has no profile of {variant:?}; build again without --no-profile")
        })
    }
}
