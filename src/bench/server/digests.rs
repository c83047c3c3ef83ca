//! The digests of a variant's builds, which tell whether two variants make the same index.

use super::loaded::LoadedVariant;
use crate::error::{Result, failure};
use crate::os::stop::Stop;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::postgres::page_digest;
use crate::record::{IndexIdentity, hex_digest};
use crate::units;

/// A build that makes random choices hardly repeats itself this often.
const MOST_DIGESTED_BUILDS: usize = 8;

/// Adds the digest of the build that has just ended. Where the pages cannot be read, a note
/// says why.
pub fn digest_build(loaded: &mut LoadedVariant, built: &[IndexInfo]) -> Result<()> {
    let Some(index) = loaded.facts.index.as_ref().filter(|_| loaded.takes_digests) else {
        return Ok(());
    };
    if index.rebuilt_digests.len() == MOST_DIGESTED_BUILDS || index.varies() {
        return Ok(());
    }
    match digest_of(loaded, built) {
        Ok(digest) => {
            if let Some(index) = &mut loaded.facts.index {
                index.rebuilt_digests.push(hex_digest(digest));
                index.digest = index.rebuilt_digests.first().cloned();
            }
        }
        Err(error) if error.ends_run() => return Err(error),
        Err(error) => {
            loaded.takes_digests = false;
            loaded.facts.remarks.notes.push(format!(
                "the pages of {}'s index have no digest, so they are not compared: {error}",
                loaded.name
            ));
        }
    }
    Ok(())
}

fn digest_of(loaded: &mut LoadedVariant, built: &[IndexInfo]) -> Result<u64> {
    let database = &mut loaded.database;
    let is_logged = built.iter().all(|index| index.is_permanent);
    // The pages of a temporary index lie in its own backend's memory.
    if database.has_temporary_tables && !is_logged {
        return database
            .with_session(|session, _| page_digest::through_pageinspect(session, built));
    }
    let Some(data) = database.cluster().map(|cluster| cluster.data()) else {
        let mut session = database.connect()?;
        check_spares_cache(&mut session, built)?;
        return page_digest::through_pageinspect(&mut session, built);
    };
    if is_logged {
        database.connect()?.execute("CHECKPOINT")?;
    } else {
        // Only a shutdown writes the pages of an unlogged index.
        database.restart()?;
    }
    page_digest::of_files(&data, built, Stop::of_run())
}

/// pageinspect reads through shared buffers. PostgreSQL's own scans stop doing that at a quarter
/// of them, so as not to push out what others need.
fn check_spares_cache(session: &mut Session, built: &[IndexInfo]) -> Result<()> {
    let most: u64 = session.row(
        "SELECT setting::int8 * current_setting('block_size')::int8 / 4
         FROM pg_settings WHERE name = 'shared_buffers'",
    )?;

    if built.iter().map(|index| index.bytes).sum::<u64>() > most {
        return Err(failure!(
            "reading over {} would crowd the running server's shared_buffers; give --server a \
             folder of binaries",
            units::bytes(most)
        ));
    }
    Ok(())
}

/// The positions of the `live` variants that steadily build another index than the baseline does
/// from the same statement, after the baseline's own position. Empty if there are none.
pub fn with_differing_indexes(
    loaded_variants: &[Option<LoadedVariant>],
    live: &[usize],
) -> Vec<usize> {
    let Some(Some(baseline)) = loaded_variants.first().filter(|_| live.contains(&0)) else {
        return Vec::new();
    };
    let differs = |other: &LoadedVariant| {
        let indexes = other
            .facts
            .index
            .as_ref()
            .zip(baseline.facts.index.as_ref());
        other.database.set_up.statement == baseline.database.set_up.statement
            && indexes.is_some_and(|(own, expected)| {
                own.identity_with(expected) == IndexIdentity::Different
            })
    };
    let mut positions: Vec<usize> = live.to_vec();
    positions.retain(|at| loaded_variants[*at].as_ref().is_some_and(differs));
    if !positions.is_empty() {
        positions.insert(0, 0);
    }
    positions
}
