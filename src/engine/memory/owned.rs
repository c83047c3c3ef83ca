//! Typed allocations in a context. Dropping one frees nothing: a reset does, or `pfree`.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::NonNull;

use super::context::{MemoryContext, pfree};

/// An array of fixed capacity.
pub struct Pvec<'c, T> {
    slots: &'c mut [MaybeUninit<T>],
    len: usize,
}

impl<'c, T: Copy> Pvec<'c, T> {
    #[inline(always)]
    pub fn with_capacity(context: &'c MemoryContext, capacity: usize) -> Self {
        const { assert!(align_of::<T>() <= 8) };
        let memory = context.palloc(capacity.saturating_mul(size_of::<T>()));
        // SAFETY: the memory is large enough, aligned, and ours for as long as the context is
        // borrowed.
        let slots = unsafe { std::slice::from_raw_parts_mut(memory.as_ptr().cast(), capacity) };
        Pvec { slots, len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.slots[self.len].write(item);
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.slots[self.len..][..items.len()].write_copy_of_slice(items);
        self.len += items.len();
    }

    /// The items, until the context is reset.
    #[inline(always)]
    pub fn leak(self) -> &'c mut [T] {
        // SAFETY: the first `len` slots were written.
        unsafe { self.slots[..self.len].assume_init_mut() }
    }

    #[inline(always)]
    pub fn pfree<const L: usize>(self) {
        // SAFETY: the slots came from `palloc`, and `self` is consumed.
        unsafe { pfree::<L>(NonNull::from(self.slots).cast()) }
    }
}

#[cfg(feature = "rep-movsq")]
impl Pvec<'_, u8> {
    /// Copies with the string instruction that GCC can make of a `memcpy`, which is slow to start.
    #[inline(always)]
    pub fn extend_by_rep_movsq(&mut self, bytes: &[u8]) {
        let Some(last_word) = bytes.last_chunk::<8>() else {
            return self.extend_from_slice(bytes);
        };
        let target = &mut self.slots[self.len..][..bytes.len()];
        target[bytes.len() - 8..].write_copy_of_slice(last_word);
        // SAFETY: `target` is as long as `bytes`, and the direction flag is clear in Rust code.
        unsafe {
            std::arch::asm!(
                "rep movsq",
                inout("rcx") (bytes.len() - 1) / 8 => _,
                inout("rdi") target.as_mut_ptr() => _,
                inout("rsi") bytes.as_ptr() => _,
                options(nostack, preserves_flags),
            );
        }
        self.len += bytes.len();
    }
}

/// One value, behind a one-word pointer.
pub struct Pbox<'c, T>(NonNull<T>, PhantomData<&'c MemoryContext>);

impl<'c, T: Copy> Pbox<'c, T> {
    #[inline(always)]
    pub fn new(context: &'c MemoryContext, value: T) -> Self {
        let mut one = Pvec::with_capacity(context, 1);
        one.push(value);
        Pbox(NonNull::from(one.leak()).cast(), PhantomData)
    }

    #[inline(always)]
    pub fn pfree<const L: usize>(self) {
        // SAFETY: the value came from `palloc`, and `self` is consumed.
        unsafe { pfree::<L>(self.0.cast()) }
    }
}

impl<T> Deref for Pbox<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: written in `new`, and the context is still borrowed.
        unsafe { self.0.as_ref() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::toggle::{Toggle, Toggles};

    #[test]
    fn a_freed_chunk_is_the_next_of_its_class() {
        let context = MemoryContext::new::<0>(Toggles::default());
        let first = Pbox::new(&context, [1u8; 20]);
        let address = first.0.as_ptr() as usize;
        first.pfree::<0>();
        assert_ne!(Pbox::new(&context, [2u8; 16]).0.as_ptr() as usize, address);
        assert_eq!(Pbox::new(&context, [3u8; 32]).0.as_ptr() as usize, address);
    }

    #[test]
    fn allocations_of_every_size_keep_their_bytes_and_a_reset_reuses_the_keeper() {
        for toggles in [None, Some(Toggle::IsReset), Some(Toggle::IsResetLate)] {
            let mut context = MemoryContext::new::<0>(toggles.into_iter().collect());
            let mut first_addresses = Vec::new();
            for _ in 0..3 {
                let filled = |size: usize| {
                    let mut bytes = Pvec::with_capacity(&context, size);
                    bytes.extend_from_slice(&vec![size as u8; size]);
                    bytes
                };
                let kept: Vec<&mut [u8]> = (1..20_000)
                    .step_by(97)
                    .map(|size| filled(size).leak())
                    .collect();
                for size in [5, 8192, 8193] {
                    filled(size).pfree::<0>();
                }
                assert!(
                    kept.iter()
                        .all(|bytes| bytes.iter().all(|byte| *byte == bytes.len() as u8))
                );
                first_addresses.push(kept[0].as_ptr() as usize);
                context.reset();
            }
            assert!(
                first_addresses
                    .iter()
                    .all(|address| *address == first_addresses[0])
            );
        }
    }
}
