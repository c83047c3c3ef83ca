//! `spgbench cache`: what `--git` has compiled and kept.

use serde::Serialize;

use super::reply::Reply;
use crate::error::Result;
use crate::postgres::compile::cache::{self, CacheEntry};
use crate::report::plain;
use crate::report::sections::{Section, Table};
use crate::units;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum CacheAction {
    /// Show what is kept
    List,
    /// Remove all that no run is using
    Clear,
}

#[derive(Serialize)]
struct CacheJson {
    folder: String,
    bytes: u64,
    /// The entries that are kept, or those that were removed.
    entries: Vec<CacheEntry>,
}

pub fn run(action: CacheAction, prints_json: bool) -> Result<Reply> {
    let (entries, verb) = match action {
        CacheAction::List => (cache::list()?, "holds"),
        CacheAction::Clear => (cache::clear()?, "was cleared of"),
    };
    let found = CacheJson {
        folder: cache::folder()?.to_string_lossy().into_owned(),
        bytes: entries.iter().map(|entry| entry.bytes).sum(),
        entries,
    };
    if prints_json {
        return Reply::json(&found);
    }
    let lead = format!("{} {verb} {}.", found.folder, units::bytes(found.bytes));
    let row = |entry: &CacheEntry| {
        vec![
            entry.repository.clone(),
            units::short_commit(&entry.commit),
            entry.subject.clone(),
            entry.kind.name().into(),
            units::bytes(entry.bytes),
            entry.last_used.clone(),
        ]
    };
    let header = [
        "repository",
        "commit",
        "subject",
        "kind",
        "size",
        "last used",
    ];
    let mut sections = vec![Section::Lead(lead)];
    sections.extend(Table::new("Entries", header, found.entries.iter().map(row)).into_section());
    Ok(Reply::success(plain::terminal(&sections)))
}
