//! The progress bar. It draws on standard error, and only on a terminal.

use std::io::{BufRead, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::{Result, bad_input, failure};
use crate::os::stop::Stop;
use crate::text::printable;

pub struct Progress {
    bar: ProgressBar,
    forecast_said: OnceLock<()>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template")
}

impl Default for Progress {
    fn default() -> Progress {
        // Until there is a forecast, a bar would stand at 100%.
        Progress {
            bar: ProgressBar::new(0)
                .with_style(style("{wide_msg}"))
                .with_finish(ProgressFinish::AndClear),
            forecast_said: OnceLock::new(),
        }
    }
}

impl Progress {
    /// Starts the bar over, for this many forecast seconds of work.
    pub fn expect(&self, seconds: f64) {
        self.bar.set_length((seconds * 1e6) as u64);
        self.bar
            .set_style(style("{bar:20} {percent:>3}%  {eta:>3} left  {wide_msg}"));
        self.bar.reset();
        self.bar.enable_steady_tick(Duration::from_millis(250));
    }

    pub fn advance(&self, seconds: f64) {
        self.bar.inc((seconds * 1e6) as u64);
    }

    pub fn doing(&self, what: impl AsRef<str>) {
        self.bar.set_message(printable(what.as_ref()).into_owned());
    }

    /// For what cannot wait until the report. Unlike the bar, it reaches a log too.
    pub fn say(&self, note: &str) {
        let _ = self
            .bar
            .suspend(|| writeln!(std::io::stderr(), "note: {}", printable(note)));
    }

    /// Only the first forecast is said.
    pub fn forecast(&self, note: &str) {
        self.forecast_said.get_or_init(|| self.say(note));
    }

    pub fn confirm(&self, plan: &str, stop: Stop) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            return Err(bad_input!("{plan}; pass --yes to go on"));
        }
        self.bar.suspend(|| {
            let _ = write!(std::io::stderr(), "{}. Go on? [y/N] ", printable(plan));
            // Reading blocks through Ctrl-C, so another thread does it.
            let answer = std::thread::spawn(|| std::io::stdin().lock().lines().next()?.ok());
            while !answer.is_finished() {
                stop.check()?;
                std::thread::sleep(Duration::from_millis(50));
            }
            let agreed = answer
                .join()
                .ok()
                .flatten()
                .is_some_and(|answer| answer.trim_start().starts_with(['y', 'Y']));
            if agreed {
                Ok(())
            } else {
                Err(failure!("nothing was copied"))
            }
        })
    }
}
