//! Callgrind's files in the cache, so that code that has not changed is counted only once.

use std::fs;

use super::count::Counted;
use super::loaded::LoadedVariant;
use super::same_rows::indexed_tables;
use crate::bench::callgrind;
use crate::config::digest_of;
use crate::error::Result;
use crate::os::machine;
use crate::postgres::compile::CacheFolder;
use crate::postgres::compile::cache::CacheKind;
use crate::profile::read;
use crate::profile::work::Costs;

/// Stands for the folder of a compiled installation, which is another in every run.
const ROOT: &str = "$SPGBENCH_INSTALLATION";
const FILES: [&str; 2] = ["first", "repeat"];
const ROWS: &str = "rows";

/// The counts of one build on a cut of its table.
pub struct CutCounts<T> {
    pub rows: u64,
    pub first: T,
    /// Of a build that draws random numbers.
    pub repeat: Option<T>,
}

pub struct CachedCounts {
    folder: CacheFolder,
    root: String,
    subject: String,
}

impl CachedCounts {
    /// For the first `limit` rows of each indexed table. `build` holds whatever else shapes the
    /// build besides the variant's own code and settings. `None` where the code is not known.
    pub fn of(loaded: &mut LoadedVariant, limit: u64, build: &str) -> Result<Option<Self>> {
        // An imported table's definition is not in the key.
        if loaded.hashes.is_empty() || loaded.database.holds_import {
            return Ok(None);
        }
        let mut rows_in_order: Vec<Option<String>> = Vec::new();
        for table in indexed_tables(loaded) {
            let sql = format!(
                "SET LOCAL extra_float_digits = 3; \
                 SELECT md5(string_agg(md5(ROW(source.*)::text), '')) \
                 FROM (SELECT * FROM ONLY {table} LIMIT {limit}) source"
            );
            rows_in_order.push(loaded.database.with_session(|it, _| it.row(&sql))?);
        }
        let for_postmaster = loaded.database.cluster().map(|it| it.settings.clone());
        let key = digest_of(&(
            // The C library picks its routines by processor.
            (callgrind::version(), machine::processor()),
            (&loaded.hashes, loaded.binaries.code_key()),
            (for_postmaster, loaded.database.chosen_settings()),
            (&loaded.database.set_up.statement, build, rows_in_order),
        ));
        let root = loaded.binaries.compiled().map(|compiled| compiled.root());
        Ok(
            CacheFolder::of(CacheKind::Counts, &key).map(|folder| CachedCounts {
                folder,
                root: root.map_or(ROOT.into(), |root| root.display().to_string()),
                subject: loaded.name.clone(),
            }),
        )
    }

    pub fn exist(&self) -> bool {
        self.folder.read(|_| Some(())).is_some()
    }

    pub fn read(&self) -> Option<CutCounts<Costs>> {
        self.folder.read(|folder| {
            let [first, repeat] = FILES.map(|name| {
                let text = fs::read_to_string(folder.join(name)).ok()?;
                read::counts(&text.replace(ROOT, &self.root)).ok()
            });
            Some(CutCounts {
                rows: fs::read_to_string(folder.join(ROWS)).ok()?.parse().ok()?,
                first: first?,
                repeat,
            })
        })
    }

    pub fn write(&self, counts: &CutCounts<Counted>) {
        self.folder.write(&self.subject, |folder| {
            fs::create_dir(folder)?;
            let all = [&counts.first].into_iter().chain(&counts.repeat);
            for (name, counted) in FILES.into_iter().zip(all) {
                fs::write(folder.join(name), counted.text.replace(&self.root, ROOT))?;
            }
            fs::write(folder.join(ROWS), counts.rows.to_string())
        });
    }
}
