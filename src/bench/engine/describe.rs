//! What the engine's legs and index files show besides times.

use std::collections::HashMap;
use std::path::Path;

use super::legs::BuiltLeg;
use super::{files, queries};
use crate::bench::index_pages::{describe_spgist, index_file, index_of_size};
use crate::bench::stored;
use crate::engine::counter::Counts;
use crate::engine::heap::LONGEST_PLAIN_VALUE;
use crate::engine::rows::Rows;
use crate::error::Result;
use crate::measure::{Facts, Remarks};
use crate::record::{Index, Queries, Warning, hex_digest};
use crate::spec::Collect;
use crate::workload::{Dataset, Experiment};

#[derive(Clone)]
struct Examined {
    index: Index,
    queries: Queries,
}

pub struct Describer<'a> {
    dataset: &'a Dataset,
    collect: Collect,
    /// By digest, so that variants with the same pages share the work.
    examined: HashMap<u64, Examined>,
}

impl<'a> Describer<'a> {
    pub fn new(dataset: &'a Dataset, collect: Collect) -> Self {
        Describer {
            dataset,
            collect,
            examined: HashMap::new(),
        }
    }

    /// `legs` are those of whole rounds. `file` holds the variant's pages if they were wanted.
    pub fn describe(
        &mut self,
        at: usize,
        legs: &[BuiltLeg],
        per_round: usize,
        file: &Path,
    ) -> Result<Facts> {
        let first_round = &legs[..per_round];
        let mut counts = Counts::default();
        for leg in first_round {
            counts.absorb(&leg.built[at].counts);
        }
        let mut facts = Facts {
            counters: stored::counters(&counts),
            ..Facts::default()
        };
        let whole = &first_round[per_round - 1].built[at];
        if whole.pages == 0 {
            return Ok(facts);
        }
        // Every leg starts from the same pages, so a variant that strayed in any leg shows it here.
        let strayed = legs
            .iter()
            .find(|leg| leg.built[at].digest != leg.built[0].digest);
        let digest = strayed.map_or(whole.digest, |leg| leg.built[at].digest);
        if file.exists() {
            let pages = files::read_pages(file)?;
            if let Experiment::Spgist(definition) = &self.dataset.experiment {
                self.examined.entry(digest).or_insert_with(|| Examined {
                    index: describe_spgist(&pages, Some(definition.class)),
                    queries: queries::run(&pages, definition.class, &self.dataset.rows),
                });
            }
            if self.collect.index_files {
                facts.index_file = Some(index_file(pages)?);
            }
        }
        let mut index = Index {
            depth: whole.depth,
            ..index_of_size(whole.pages)
        };
        if let Some(examined) = self.examined.get(&digest).cloned() {
            index = examined.index;
            facts.queries = Some(examined.queries);
        }
        facts.index = Some(Index {
            digest: Some(hex_digest(digest)),
            ..index
        });
        Ok(facts)
    }
}

pub fn differences_from_servers(dataset: &Dataset, collect: Collect) -> Remarks {
    let mut remarks = Remarks::default();
    let mut values = dataset.rows.values().flatten();
    if collect.index_files && values.any(|value| value.0.len() > LONGEST_PLAIN_VALUE) {
        remarks.warnings.push(Warning::UncompressedValues {
            bytes: LONGEST_PLAIN_VALUE,
        });
    }
    let is_btree = matches!(dataset.experiment, Experiment::BtreeConcurrently { .. });
    if is_btree && has_repeated_keys(&dataset.rows) {
        remarks.notes.push(
            "keys repeat, and the engine does not merge them as PostgreSQL 13 and later do, \
             so its btree is larger"
                .into(),
        );
    }
    remarks
}

fn has_repeated_keys(rows: &Rows) -> bool {
    let mut keys: Vec<Option<u32>> = rows
        .values()
        .map(|value| value?.0.try_into().ok().map(u32::from_ne_bytes))
        .collect();
    keys.sort_unstable();
    keys.array_windows().any(|[a, b]| a == b)
}
