//! Memory contexts, and the two ways of clearing a struct. All of the engine's raw memory is
//! handled here, behind safe types: an allocation borrows its context, and a reset needs `&mut`.
#![allow(unsafe_code)]

mod alloc_set;
mod clear;
mod context;
mod owned;

pub use clear::{c_memset, mem_set};
pub use context::{
    FLAG_EARLY, FLAG_INSIDE, FLAG_LATE, MemoryContext, flag_place, memory_context_reset,
};
pub use owned::{Pbox, Pvec};
