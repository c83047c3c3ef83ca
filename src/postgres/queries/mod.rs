//! Queries through a new index: are their results a sequential scan's, how many pages do they read,
//! and how long do they take?

mod checked;
mod explain;
mod running;
mod typical;

pub use checked::{Answers, CheckedQueries};
pub use typical::{SearchableKey, TypicalQueries};
