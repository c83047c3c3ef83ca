//! What is printed and written for each kind of result besides a run, which has its profiles too.

use super::sections::Section;
use super::{bisection, brief, check, forecast, html, hunt, markdown, plain, scaling, sweep};
use crate::record::bisection::Bisection;
use crate::record::check::Check;
use crate::record::forecast::BuildForecast;
use crate::record::hunt::Hunt;
use crate::record::scaling::Scaling;
use crate::record::sweep::Sweep;
use crate::record::{Metadata, Record};
use crate::text::joined_lines;

/// A file that is made from a record.
pub struct Export<R> {
    pub name: &'static str,
    pub render: fn(&R) -> String,
}

pub trait Reported: Record + 'static {
    /// The first is the one to open.
    const EXPORTS: &[Export<Self>];

    fn describe(&self) -> Vec<Section>;

    /// For `--full`.
    fn describe_fully(&self) -> Vec<Section> {
        self.describe()
    }

    /// For a terminal, unless all is asked for.
    fn on_screen(&self) -> String {
        plain::terminal(&self.describe())
    }

    /// The record's own file, and the exports.
    fn file_names() -> Vec<String> {
        let exports = Self::EXPORTS.iter().map(|export| export.name.to_string());
        [Self::KIND.file()].into_iter().chain(exports).collect()
    }
}

const fn in_markdown<R: Reported>(name: &'static str) -> Export<R> {
    Export {
        name,
        render: |record| markdown::render(&record.describe()),
    }
}

/// `ended_early` goes before the reason for a stop.
pub(super) fn warnings(metadata: &Metadata, ended_early: &str) -> Vec<Section> {
    let stopped = metadata
        .stopped
        .iter()
        .map(|why| format!("{ended_early}: {why}"));
    let all = stopped.chain(metadata.warnings.iter().map(ToString::to_string));
    all.map(|warning| Section::Warning(joined_lines(&warning)))
        .collect()
}

impl Reported for Sweep {
    const EXPORTS: &[Export<Self>] = &[
        Export {
            name: "sweep.html",
            render: html::sweep_page,
        },
        in_markdown("sweep.md"),
        Export {
            name: "sweep.mail.txt",
            render: |record| plain::mail(&record.describe()),
        },
    ];

    fn describe(&self) -> Vec<Section> {
        sweep::describe(self)
    }

    fn on_screen(&self) -> String {
        brief::study(self.describe())
    }
}

impl Reported for Hunt {
    const EXPORTS: &[Export<Self>] = &[in_markdown("hunt.md")];

    fn describe(&self) -> Vec<Section> {
        hunt::describe(self)
    }

    fn on_screen(&self) -> String {
        brief::hunt(self)
    }
}

impl Reported for Bisection {
    const EXPORTS: &[Export<Self>] = &[in_markdown("bisect.md")];

    fn describe(&self) -> Vec<Section> {
        bisection::describe(self)
    }

    fn on_screen(&self) -> String {
        brief::study(self.describe())
    }
}

impl Reported for Check {
    const EXPORTS: &[Export<Self>] = &[in_markdown("comment.md")];

    fn describe(&self) -> Vec<Section> {
        check::describe(self, usize::MAX)
    }

    fn describe_fully(&self) -> Vec<Section> {
        check::describe_fully(self)
    }

    fn on_screen(&self) -> String {
        plain::screen(&check::describe(self, plain::screen_width()))
    }
}

impl Reported for BuildForecast {
    const EXPORTS: &[Export<Self>] = &[
        Export {
            name: "forecast.svg",
            render: forecast::plot,
        },
        in_markdown("forecast.md"),
    ];

    fn describe(&self) -> Vec<Section> {
        forecast::describe(self)
    }
}

impl Reported for Scaling {
    const EXPORTS: &[Export<Self>] = &[
        Export {
            name: "scale.svg",
            render: scaling::plot,
        },
        in_markdown("scale.md"),
    ];

    fn describe(&self) -> Vec<Section> {
        scaling::describe(self)
    }
}
