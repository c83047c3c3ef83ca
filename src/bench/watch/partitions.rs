//! The time left for all partitions of a table. The server says how many it has done, but not which.

use crate::record::Partitions;

/// Quicker partitions come and go between two polls, so that their sizes are not seen.
const SHORTEST_SEEN_SECONDS: f64 = 1.0;

#[derive(Clone, Copy)]
struct Change {
    /// Since the statement began.
    seconds: f64,
    done: u64,
    /// Those of all the partitions that we have seen being scanned, and then finished.
    pages: u64,
}

#[derive(Default)]
pub struct PartitionPace {
    first: Option<Change>,
    /// When the count first moved, and when it last did.
    start: Option<Change>,
    last: Option<Change>,
    current_pages: u64,
}

impl PartitionPace {
    /// `pages` are those of the partition that is being scanned, if one is.
    pub fn see(&mut self, seconds: f64, done: u64, pages: Option<u64>) {
        let before = self.last.or(self.first);
        let now = Change {
            seconds,
            done,
            pages: before.map_or(0, |it| it.pages) + self.current_pages,
        };
        match before {
            None => self.first = Some(now),
            Some(before) if before.done != done => {
                self.start.get_or_insert(now);
                self.last = Some(now);
                self.current_pages = 0;
            }
            Some(_) => {}
        }
        self.current_pages = pages.unwrap_or(self.current_pages);
    }

    /// `None` until a whole partition has been seen. `all_pages` is 0 where it is not known.
    pub fn seconds_left(&self, now: f64, partitions: Partitions, all_pages: u64) -> Option<f64> {
        let (first, start, last) = (self.first?, self.start?, self.last?);
        let (seconds, count) = (
            last.seconds - start.seconds,
            last.done.checked_sub(start.done)?,
        );
        if count == 0 {
            return None;
        }
        let mut left = partitions.total.saturating_sub(last.done) as f64 / count as f64;
        let pages = last.pages - start.pages;
        if seconds / count as f64 >= SHORTEST_SEEN_SECONDS && pages > 0 && all_pages > last.pages {
            let unseen = first.done as f64 * all_pages as f64 / partitions.total as f64;
            let pages_left = (all_pages - last.pages) as f64 - unseen;
            left = pages_left.max(self.current_pages as f64) / pages as f64;
        }
        Some(left * seconds - (now - last.seconds)).filter(|seconds| *seconds > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After the first `seen` partitions, of these many pages, at 100 pages a second.
    fn left(sizes: &[u64], seen: usize) -> Option<f64> {
        let (mut pace, mut now) = (PartitionPace::default(), 0.0);
        for (done, pages) in sizes[..=seen].iter().enumerate() {
            pace.see(now, done as u64, Some(*pages));
            now += if done < seen {
                *pages as f64 / 100.0
            } else {
                0.0
            };
        }
        let (done, total) = (seen as u64, sizes.len() as u64);
        pace.seconds_left(now, Partitions { done, total }, sizes.iter().sum())
    }

    #[test]
    fn partitions_count_by_their_pages() {
        assert_eq!(left(&[200, 400, 3000, 0, 0], 1), None);
        assert_eq!(left(&[200, 400, 3000, 0, 0], 2), Some(30.0));
    }

    #[test]
    fn partitions_that_are_too_quick_to_be_seen_count_alike() {
        assert_eq!(left(&[25; 20], 4), Some(4.0));
    }
}
