//! Follows a build that someone else runs. It only reads the server's views, each time in a short
//! transaction of its own, and takes no lock on the table.

mod find;
mod monitor;
mod progress_rate;

pub use find::{Found, find};
