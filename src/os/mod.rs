//! What we ask of Linux: clocks, memory, processes, signals and scratch folders.

pub mod clock;
pub mod disk;
pub mod machine;
pub mod objdump;
pub mod process;
pub mod scratch;
pub mod steal;
pub mod stop;
