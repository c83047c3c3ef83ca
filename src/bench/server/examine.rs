//! What a variant's trial build shows: its server and its index.

use super::contender::Contender;
use crate::bench::index_pages::{describe_spgist, index_file, index_of_size};
use crate::engine::opclass;
use crate::engine::page::Page;
use crate::error::Result;
use crate::postgres::amcheck::{self, AMCHECK};
use crate::postgres::catalog::server_info;
use crate::postgres::indexes::{self, IndexInfo, total_pages};
use crate::record::{Index, ServerInfo};
use crate::spec::Collect;

impl Contender {
    /// `asked` are the settings that any variant sets.
    pub fn examine_server(&mut self, asked: &[&str]) -> Result<()> {
        let info = self
            .workspace
            .with_session(|session, _| server_info(session, asked))?;
        let flags = self
            .binaries
            .installation()
            .and_then(|installation| installation.compiler_flags());
        if !self.workspace.is_temporary() {
            let notes = &mut self.facts.remarks.notes;
            notes.push(
                "on a running server, WAL is that of the whole server during the build".into(),
            );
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
        self.facts.server = Some(ServerInfo {
            flags,
            binaries: self.hashes.clone(),
            ..info
        });
        Ok(())
    }

    pub fn examine_index(&mut self, collect: Collect) -> Result<()> {
        let Some(largest) = self.indexes.first().cloned() else {
            return Ok(());
        };
        let mut index = index_of_size(total_pages(&self.indexes));
        let is_checked =
            collect.index_facts && largest.method == "spgist" && self.indexes.len() == 1;
        if is_checked || collect.index_files {
            match self.read_pages(&largest) {
                Ok(pages) => {
                    if is_checked {
                        index = describe_spgist(&pages, opclass::named(&largest.opclass));
                        index.checked_by = Some("spgbench".into());
                    }
                    if collect.index_files {
                        self.facts.index_file = Some(index_file(pages)?);
                    }
                }
                Err(error) if error.ends_run() => return Err(error),
                Err(error) => {
                    let note = format!("the pages of {}'s index were not read: {error}", self.name);
                    self.facts.remarks.notes.push(note);
                }
            }
        }
        if collect.index_facts {
            self.run_amcheck(&mut index)?;
        }
        index.rebuilt_pages = vec![index.pages];
        self.facts.index = Some(index);
        self.takes_digests = collect.index_facts;
        // A hash index is sized by the table's statistics, which its first build updates.
        if largest.method != "hash" {
            self.digest_build(&self.indexes.clone())?;
        }
        self.warn_of_attached_indexes()
    }

    fn run_amcheck(&mut self, index: &mut Index) -> Result<()> {
        let built = &self.indexes;
        match self
            .workspace
            .with_session(|session, _| amcheck::check(session, built))
        {
            Ok(None) => {}
            Ok(Some(problems)) => {
                index.problems = problems;
                index.checked_by = Some(AMCHECK.into());
            }
            Err(error) if error.sqlstate().is_some() => {
                let note = format!("{AMCHECK} could not check {}'s index: {error}", self.name);
                self.facts.remarks.notes.push(note);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn read_pages(&mut self, index: &IndexInfo) -> Result<Vec<Page>> {
        let data = self.workspace.cluster().map(|cluster| cluster.data());
        if self.workspace.has_temporary_tables {
            return self
                .workspace
                .with_session(|session, _| index.pages(session, data.as_deref()));
        }
        index.pages(&mut self.workspace.connect()?, data.as_deref())
    }

    /// An index on a partitioned table adopts a partition's own index, and takes it along when it
    /// is dropped for the next build.
    fn warn_of_attached_indexes(&mut self) -> Result<()> {
        let now = self
            .workspace
            .with_session(|session, _| indexes::list(session))?;
        for old in self
            .workspace
            .before
            .indexes
            .iter()
            .filter(|old| !old.is_partition)
        {
            if now
                .iter()
                .any(|index| index.name == old.name && index.is_partition)
            {
                self.facts.remarks.warnings.push(format!(
                    "the statement adopts the existing index {}, but the timed builds make it anew",
                    old.name
                ));
            }
        }
        Ok(())
    }
}
