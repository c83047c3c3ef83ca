//! AllocSet: power-of-two chunks cut from growing blocks, with one free list per size.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::{Cell, RefCell};
use std::ptr::{NonNull, null_mut};

use super::context::MemoryContext;
use crate::engine::counter::{Counter, count};
use crate::engine::layout::scatter;

const CLASSES: usize = 11;
const LARGEST_CLASS: usize = 8 << (CLASSES - 1);
const HEADER: usize = size_of::<Chunk>();
const FIRST_BLOCK: usize = 8 << 10;
const LARGEST_BLOCK: usize = 8 << 20;

#[repr(C)]
pub(super) struct Chunk {
    /// The context while the chunk is in use, the next free chunk otherwise.
    pub owner: *mut (),
    size: usize,
}

impl Chunk {
    /// # Safety
    /// `memory` came from `alloc_set_alloc`.
    #[inline(always)]
    pub unsafe fn of(memory: NonNull<u8>) -> NonNull<Chunk> {
        // SAFETY: the header lies right before the data, in the same block.
        unsafe { memory.sub(HEADER).cast() }
    }
}

struct MemoryBlock {
    start: NonNull<u8>,
    layout: Layout,
}

impl MemoryBlock {
    fn new(size: usize) -> MemoryBlock {
        let layout = Layout::from_size_align(size, 8).expect("requests are under 1 GiB");
        // SAFETY: no block is empty.
        let start =
            NonNull::new(unsafe { alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout));
        MemoryBlock { start, layout }
    }
}

impl Drop for MemoryBlock {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

#[derive(Default)]
pub(super) struct AllocSet {
    free_lists: [Cell<Option<NonNull<Chunk>>>; CLASSES],
    /// The uncut part of the newest block.
    cursor: Cell<Option<NonNull<u8>>>,
    remaining: Cell<usize>,
    /// The first is the keeper, which a reset empties but keeps.
    blocks: RefCell<Vec<MemoryBlock>>,
    /// One block for each chunk above the largest class.
    oversize: RefCell<Vec<MemoryBlock>>,
}

#[inline(always)]
fn class_of(size: usize) -> usize {
    (size.max(8) - 1).ilog2() as usize - 2
}

impl AllocSet {
    /// Cuts a chunk of `size` data bytes from the newest block, if there is room.
    #[inline(always)]
    fn cut(&self, size: usize) -> Option<NonNull<Chunk>> {
        let left = self.remaining.get().checked_sub(HEADER + size)?;
        let start = self.cursor.get()?;
        self.remaining.set(left);
        // SAFETY: the block has `HEADER + size` unused bytes at the cursor, aligned to 8.
        unsafe {
            self.cursor.set(Some(start.add(HEADER + size)));
            start.cast().write(Chunk {
                owner: null_mut(),
                size,
            });
        }
        Some(start.cast())
    }

    /// # Safety
    /// `chunk` is one of this set's, of a listed class, and nobody uses it.
    #[inline(always)]
    unsafe fn push_free(&self, mut chunk: NonNull<Chunk>) {
        // SAFETY: the caller gives the chunk up.
        let header = unsafe { chunk.as_mut() };
        let next = self.free_lists[class_of(header.size)].replace(Some(chunk));
        header.owner = next.map_or(null_mut(), |next| next.as_ptr().cast());
    }

    #[cold]
    fn cut_from_new_block(&self, size: usize) -> NonNull<Chunk> {
        for class in (0..CLASSES).rev() {
            while let Some(chunk) = self.cut(8 << class) {
                // SAFETY: just cut, so unused.
                unsafe { self.push_free(chunk) };
            }
        }
        let mut blocks = self.blocks.borrow_mut();
        let doubled = blocks.last().map_or(FIRST_BLOCK, |last| {
            (2 * last.layout.size()).min(LARGEST_BLOCK)
        });
        let block = MemoryBlock::new(doubled.max((HEADER + size).next_power_of_two()));
        self.start_cutting(&block);
        blocks.push(block);
        self.cut(size).expect("the block was sized for this chunk")
    }

    fn start_cutting(&self, block: &MemoryBlock) {
        self.cursor.set(Some(block.start));
        self.remaining.set(block.layout.size());
    }

    #[cold]
    fn allocate_oversize(&self, size: usize) -> NonNull<Chunk> {
        let block = MemoryBlock::new(HEADER + size);
        let chunk = block.start.cast();
        // SAFETY: the block is new and begins with room for a header.
        unsafe {
            chunk.write(Chunk {
                owner: null_mut(),
                size,
            })
        };
        self.oversize.borrow_mut().push(block);
        chunk
    }

    #[cold]
    fn free_oversize(&self, chunk: NonNull<Chunk>) {
        self.oversize
            .borrow_mut()
            .retain(|block| block.start != chunk.cast());
    }
}

#[inline(never)]
pub(super) fn alloc_set_alloc<const L: usize, const INSIDE: bool>(
    context: &MemoryContext,
    size: usize,
) -> NonNull<u8> {
    scatter!(L);
    let set = &context.set;
    let fresh = |chunk| {
        if INSIDE {
            count(Counter::AllocationsWritingFlag);
            context.is_reset.set(false);
        }
        chunk
    };
    let mut chunk = if size > LARGEST_CLASS {
        fresh(set.allocate_oversize(size))
    } else {
        let class = class_of(size);
        match set.free_lists[class].get() {
            Some(chunk) => {
                // A reused chunk proves that the flag is clear already.
                if INSIDE {
                    count(Counter::AllocationsSparingFlag);
                }
                // SAFETY: a chunk on a free list is ours alone and links to the next.
                set.free_lists[class].set(NonNull::new(unsafe { chunk.as_ref() }.owner.cast()));
                chunk
            }
            None => fresh(
                set.cut(8 << class)
                    .unwrap_or_else(|| set.cut_from_new_block(8 << class)),
            ),
        }
    };
    // SAFETY: the chunk is initialised, unused and followed by its data.
    unsafe {
        chunk.as_mut().owner = std::ptr::from_ref(context).cast_mut().cast();
        chunk.add(1).cast()
    }
}

/// # Safety
/// `memory` is a live allocation of `context` and is not used again.
#[inline(never)]
pub(super) unsafe fn alloc_set_free<const L: usize>(context: &MemoryContext, memory: NonNull<u8>) {
    scatter!(L);
    // SAFETY: as the caller promises.
    unsafe {
        let chunk = Chunk::of(memory);
        if chunk.as_ref().size > LARGEST_CLASS {
            context.set.free_oversize(chunk);
        } else {
            context.set.push_free(chunk);
        }
    }
}

#[inline(never)]
pub(super) fn alloc_set_reset<const L: usize, const INSIDE: bool>(context: &mut MemoryContext) {
    scatter!(L);
    count(Counter::ResetsByAllocator);
    if INSIDE && context.is_reset.get() {
        return;
    }
    let set = &mut context.set;
    set.free_lists = Default::default();
    set.oversize.get_mut().clear();
    set.blocks.get_mut().truncate(1);
    if let Some(keeper) = set.blocks.borrow().first() {
        set.start_cutting(keeper);
    }
    if INSIDE {
        context.is_reset.set(true);
    }
}
