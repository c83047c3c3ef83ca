//! Where time goes: samplers, readers of other tools' files, and one model for both.

pub mod compare;
mod coverage;
mod function;
pub mod lines;
mod model;
pub mod names;
pub mod narrow;
pub mod read;
mod recording;
pub mod sample;
pub mod sources;
mod stacks;

pub use coverage::Coverage;
pub use function::Function;
pub use model::Profile;
pub use recording::{Recording, ReplacedFile};
pub use stacks::{FrameId, Stacks};
