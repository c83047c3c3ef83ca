//! The search of `hunt`, apart from the runs that it asks for.

mod alone;
mod reading;
mod search;
mod shapes;
mod summary;
mod suspect;
#[cfg(test)]
mod tests;

pub use alone::{Ending, SoloRun};
pub use reading::{Observation, Reading, Sighting};
pub use search::{ConfirmedLoss, Hunted, MOST_CONFIRMATIONS, MOST_LOSSES, Scout, hunt};
pub use summary::{loss_file, summarise};
pub use suspect::Suspect;
