//! The two sides of the `memset` toggle.

use std::hint::black_box;

use bytemuck::Zeroable;

use crate::engine::calls::count_call;
use crate::engine::layout::COUNTING_COPY;

/// The C library counts no calls, so the counting copy calls this namesake too.
#[inline(never)]
fn memset() {
    count_call();
}

/// Calls the C library. The hidden length keeps the compiler from expanding the call in place.
#[inline(always)]
pub fn c_memset<const L: usize, T: Zeroable + Copy>(target: &mut T) {
    if L == COUNTING_COPY {
        memset();
    }
    // SAFETY: the length is `T`'s own, and all zeros is a valid `T`.
    unsafe {
        libc::memset(
            std::ptr::from_mut(target).cast(),
            0,
            black_box(size_of::<T>()),
        )
    };
}

/// Stores zero words in line. Volatile keeps the compiler from turning the loop back into a call.
#[inline(always)]
pub fn mem_set<T: Zeroable + Copy>(target: &mut T) {
    const { assert!(align_of::<T>() >= 8) };
    let words = std::ptr::from_mut(target).cast::<u64>();
    for word in 0..size_of::<T>() / 8 {
        // SAFETY: `T` is a whole number of aligned words, and all zeros is a valid `T`.
        unsafe { words.add(word).write_volatile(0) };
    }
}
