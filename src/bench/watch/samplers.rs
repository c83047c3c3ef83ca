//! Samples the processes of a build that runs on this machine, each from when it is first seen.

use std::collections::BTreeMap;

use crate::measure::Recording;
use crate::os::process::Process;
use crate::profile::Stacks;
use crate::profile::sample::GENTLE_HZ;
use crate::profile::sample::remote::{KERNEL, STATEMENT, Sampler, WORKER};

/// The server and the kernel note a process's start at slightly different moments.
const SAME_START_SECONDS: f64 = 2.0;

struct Followed {
    sampler: Sampler,
    /// Its CPU time when it was first and last seen.
    cpu_at_first: f64,
    cpu_at_last: f64,
}

pub struct Samplers {
    backend: Process,
    followed: BTreeMap<Process, Followed>,
    refusal: Option<String>,
}

fn cpu_seconds(process: Process) -> Option<f64> {
    Some(process.scheduling()?.running)
}

impl Samplers {
    /// `age` is the backend's, by the server's account. On another machine, or in a container, its
    /// number means another process here.
    pub fn new(backend: Process, age: Option<f64>) -> Samplers {
        let is_postgres = backend
            .title()
            .is_some_and(|title| title.starts_with("postgres"));
        let is_as_old = backend
            .age()
            .zip(age)
            .is_some_and(|(here, there)| (here - there).abs() < SAME_START_SECONDS);
        let is_here = is_postgres && is_as_old;
        Samplers {
            backend,
            followed: BTreeMap::new(),
            refusal: (!is_here)
                .then(|| "its backend is not a process that this machine can see".into()),
        }
    }

    /// Starts on those that are new.
    pub fn follow(&mut self, workers: &[Process]) {
        for process in [self.backend].iter().chain(workers) {
            let Some(cpu) = cpu_seconds(*process).filter(|_| self.refusal.is_none()) else {
                continue;
            };
            if let Some(followed) = self.followed.get_mut(process) {
                followed.cpu_at_last = cpu;
                continue;
            }
            match Sampler::attach_gently(*process) {
                Ok(sampler) => {
                    let followed = Followed {
                        sampler,
                        cpu_at_first: cpu,
                        cpu_at_last: cpu,
                    };
                    self.followed.insert(*process, followed);
                }
                Err(refusal) if *process == self.backend => self.refusal = Some(refusal),
                // A worker may have ended meanwhile.
                Err(_) => {}
            }
        }
    }

    pub fn drain(&mut self) {
        for followed in self.followed.values_mut() {
            followed.sampler.drain();
        }
    }

    pub fn finish(mut self) -> Recording {
        self.drain();
        let mut recording = Recording {
            refusal: self.refusal,
            ..Recording::default()
        };
        for (process, followed) in self.followed {
            let Followed {
                sampler,
                cpu_at_first,
                cpu_at_last,
            } = followed;
            let (lost, sees_kernel) = (sampler.lost, sampler.sees_kernel);
            let mut own = Stacks::default();
            sampler.finish(|_| false, &mut own);
            if !sees_kernel {
                let expected = (cpu_at_last - cpu_at_first) * GENTLE_HZ as f64;
                own.add_named(
                    [STATEMENT, KERNEL],
                    (expected - own.total() - lost as f64).round(),
                );
                recording.infers_kernel = true;
            }
            let root = if process == self.backend {
                STATEMENT
            } else {
                WORKER
            };
            for (frames, weight) in own.sorted() {
                recording
                    .stacks
                    .add_named([root].iter().chain(&frames[1..]), weight);
            }
            recording.lost += lost;
        }
        recording.seconds = recording.stacks.total() / GENTLE_HZ as f64;
        recording
    }
}
