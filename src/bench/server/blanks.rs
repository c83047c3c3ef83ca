//! Clusters as `initdb` left them. For a command of many short runs, a copy is much quicker.

use crate::error::Result;
use crate::os::stop::Stop;
use crate::postgres::cluster::{Cluster, Installation};
use crate::spec::ServerSource;

#[derive(Default)]
pub struct BlankClusters(Vec<(ServerSource, Cluster)>);

impl BlankClusters {
    /// A new cluster for `installation`, which holds the code of `source`.
    pub(super) fn cluster(
        &mut self,
        source: &ServerSource,
        installation: &Installation,
        stop: Stop,
    ) -> Result<Cluster> {
        if let Some((_, blank)) = self.0.iter().find(|(known, _)| known == source) {
            return blank.copy(installation, stop);
        }
        let blank = Cluster::create(installation, stop)?;
        let copy = blank.copy(installation, stop);
        self.0.push((source.clone(), blank));
        copy
    }
}
