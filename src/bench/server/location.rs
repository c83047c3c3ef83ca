//! What a test database stands on.

use super::blank::blank_cluster;
use super::code::Binaries;
use crate::config::ServerSource;
use crate::error::Result;
use crate::os::stop::Stop;
use crate::postgres::cluster::Cluster;
use crate::postgres::locale::Locale;
use crate::postgres::scratch::ScratchDatabase;

pub enum Location {
    /// A cluster that we started.
    Temporary(Cluster),
    /// A database of ours on the user's server.
    Borrowed(ScratchDatabase),
}

impl Location {
    pub fn new(
        source: &ServerSource,
        binaries: &Binaries,
        locale: &Locale,
        stop: Stop,
    ) -> Result<Location> {
        if let ServerSource::Running(address) = source {
            return ScratchDatabase::create(address, locale, stop).map(Location::Borrowed);
        }
        let installation = binaries
            .installation()
            .expect("only a running server has no binaries of ours");
        let mut cluster = blank_cluster(binaries, installation, stop)?;
        cluster.use_locale(locale)?;
        Ok(Location::Temporary(cluster))
    }
}
