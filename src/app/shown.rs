//! What an argument of `show` or `compare` names.

use std::path::Path;

use crate::error::{Result, bad_input};
use crate::profile::Profile;
use crate::profile::read::{self, EventChoice};
use crate::record::Opened;
use crate::record::folder::RUN_FILE;
use crate::text::Lines;

pub enum Shown {
    Run(Box<Opened>),
    /// One or more.
    Profiles(Vec<Profile>),
}

impl Shown {
    /// A run's folder or its `run.json`, `RUN_DIR:VARIANT`, or a profile's file.
    pub fn open(argument: &str, event: EventChoice) -> Result<Shown> {
        let path = Path::new(argument);
        let folder = if path.ends_with(RUN_FILE) {
            path.with_file_name(".")
        } else {
            path.to_path_buf()
        };
        if folder.is_dir() {
            check_event_of_run(argument, event)?;
            return Ok(Shown::Run(Box::new(Opened::read(&folder)?)));
        }
        if let Some((folder, variant)) = argument.rsplit_once(':')
            && !path.exists()
            && Path::new(folder).is_dir()
        {
            check_event_of_run(argument, event)?;
            let opened = Opened::read(folder.as_ref())?;
            return Ok(Shown::Profiles(vec![opened.profile(variant)?.clone()]));
        }
        read::profiles_of_event(Lines::open(path)?, event).map(Shown::Profiles)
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
