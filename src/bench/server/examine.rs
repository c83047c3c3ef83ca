//! What a variant's warm-up build shows: its server and its index.

use super::digests::digest_build;
use super::loaded::LoadedVariant;
use crate::bench::index_pages::{describe_spgist, index_file, index_of_size};
use crate::engine::opclass;
use crate::engine::page::Page;
use crate::error::Result;
use crate::postgres::amcheck::{self, AMCHECK};
use crate::postgres::catalog::server_info;
use crate::postgres::indexes::{self, IndexInfo, total_pages};
use crate::record::{Index, ServerInfo, Warning};
use crate::spec::Collect;

/// `asked` are the settings that any variant sets.
pub fn examine_server(loaded: &mut LoadedVariant, asked: &[&str]) -> Result<()> {
    let mut info = loaded
        .database
        .with_session(|session, _| server_info(session, asked))?;
    let flags = loaded
        .binaries
        .installation()
        .and_then(|installation| installation.compiler_flags());
    if !loaded.database.is_temporary() {
        let started = "SELECT (pg_postmaster_start_time() AT TIME ZONE 'UTC')::text";
        info.started = Some(loaded.database.with_session(|it, _| it.row(started))?);
        let notes = &mut loaded.facts.remarks.notes;
        notes.push("on a running server, WAL is that of the whole server during the build".into());
        if info
            .settings
            .get("io_method")
            .is_some_and(|method| method == "worker")
        {
            notes.push(
                "on a running server, CPU time leaves out the I/O workers, \
             which serve others too"
                    .into(),
            );
        }
    }
    loaded.facts.server = Some(ServerInfo {
        flags,
        binaries: loaded.hashes.clone(),
        ..info
    });
    Ok(())
}

pub fn examine_index(loaded: &mut LoadedVariant, collect: Collect) -> Result<()> {
    let Some(largest) = loaded.indexes.first().cloned() else {
        return Ok(());
    };
    let mut index = index_of_size(total_pages(&loaded.indexes));
    let is_checked = collect.index_facts && largest.method == "spgist" && loaded.indexes.len() == 1;
    if is_checked || collect.index_files {
        match read_pages(loaded, &largest) {
            Ok(pages) => {
                if is_checked {
                    index = describe_spgist(&pages, opclass::named(&largest.opclass));
                    index.checked_by = Some("spgbench".into());
                }
                if collect.index_files {
                    loaded.facts.index_file = Some(index_file(pages)?);
                }
            }
            Err(error) if error.ends_run() => return Err(error),
            Err(error) => {
                let note = format!(
                    "the pages of {}'s index were not read: {error}",
                    loaded.name
                );
                loaded.facts.remarks.notes.push(note);
            }
        }
    }
    if collect.index_facts {
        run_amcheck(loaded, &mut index)?;
    }
    index.rebuilt_pages = vec![index.pages];
    loaded.facts.index = Some(index);
    loaded.takes_digests = collect.index_facts;
    // A hash index is sized by the table's statistics, which its first build updates.
    if largest.method != "hash" {
        digest_build(loaded, &loaded.indexes.clone())?;
    }
    warn_of_attached_indexes(loaded)
}

fn run_amcheck(loaded: &mut LoadedVariant, index: &mut Index) -> Result<()> {
    let built = &loaded.indexes;
    match loaded
        .database
        .with_session(|session, _| amcheck::check(session, built))
    {
        Ok(None) => {}
        Ok(Some(problems)) => {
            index.problems = problems;
            index.checked_by = Some(AMCHECK.into());
        }
        Err(error) if error.sqlstate().is_some() => {
            let note = format!("{AMCHECK} could not check {}'s index: {error}", loaded.name);
            loaded.facts.remarks.notes.push(note);
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

pub fn read_pages(loaded: &mut LoadedVariant, index: &IndexInfo) -> Result<Vec<Page>> {
    let data = loaded.database.cluster().map(|cluster| cluster.data());
    if loaded.database.has_temporary_tables {
        return loaded
            .database
            .with_session(|session, _| index.pages(session, data.as_deref()));
    }
    index.pages(&mut loaded.database.connect()?, data.as_deref())
}

/// An index on a partitioned table adopts a partition's own index, and takes it along when it
/// is dropped for the next build.
fn warn_of_attached_indexes(loaded: &mut LoadedVariant) -> Result<()> {
    let now = loaded
        .database
        .with_session(|session, _| indexes::list(session))?;
    for old in loaded
        .database
        .before
        .indexes
        .iter()
        .filter(|old| !old.is_partition)
    {
        if now
            .iter()
            .any(|index| index.name == old.name && index.is_partition)
        {
            loaded.facts.remarks.warnings.push(Warning::AdoptedIndex {
                index: old.name.clone(),
            });
        }
    }
    Ok(())
}
