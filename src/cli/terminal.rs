//! Progress and consent on standard error. The bar is drawn only on a terminal.

use std::io::{BufRead, IsTerminal, Write};
use std::sync::Once;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use super::print::to_stderr;
use crate::error::{Result, bad_input, failure};
use crate::measure::Ui;
use crate::os::stop::Stop;
use crate::text::{joined_lines, printable};

/// The bar counts in whole numbers.
const TICKS_A_SECOND: f64 = 1e6;

const WITHOUT_BAR: &str = "{prefix}{wide_msg}";

pub struct Terminal {
    bar: ProgressBar,
    forecast: Once,
    /// `--yes`.
    has_consent: bool,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template")
}

/// Nothing where the time is not known yet, or too short to be trusted.
fn write_time_left(state: &ProgressState, out: &mut dyn std::fmt::Write) {
    if state.eta() >= Duration::from_secs(2) {
        let _ = write!(out, "{:#} left  ", HumanDuration(state.eta()));
    }
}

impl Terminal {
    pub fn new(has_consent: bool) -> Terminal {
        let bar = ProgressBar::new(0).with_style(style(WITHOUT_BAR));
        Terminal {
            bar: bar.with_finish(ProgressFinish::AndClear),
            forecast: Once::new(),
            has_consent,
        }
    }
}

impl Ui for Terminal {
    fn expect(&self, seconds: f64) {
        self.bar.set_prefix("");
        self.bar.set_length((seconds * TICKS_A_SECOND) as u64);
        self.bar.reset();
        let with_bar = style("{bar:20} {time_left}{wide_msg}");
        self.bar
            .set_style(with_bar.with_key("time_left", write_time_left));
        self.bar.enable_steady_tick(Duration::from_millis(250));
        self.advance(0.0);
    }

    fn advance(&self, seconds: f64) {
        self.bar.inc((seconds * TICKS_A_SECOND) as u64);
        // Work that has outlasted its forecast has no known end.
        if Some(self.bar.position()) >= self.bar.length() {
            self.bar.set_style(style(WITHOUT_BAR));
        }
    }

    fn so_far(&self, answer: &str) {
        self.bar.set_prefix(format!("{}  ", printable(answer)));
        self.bar.set_style(style(WITHOUT_BAR));
    }

    fn doing(&self, what: &str) {
        self.bar.set_message(printable(what).into_owned());
    }

    fn say(&self, note: &str) {
        self.bar
            .suspend(|| to_stderr(&format!("note: {}", joined_lines(note))));
    }

    fn forecast(&self, note: &str) {
        self.forecast.call_once(|| self.say(note));
    }

    fn has_consent(&self) -> bool {
        self.has_consent
    }

    fn confirm(&self, plan: &str, stop: Stop) -> Result<()> {
        if self.has_consent {
            self.say(plan);
            return Ok(());
        }
        if !std::io::stdin().is_terminal() {
            return Err(bad_input!("{plan}; pass --yes to go on"));
        }
        let answer = self
            .bar
            .suspend(|| ask(&format!("{plan}. Go on? [y/N] "), stop))?;
        if answer.trim_start().starts_with(['y', 'Y']) {
            Ok(())
        } else {
            Err(failure!("nothing was copied"))
        }
    }
}

fn ask(question: &str, stop: Stop) -> Result<String> {
    let _ = write!(std::io::stderr(), "{}", printable(question));
    // Reading blocks through Ctrl-C, so another thread does it.
    let answer = std::thread::spawn(|| std::io::stdin().lock().lines().next()?.ok());
    while !answer.is_finished() {
        stop.check()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(answer.join().ok().flatten().unwrap_or_default())
}
