//! Ctrl-C and `--timeout`: a flag that long work polls, so that cleaning up always runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::{Context, Error, Result};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static INSTALLED: OnceLock<Stop> = OnceLock::new();

#[derive(Debug, Clone, Copy, Default)]
pub struct Stop {
    deadline: Option<Instant>,
    ignores_signals: bool,
}

impl Stop {
    /// From now on, signals only set the flag.
    pub fn install(timeout: Option<Duration>) -> Result<Stop> {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, INTERRUPTED.clone())
                .or_fail("cannot handle signals")?;
        }
        let stop = Stop {
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            ignores_signals: false,
        };
        INSTALLED.get_or_init(|| stop);
        Ok(stop)
    }

    /// The first that was installed, for code that runs on after a stop but not for ever.
    pub fn of_run() -> Stop {
        INSTALLED.get().copied().unwrap_or_default()
    }

    /// For cleaning up after a stop, which only time may cut short.
    pub fn only_after(patience: Duration) -> Stop {
        Stop {
            deadline: Some(Instant::now() + patience),
            ignores_signals: true,
        }
    }

    /// The same, but after `time` at the latest.
    pub fn within(self, time: Duration) -> Stop {
        let own = Instant::now().checked_add(time);
        Stop {
            deadline: self.deadline.into_iter().chain(own).min(),
            ..self
        }
    }

    pub fn check(self) -> Result<()> {
        if !self.ignores_signals && INTERRUPTED.load(Ordering::Relaxed) {
            Err(Error::Stopped("interrupted".into()))
        } else if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            Err(Error::Stopped("stopped by --timeout".into()))
        } else {
            Ok(())
        }
    }
}
