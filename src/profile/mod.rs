//! Where time goes and why: samplers, exact counts, readers of other tools' files, one model for
//! them all, and the causes and leads that follow from it.

pub mod causes;
pub mod compare;
mod coverage;
mod function;
pub mod leads;
pub mod lines;
pub mod machine_code;
mod model;
pub mod names;
pub mod narrow;
pub mod pprof;
pub mod read;
mod recording;
pub mod sample;
pub mod sources;
mod stacks;
pub mod work;

pub use coverage::Coverage;
pub use function::Function;
pub use model::Profile;
pub use recording::{Recording, ReplacedFile};
pub use stacks::{FrameId, Stacks};
