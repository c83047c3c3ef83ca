//! The digests of a variant's builds, which tell whether two variants make the same index.

use super::contender::Contender;
use crate::error::{Result, failure};
use crate::os::stop::Stop;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::postgres::page_digest;
use crate::record::{IndexIdentity, hex_digest};
use crate::units;

/// A build that makes random choices hardly repeats itself this often.
const MOST_DIGESTED_BUILDS: usize = 8;

impl Contender {
    /// Adds the digest of the build that has just ended. Where the pages cannot be read, a note
    /// says why.
    pub fn digest_build(&mut self, built: &[IndexInfo]) -> Result<()> {
        let Some(index) = self.facts.index.as_ref().filter(|_| self.takes_digests) else {
            return Ok(());
        };
        if index.rebuilt_digests.len() == MOST_DIGESTED_BUILDS || index.varies() {
            return Ok(());
        }
        match self.digest_of(built) {
            Ok(digest) => {
                if let Some(index) = &mut self.facts.index {
                    index.rebuilt_digests.push(hex_digest(digest));
                    index.digest = index.rebuilt_digests.first().cloned();
                }
            }
            Err(error) if error.ends_run() => return Err(error),
            Err(error) => {
                self.takes_digests = false;
                self.facts.remarks.notes.push(format!(
                    "the pages of {}'s index have no digest, so they are not compared: {error}",
                    self.name
                ));
            }
        }
        Ok(())
    }

    fn digest_of(&mut self, built: &[IndexInfo]) -> Result<u64> {
        let workspace = &mut self.workspace;
        let is_logged = built.iter().all(|index| index.is_permanent);
        // The pages of a temporary index lie in its own backend's memory.
        if workspace.has_temporary_tables && !is_logged {
            return workspace
                .with_session(|session, _| page_digest::through_pageinspect(session, built));
        }
        let Some(data) = workspace.cluster().map(|cluster| cluster.data()) else {
            let mut session = workspace.connect()?;
            check_spares_cache(&mut session, built)?;
            return page_digest::through_pageinspect(&mut session, built);
        };
        if is_logged {
            workspace.connect()?.execute("CHECKPOINT")?;
        } else {
            // Only a shutdown writes the pages of an unlogged index.
            workspace.restart()?;
        }
        page_digest::of_files(&data, built, Stop::of_run())
    }
}

/// pageinspect reads through shared buffers. PostgreSQL's own scans stop doing that at a quarter
/// of them, so as not to push out what others need.
fn check_spares_cache(session: &mut Session, built: &[IndexInfo]) -> Result<()> {
    let row = session.row(
        "SELECT setting::int8 * current_setting('block_size')::int8 / 4
         FROM pg_settings WHERE name = 'shared_buffers'",
    )?;
    let most: u64 = row.number(0);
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
pub fn with_differing_indexes(contenders: &[Option<Contender>], live: &[usize]) -> Vec<usize> {
    let Some(Some(baseline)) = contenders.first().filter(|_| live.contains(&0)) else {
        return Vec::new();
    };
    let differs = |other: &Contender| {
        let indexes = other
            .facts
            .index
            .as_ref()
            .zip(baseline.facts.index.as_ref());
        other.workspace.loaded.statement == baseline.workspace.loaded.statement
            && indexes.is_some_and(|(own, expected)| {
                own.identity_with(expected) == IndexIdentity::Different
            })
    };
    let mut positions: Vec<usize> = live.to_vec();
    positions.retain(|at| contenders[*at].as_ref().is_some_and(differs));
    if !positions.is_empty() {
        positions.insert(0, 0);
    }
    positions
}
