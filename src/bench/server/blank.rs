//! Blank clusters, which come from the cache, since a copy is ten times quicker than `initdb`.

use super::code::Binaries;
use crate::error::Result;
use crate::os::stop::Stop;
use crate::postgres::cluster::{Cluster, Installation};
use crate::postgres::compile::CacheFolder;
use crate::postgres::compile::cache::CacheKind;

/// `installation` is that of the `binaries`.
pub fn blank_cluster(
    binaries: &Binaries,
    installation: &Installation,
    stop: Stop,
) -> Result<Cluster> {
    // `initdb` writes the machine's time zone into the configuration.
    let key = format!(
        "{} {} {:?}",
        binaries.server_key(),
        nix::unistd::geteuid(),
        std::env::var_os("TZ")
    );
    let Some(cached) = CacheFolder::of(CacheKind::Cluster, &key) else {
        return Cluster::create(installation, stop);
    };
    if let Some(copy) = cached.read(|data| Cluster::from_data(data, installation, stop).ok()) {
        return Ok(copy);
    }
    let cluster = Cluster::create(installation, stop)?;
    let subject = format!("PostgreSQL {}", installation.version_text);
    cached.write(&subject, |data| cluster.copy_data_to(data));
    Ok(cluster)
}
