//! Progress and consent on standard error. The bar is drawn only on a terminal.

use std::io::{BufRead, IsTerminal, Write};
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::print::to_stderr;
use crate::error::{Result, bad_input, failure};
use crate::measure::Ui;
use crate::os::stop::Stop;
use crate::text::{joined_lines, printable};

/// The bar counts in whole numbers.
const TICKS_A_SECOND: f64 = 1e6;

pub struct Terminal {
    bar: ProgressBar,
    forecast: Once,
    /// `--yes`.
    has_consent: bool,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template")
}

impl Terminal {
    pub fn new(has_consent: bool) -> Terminal {
        // Until there is a forecast, a bar would stand at 100%.
        let bar = ProgressBar::new(0).with_style(style("{wide_msg}"));
        Terminal {
            bar: bar.with_finish(ProgressFinish::AndClear),
            forecast: Once::new(),
            has_consent,
        }
    }
}

impl Ui for Terminal {
    fn expect(&self, seconds: f64) {
        self.bar.set_length((seconds * TICKS_A_SECOND) as u64);
        self.bar
            .set_style(style("{bar:20} {percent:>3}%  {eta:>3} left  {wide_msg}"));
        self.bar.reset();
        self.bar.enable_steady_tick(Duration::from_millis(250));
    }

    fn advance(&self, seconds: f64) {
        self.bar.inc((seconds * TICKS_A_SECOND) as u64);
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
