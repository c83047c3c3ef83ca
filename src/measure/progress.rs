//! The progress bar. It draws on standard error, and only on a terminal.

use std::io::{BufRead, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::{Result, bad_input, failure};
use crate::system::stop::Stop;
use crate::text::printable;

pub struct Progress(ProgressBar);

impl Default for Progress {
    fn default() -> Progress {
        let style = ProgressStyle::with_template("{bar:20} {percent:>3}%  {eta:>3} left  {wide_msg}")
            .expect("a valid template");
        Progress(ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

impl Progress {
    /// Starts the bar over, for this many forecast seconds of work.
    pub fn expect(&self, seconds: f64) {
        self.0.set_length((seconds * 1e6) as u64);
        self.0.reset();
        self.0.enable_steady_tick(Duration::from_millis(250));
    }

    pub fn advance(&self, seconds: f64) {
        self.0.inc((seconds * 1e6) as u64);
    }

    pub fn doing(&self, what: impl AsRef<str>) {
        self.0.set_message(printable(what.as_ref()).into_owned());
    }

    /// For what cannot wait until the report. Unlike the bar, it reaches a log too.
    pub fn say(&self, note: &str) {
        let _ = self.0.suspend(|| writeln!(std::io::stderr(), "note: {}", printable(note)));
    }

    pub fn confirm(&self, plan: &str, stop: Stop) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            return Err(bad_input!("{plan}; pass --yes to go on"));
        }
        self.0.suspend(|| {
            let _ = write!(std::io::stderr(), "{}. Go on? [y/N] ", printable(plan));
            // Reading blocks through Ctrl-C, so another thread does it.
            let answer = std::thread::spawn(|| std::io::stdin().lock().lines().next()?.ok());
            while !answer.is_finished() {
                stop.check()?;
                std::thread::sleep(Duration::from_millis(50));
            }
            let agreed = answer.join().ok().flatten().is_some_and(|answer| answer.trim_start().starts_with(['y', 'Y']));
            if agreed { Ok(()) } else { Err(failure!("nothing was copied")) }
        })
    }
}
