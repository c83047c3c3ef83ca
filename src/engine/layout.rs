//! Compiles the hot path many times over, each copy at other addresses.
//!
//! Where a function lies relative to cache lines and predictor tables moves its speed by more than
//! a micro-optimization does. Averaging over copies takes that accident out of a verdict.
#![allow(unsafe_code)]

/// The copies that are timed.
pub const COPIES: usize = 24;
/// The number of the one further copy, which counts its calls.
pub const COUNTING_COPY: usize = COPIES;
pub const ALL_COPIES: usize = COPIES + 1;

/// An array of every copy of a function that is generic over the layout number.
macro_rules! copies {
    ($function:ident) => {
        $crate::engine::layout::copies!(
            @ $function 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
        )
    };
    (@ $function:ident $($layout:literal)*) => { [$($function::<$layout>),*] };
}
pub(crate) use copies;

/// Opens each hot function. In a copy that is timed, it runs no instruction.
macro_rules! scatter {
    ($layout:ident) => {{
        $crate::engine::layout::pad_section::<$layout, { line!() }>();
        $crate::engine::calls::count_call_in::<$layout>();
    }};
}
pub(crate) use scatter;

/// Appends unreachable bytes to the caller's section, which shifts whatever is linked next. The
/// comment in the template stops the compiler from merging the copies back into one.
#[inline(always)]
pub fn pad_section<const L: usize, const SALT: u32>() {
    // SAFETY: the directives add data after the function's end and no instruction inside it.
    unsafe {
        std::arch::asm!(
            "/* copy {layout} */",
            ".subsection 1",
            ".skip {padding}",
            ".subsection 0",
            layout = const L,
            padding = const padding(L, SALT),
            options(nomem, nostack, preserves_flags),
        );
    }
}

const fn padding(layout: usize, salt: u32) -> u64 {
    let mixed = ((layout as u64) << 32 | salt as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    16 * (1 + (mixed >> 60))
}
