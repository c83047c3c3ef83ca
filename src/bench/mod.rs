//! The two things that can be measured.

pub mod stored;
