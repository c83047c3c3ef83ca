//! What an argument of `show` or `compare` names.

use std::path::{Path, PathBuf};

use crate::error::{Result, bad_input};
use crate::profile::Profile;
use crate::profile::read::{self, EventChoice};
use crate::record::folder::RUN_FILE;
use crate::record::{DetailedProfile, LoadedRun};
use crate::report::answer;
use crate::report::brief::PatchNumbers;
use crate::text::Charset;

pub enum Shown {
    Run(Box<LoadedRun>),
    Variant(Box<LoadedRun>, String),
    /// One or more.
    Profiles(Vec<Profile>),
}

/// A run's folder or its `run.json`, or `RUN_DIR:VARIANT`.
pub struct NamedRun<'a> {
    pub folder: PathBuf,
    pub variant: Option<&'a str>,
}

impl NamedRun<'_> {
    pub fn of(argument: &str) -> Option<NamedRun<'_>> {
        let path = Path::new(argument);
        let (folder, variant) = match argument.rsplit_once(':') {
            _ if path.ends_with(RUN_FILE) => (path.with_file_name("."), None),
            Some((folder, variant)) if !path.exists() => (folder.into(), Some(variant)),
            _ => (path.into(), None),
        };
        folder.is_dir().then_some(NamedRun { folder, variant })
    }
}

impl Shown {
    /// A run, one variant of it, or a profile's file.
    pub fn open(argument: &str, event: EventChoice, charset: Charset) -> Result<Shown> {
        let Some(NamedRun { folder, variant }) = NamedRun::of(argument) else {
            return read::open(Path::new(argument), event, charset).map(Shown::Profiles);
        };
        check_event_of_run(argument, event)?;
        let opened = LoadedRun::read(&folder)?;
        Ok(match variant {
            Some(variant) => {
                let name = PatchNumbers::of(&opened.run).name_of(variant).into();
                Shown::Variant(Box::new(opened), name)
            }
            None => Shown::Run(Box::new(opened)),
        })
    }

    /// At least one. A run stands for its baseline, and then for the variant that it is about.
    pub fn profiles(&self) -> Result<Vec<DetailedProfile<'_>>> {
        match self {
            Shown::Profiles(profiles) => Ok(profiles.iter().map(Into::into).collect()),
            Shown::Variant(opened, name) => Ok(vec![opened.detailed(name)?]),
            Shown::Run(opened) => {
                let subject = answer::subject(&opened.run);
                let subject = subject.filter(|it| it.profile.is_some() || it.work.is_some());
                let variants = [opened.run.baseline()].into_iter().chain(subject);
                variants.map(|it| opened.detailed(&it.name)).collect()
            }
        }
    }

    /// What `profiles` has, without the details and without a copy of a large file's stacks.
    pub fn into_profiles(self) -> Result<Vec<Profile>> {
        match self {
            Shown::Profiles(profiles) => Ok(profiles),
            run => Ok(run
                .profiles()?
                .iter()
                .map(|it| it.profile.clone())
                .collect()),
        }
    }
}

fn check_event_of_run(argument: &str, event: EventChoice) -> Result<()> {
    match event {
        EventChoice::Only(name) if name != "cpu-clock" => Err(bad_input!(
            "{argument} is a run, and a run samples only cpu-clock; leave out --event"
        )),
        _ => Ok(()),
    }
}
