//! `spgbench compare`: two profiles, function by function.

use serde::Serialize;

use super::reply::Reply;
use super::results_folder::{Destination, shown_path};
use super::shown::Shown;
use crate::error::{Result, bad_input};
use crate::profile::Profile;
use crate::profile::compare::{Change, aligned, changes};
use crate::report::{self, COMPARISON_FILES, answer, functions, plain};

pub struct CompareRequest {
    pub before: String,
    /// `None` if `before` holds both profiles.
    pub after: Option<String>,
    /// How many functions each table lists.
    pub top: usize,
    pub destination: Destination,
}

#[derive(Serialize)]
struct ComparisonJson<'a> {
    before: &'a str,
    after: &'a str,
    symbols: Vec<Change>,
}

pub fn run(request: &CompareRequest) -> Result<Reply> {
    let destination = &request.destination;
    let [before, after] = both_profiles(request)?;
    let after = aligned(&before, &after);
    let blocks = functions::comparison(&before, &after, request.top);
    let mut text = plain::terminal(&blocks);
    let has_flamegraphs = before.stacks.is_some() && after.stacks.is_some();
    if destination.folder.is_some() || (has_flamegraphs && !destination.prints_json) {
        let output = destination.claim("compare", &COMPARISON_FILES.map(String::from))?;
        report::write_comparison(&before, &after, &blocks, &output)?;
        text += &format!(
            "\nReport: {}\n",
            shown_path(&output.path().join("compare.html"))
        );
        output.commit()?;
    }
    if destination.prints_json {
        let symbols = changes(&before, &after);
        return Reply::json(&ComparisonJson {
            before: &before.title,
            after: &after.title,
            symbols,
        });
    }
    Ok(Reply::success(text))
}

fn both_profiles(request: &CompareRequest) -> Result<[Profile; 2]> {
    let mut found = profiles_in(&request.before)?;
    if let Some(argument) = &request.after {
        found.truncate(1);
        found.extend(profiles_in(argument)?);
        if found[0].title == found[1].title {
            found[0].title.clone_from(&request.before);
            found[1].title.clone_from(argument);
        }
    }
    found.truncate(2);
    found.try_into().map_err(|_| {
        bad_input!(
            "{} holds one profile; name a second to compare it with",
            request.before
        )
    })
}

/// A run stands for its baseline, and then for the variant that it is about.
fn profiles_in(argument: &str) -> Result<Vec<Profile>> {
    let opened = match Shown::open(argument)? {
        Shown::Profiles(profiles) => return Ok(profiles),
        Shown::Run(opened) => opened,
    };
    let mut profiles = vec![opened.profile(&opened.run.baseline().name)?.clone()];
    if let Some(subject) = answer::subject(&opened.run).filter(|subject| subject.profile.is_some())
    {
        profiles.push(opened.profile(&subject.name)?.clone());
    }
    Ok(profiles)
}
