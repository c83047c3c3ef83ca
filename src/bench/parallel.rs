//! Runs jobs on a few threads, making each job only when a thread is free for it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::error::{Error, Result};

const POISONED: &str = "no thread panics";

/// The results of the jobs, in their order, up to the first that failed.
pub struct Finished<T> {
    pub done: Vec<T>,
    pub error: Option<Error>,
}

pub fn in_parallel<J, T: Send>(
    threads: usize,
    jobs: impl Iterator<Item = Result<J>> + Send,
    run: impl Fn(J) -> Result<T> + Sync,
) -> Finished<T> {
    // The queue is `None` once a job has failed.
    let queue = Mutex::new(Some(jobs.enumerate()));
    let results = Mutex::new(BTreeMap::new());
    let take = || queue.lock().expect(POISONED).as_mut()?.next();
    let work = || {
        while let Some((number, job)) = take() {
            let result = job.and_then(&run);
            if result.is_err() {
                *queue.lock().expect(POISONED) = None;
            }
            results.lock().expect(POISONED).insert(number, result);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
    });
    let mut done = Vec::new();
    for result in results.into_inner().expect(POISONED).into_values() {
        match result {
            Ok(value) => done.push(value),
            Err(error) => {
                return Finished {
                    done,
                    error: Some(error),
                };
            }
        }
    }
    Finished { done, error: None }
}

/// One result for each job, since none holds the others back by failing.
pub fn each_in_parallel<J, T: Send>(
    threads: usize,
    jobs: impl IntoIterator<Item = J, IntoIter: Send>,
    run: impl Fn(J) -> T + Sync,
) -> Vec<T> {
    in_parallel(threads, jobs.into_iter().map(Ok), |job| Ok(run(job))).done
}
