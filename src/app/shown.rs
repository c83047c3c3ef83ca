//! What an argument of `show` or `compare` names.

use std::path::{Path, PathBuf};

use crate::error::{Result, bad_input};
use crate::profile::Profile;
use crate::profile::read::{self, EventChoice};
use crate::record::LoadedRun;
use crate::record::folder::RUN_FILE;
use crate::text::{Charset, Lines};

pub enum Shown {
    Run(Box<LoadedRun>),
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
            let lines = Lines::open_as(Path::new(argument), charset)?;
            return read::profiles_of_event(lines, event).map(Shown::Profiles);
        };
        check_event_of_run(argument, event)?;
        let opened = LoadedRun::read(&folder)?;
        Ok(match variant {
            Some(variant) => Shown::Profiles(vec![opened.profile(variant)?.clone()]),
            None => Shown::Run(Box::new(opened)),
        })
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
