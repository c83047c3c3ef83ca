//! Large zeroed arrays. Faulting them in 4 kB at a time would take longer than filling them.
#![allow(unsafe_code)]

use bytemuck::Zeroable;

const HUGE_PAGE: usize = 2 << 20;

pub fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    let mut items: Vec<T> = bytemuck::zeroed_vec(len);
    let start = items.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let advised = size_of_val(items.as_slice()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if advised > 0 {
        // SAFETY: the range lies inside the vector, and the advice changes no byte. It may be
        // refused.
        unsafe { libc::madvise(start.add(skipped).cast(), advised, libc::MADV_HUGEPAGE) };
    }
    items
}
