//! What the runs of one study share.

use std::rc::Rc;

use super::importer::TableImporter;
use crate::config::ServerSource;
use crate::error::Result;
use crate::os::stop::Stop;
use crate::postgres::cluster::{Cluster, Installation};

#[derive(Default)]
pub struct ServerCache {
    /// Clusters as `initdb` left them. A copy is much quicker.
    blanks: Vec<(ServerSource, Cluster)>,
    /// For `--from`, once the user has agreed. It reads the table once.
    pub importer: Option<Rc<TableImporter>>,
}

impl ServerCache {
    /// A new cluster for `installation`, which holds the code of `source`.
    pub(super) fn cluster(
        &mut self,
        source: &ServerSource,
        installation: &Installation,
        stop: Stop,
    ) -> Result<Cluster> {
        if let Some((_, blank)) = self.blanks.iter().find(|(known, _)| known == source) {
            return blank.copy(installation, stop);
        }
        let blank = Cluster::create(installation, stop)?;
        let copy = blank.copy(installation, stop);
        self.blanks.push((source.clone(), blank));
        copy
    }
}
