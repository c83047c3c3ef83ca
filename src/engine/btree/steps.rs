//! Lets a build pause between pieces of its work, so that variants can take turns.
//!
//! The build is written as `async` functions only because those keep their variables across a
//! pause. Nothing here waits, and there is no other thread.

use std::cell::Cell;
use std::cmp::Ordering;
use std::future::poll_fn;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::phase::BuildStage;
use super::tree::Btree;
use crate::engine::sort::{begin_sort, pg_qsort};

/// Sorting this many takes about 10 ms, beside which it costs little to refill the caches.
const SORTED_IN_ONE_STEP: usize = 1 << 16;

pub(super) type Work<'a> = Pin<Box<dyn Future<Output = Btree> + 'a>>;

/// A build that is under way. All variants pause at the same places.
pub struct ConcurrentBuild<'a> {
    pub(super) work: Work<'a>,
    pub(super) pacer: Pacer,
}

pub struct Step {
    /// The stage that its work belongs to.
    pub stage: BuildStage,
    /// The last step has the tree.
    pub tree: Option<Btree>,
}

impl ConcurrentBuild<'_> {
    /// Works until the next pause.
    pub fn step(&mut self) -> Step {
        let tree = match self
            .work
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(tree) => Some(tree),
            Poll::Pending => None,
        };
        Step {
            stage: self.pacer.stage.get(),
            tree,
        }
    }

    pub fn finish(mut self) -> Btree {
        loop {
            if let Some(tree) = self.step().tree {
                return tree;
            }
        }
    }
}

/// The build's own side of the pauses.
#[derive(Clone)]
pub(super) struct Pacer {
    stage: Rc<Cell<BuildStage>>,
}

impl Pacer {
    pub fn new() -> Pacer {
        Pacer {
            stage: Rc::new(Cell::new(BuildStage::Build)),
        }
    }

    pub async fn pause(&self) {
        let mut has_paused = false;
        poll_fn(|_| {
            if has_paused {
                return Poll::Ready(());
            }
            has_paused = true;
            Poll::Pending
        })
        .await
    }

    /// Pauses first, so that no step belongs to two stages.
    pub async fn begin(&self, stage: BuildStage) {
        self.pause().await;
        self.stage.set(stage);
    }

    /// Makes the comparisons of `pg_qsort`, in their order.
    pub async fn sort<T>(&self, items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering) {
        let mut unsorted = vec![items];
        while let Some(part) = unsorted.pop() {
            self.pause().await;
            if part.len() <= SORTED_IN_ONE_STEP {
                pg_qsort(part, compare);
            } else if let Some(sides) = begin_sort(part, compare) {
                unsorted.extend([sides.larger, sides.smaller]);
            }
        }
    }
}

/// Keeps an `async` function a frame of its own in profiles, which `inline(never)` cannot.
pub(super) async fn not_inlined<T>(work: impl Future<Output = T>) -> T {
    let work: Pin<&mut dyn Future<Output = T>> = pin!(work);
    black_box(work).await
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_sort_with_pauses_makes_the_comparisons_of_one_without() {
        let scrambled = |at: usize| at * 7919 % 100_003;
        let mut whole: Vec<usize> = (0..3 * SORTED_IN_ONE_STEP).map(scrambled).collect();
        let mut in_steps = whole.clone();
        let asked = RefCell::new(Vec::new());
        let compare = |a: &usize, b: &usize| {
            asked.borrow_mut().push((*a as u32, *b as u32));
            a.cmp(b)
        };
        pg_qsort(&mut whole, &compare);
        let asked_by_whole = asked.take();

        let pacer = Pacer::new();
        let mut sort = pin!(pacer.sort(&mut in_steps, &compare));
        let mut pauses = 0;
        while sort
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
        {
            pauses += 1;
        }
        assert!(pauses >= 5, "{pauses}");
        assert!(asked.take() == asked_by_whole);
    }
}
