//! The generic context: it checks a request and hands it to the allocator's method table.

use std::cell::Cell;
use std::ptr::NonNull;

use super::alloc_set::{AllocSet, Chunk, alloc_set_alloc, alloc_set_free, alloc_set_reset};
use crate::engine::counter::{Counter, count};
use crate::engine::layout::scatter;
use crate::engine::toggle::{Toggle, Toggles};

const MAX_REQUEST: usize = (1 << 30) - 1;

/// Who keeps the flag that says "nothing allocated since the last reset": the allocator, ...
pub const FLAG_INSIDE: u8 = 0;
/// ... or the generic context, which clears it before calling the allocator, ...
pub const FLAG_EARLY: u8 = 1;
/// ... or after.
pub const FLAG_LATE: u8 = 2;

pub fn flag_place(toggles: Toggles) -> u8 {
    if toggles.has(Toggle::IsResetLate) {
        FLAG_LATE
    } else if toggles.has(Toggle::IsReset) {
        FLAG_EARLY
    } else {
        FLAG_INSIDE
    }
}

type AllocFn = fn(&MemoryContext, usize) -> NonNull<u8>;

struct Methods {
    alloc: AllocFn,
    free: unsafe fn(&MemoryContext, NonNull<u8>),
    reset: fn(&mut MemoryContext),
}

pub struct MemoryContext {
    // Each place of the flag is compiled on its own, since a tail call cannot be a run-time choice.
    // Reaching them through a pointer costs every variant the same.
    palloc: AllocFn,
    reset: fn(&mut MemoryContext),
    methods: &'static Methods,
    pub(super) is_reset: Cell<bool>,
    pub(super) set: AllocSet,
}

impl MemoryContext {
    pub fn new<const L: usize>(toggles: Toggles) -> MemoryContext {
        match flag_place(toggles) {
            FLAG_INSIDE => Self::with_flag::<L, FLAG_INSIDE, true>(),
            FLAG_EARLY => Self::with_flag::<L, FLAG_EARLY, false>(),
            _ => Self::with_flag::<L, FLAG_LATE, false>(),
        }
    }

    fn with_flag<const L: usize, const FLAG: u8, const INSIDE: bool>() -> MemoryContext {
        MemoryContext {
            palloc: memory_context_alloc::<L, FLAG>,
            reset: memory_context_reset::<L, FLAG>,
            methods: &Methods {
                alloc: alloc_set_alloc::<L, INSIDE>,
                free: alloc_set_free::<L>,
                reset: alloc_set_reset::<L, INSIDE>,
            },
            is_reset: Cell::new(true),
            set: AllocSet::default(),
        }
    }

    /// `size` uninitialised bytes, aligned to 8, that last until they are freed or reset.
    #[inline(always)]
    pub(super) fn palloc(&self, size: usize) -> NonNull<u8> {
        (self.palloc)(self, size)
    }

    #[inline(always)]
    pub fn reset(&mut self) {
        (self.reset)(self);
    }
}

#[inline(never)]
fn memory_context_alloc<const L: usize, const FLAG: u8>(
    context: &MemoryContext,
    size: usize,
) -> NonNull<u8> {
    scatter!(L);
    if size > MAX_REQUEST {
        // Readers refuse values long before this, so only a bug gets here. Not unwinding keeps the
        // function free of a stack frame.
        std::process::abort();
    }
    if FLAG == FLAG_EARLY {
        count(Counter::AllocationsWritingFlag);
        context.is_reset.set(false);
    }
    let memory = (context.methods.alloc)(context, size);
    if FLAG == FLAG_LATE {
        count(Counter::AllocationsWritingFlag);
        context.is_reset.set(false);
    }
    memory
}

#[inline(never)]
pub fn memory_context_reset<const L: usize, const FLAG: u8>(context: &mut MemoryContext) {
    scatter!(L);
    if FLAG == FLAG_INSIDE {
        (context.methods.reset)(context);
    } else if context.is_reset.get() {
        // Seeing the flag here, without the indirect call, is the `is-reset` toggle.
        count(Counter::ResetsByFlag);
    } else {
        (context.methods.reset)(context);
        context.is_reset.set(true);
    }
}

/// # Safety
/// `memory` came from `palloc` of a context that is still borrowed, and is not used again.
#[inline(never)]
pub(super) unsafe fn pfree<const L: usize>(memory: NonNull<u8>) {
    scatter!(L);
    count(Counter::Frees);
    // SAFETY: a live chunk's header names its context, which cannot move while it is borrowed.
    unsafe {
        let context = &*Chunk::of(memory).as_ref().owner.cast::<MemoryContext>();
        (context.methods.free)(context, memory);
    }
}
