//! Where time goes: samplers, readers of other tools' files, and one model for both.

pub mod compare;
mod coverage;
mod function;
mod model;
pub mod names;
pub mod narrow;
pub mod read;
pub mod sample;
mod stacks;

pub use coverage::{Coverage, Skipped};
pub use function::Function;
pub use model::Profile;
pub use stacks::{FrameId, Stacks};
