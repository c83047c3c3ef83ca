//! Exact calls by call site, with no outside tool.
//!
//! Each function begins with `count_call`, and that does nothing in the copies that are timed. One
//! further copy of the hot path counts. The functions off that path exist only once, so they test a
//! flag, which only a process that is not timed sets.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::layout::COUNTING_COPY;

/// Both are addresses in this process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub returns_to: usize,
    /// Somewhere in the function that was called.
    pub callee: usize,
}

thread_local! {
    static IS_COUNTING: Cell<bool> = const { Cell::new(false) };
    static CALLS: RefCell<FxHashMap<Call, u64>> = RefCell::default();
}

/// The calls that `work` makes on this thread. It must run the counting copy.
pub fn counted<T>(work: impl FnOnce() -> T) -> (T, FxHashMap<Call, u64>) {
    IS_COUNTING.set(true);
    let result = work();
    IS_COUNTING.set(false);
    (result, CALLS.take())
}

/// Opens a function that is not on the hot path.
#[inline(always)]
pub fn count_call() {
    count_call_in::<COUNTING_COPY>();
}

#[inline(always)]
pub fn count_call_in<const L: usize>() {
    if L == COUNTING_COPY && IS_COUNTING.get() {
        std::hint::cold_path();
        add(this_call());
    }
}

#[inline(never)]
fn add(call: Call) {
    CALLS.with_borrow_mut(|calls| *calls.entry(call).or_default() += 1);
}

/// The call of the function that this is inlined into.
#[inline(always)]
fn this_call() -> Call {
    /// A frame that must be aligned beyond the stack's own alignment always has a frame pointer.
    #[repr(align(32))]
    struct Aligned(#[expect(dead_code)] u8);
    let aligned = std::mem::MaybeUninit::<Aligned>::uninit();
    let (returns_to, callee);
    // SAFETY: `aligned` makes the compiler set the frame pointer up before this, and the word after
    // the one that it points to is the return address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "/* {} */ mov {}, [rbp + 8]",
            "lea {}, [rip]",
            in(reg) aligned.as_ptr(),
            lateout(reg) returns_to,
            lateout(reg) callee,
            options(nostack, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "/* {} */ ldr {}, [x29, 8]",
            "adr {}, .",
            in(reg) aligned.as_ptr(),
            lateout(reg) returns_to,
            lateout(reg) callee,
            options(nostack, preserves_flags),
        );
    }
    Call { returns_to, callee }
}
