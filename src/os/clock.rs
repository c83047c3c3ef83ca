//! CPU and wall time.

use std::time::{Duration, Instant};

use nix::time::ClockId;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Elapsed {
    pub cpu: f64,
    pub wall: f64,
}

impl std::ops::AddAssign for Elapsed {
    fn add_assign(&mut self, other: Elapsed) {
        self.cpu += other.cpu;
        self.wall += other.wall;
    }
}

pub struct Stopwatch {
    clock: ClockId,
    cpu: Duration,
    wall: Instant,
}

impl Stopwatch {
    pub fn of_thread() -> Stopwatch {
        Stopwatch::start(ClockId::CLOCK_THREAD_CPUTIME_ID)
    }

    pub fn of_process() -> Stopwatch {
        Stopwatch::start(ClockId::CLOCK_PROCESS_CPUTIME_ID)
    }

    fn start(clock: ClockId) -> Stopwatch {
        Stopwatch {
            clock,
            cpu: clock
                .now()
                .expect("a process can read its own CPU clocks")
                .into(),
            wall: Instant::now(),
        }
    }

    /// The time since the start or the last lap.
    pub fn lap(&mut self) -> Elapsed {
        let before = std::mem::replace(self, Stopwatch::start(self.clock));
        Elapsed {
            cpu: (self.cpu - before.cpu).as_secs_f64(),
            wall: (self.wall - before.wall).as_secs_f64(),
        }
    }
}
