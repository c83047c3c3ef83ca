//! What a workspace stands on.

use super::blanks::BlankClusters;
use super::code::Binaries;
use crate::error::Result;
use crate::os::stop::Stop;
use crate::postgres::cluster::Cluster;
use crate::postgres::locale::Locale;
use crate::postgres::scratch::ScratchDatabase;
use crate::spec::ServerSource;

pub enum Ground {
    /// A cluster that we started.
    Temporary(Cluster),
    /// A database of ours on the user's server.
    Borrowed(ScratchDatabase),
}

impl Ground {
    /// `blanks` spare a temporary cluster its `initdb`.
    pub fn new(
        source: &ServerSource,
        binaries: &Binaries,
        locale: &Locale,
        blanks: Option<&mut BlankClusters>,
        stop: Stop,
    ) -> Result<Ground> {
        if let ServerSource::Running(address) = source {
            return ScratchDatabase::create(address, locale, stop).map(Ground::Borrowed);
        }
        let installation = binaries
            .installation()
            .expect("only a running server has no binaries of ours");
        let mut cluster = match blanks {
            Some(blanks) => blanks.cluster(source, installation, stop)?,
            None => Cluster::create(installation, stop)?,
        };
        cluster.use_locale(locale)?;
        Ok(Ground::Temporary(cluster))
    }
}
