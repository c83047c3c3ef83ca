//! The flags of `watch`.

use super::config_flags::EndingFlags;
use crate::app::watch::WatchRequest;
use crate::error::Result;
use crate::postgres::connect::Address;

const EXAMPLES: &str = "\
Examples:
  spgbench watch postgresql://db/shop
  spgbench watch postgresql://db/shop --follow
  spgbench watch postgresql://db/shop --pid 4711 --timeout 60

It only reads. Ctrl-C ends the watching and writes the report, and the build goes on.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct WatchArgs {
    /// The server on which indexes are being built
    url: String,
    /// Watch only this backend [default: all that are building]
    #[arg(long, value_name = "N")]
    pid: Option<i32>,
    /// Wait for a build, and go on to later ones until their connections have closed
    #[arg(long)]
    follow: bool,
    /// Do not sample the build, even if it runs on this machine
    #[arg(long)]
    no_profile: bool,
    /// Print every table and note
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    ending: EndingFlags,
}

impl WatchArgs {
    pub fn request(&self) -> Result<WatchRequest> {
        Ok(WatchRequest {
            address: Address::of_argument("watch", &self.url)?,
            pid: self.pid,
            follows: self.follow,
            is_profiled: !self.no_profile,
            is_full: self.full,
            timeout: self.ending.timeout,
            destination: self.ending.destination(),
        })
    }
}
