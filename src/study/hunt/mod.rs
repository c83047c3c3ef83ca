//! `hunt`: a search over shapes for the table on which a change loses most.

mod alone;
mod command;
mod reading;
mod runs;
mod search;
mod shapes;
mod summary;
mod suspect;
#[cfg(test)]
mod tests;

pub use command::HuntStudy;
