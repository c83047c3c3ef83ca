//! `spgbench show`: a run or a profile, in one of several formats.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::memory_limit;
use super::reply::{Ending, Reply};
use super::shown::Shown;
use crate::error::{Result, bad_input};
use crate::profile::read::EventChoice;
use crate::profile::{Coverage, Function, Profile};
use crate::record::sweep::Sweep;
use crate::record::{Document, LoadedRun};
use crate::report::document::Reported;
use crate::report::sections::Section;
use crate::report::{
    coverage, csv, firefox, flamegraph, functions, html, markdown, perf_table, plain, summary,
};
use crate::text::Charset;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ShowFormat {
    Terminal,
    /// For a pull request
    Markdown,
    /// Plain text of 72 columns
    Mail,
    Csv,
    Html,
    /// For profiler.firefox.com
    Firefox,
    /// A flamegraph
    Svg,
    /// Folded stacks
    Folded,
    /// A table as perf report prints it
    Perf,
}

impl ShowFormat {
    /// `None` for a format that is not plain text or Markdown.
    pub(super) fn text_of(self, sections: &[Section]) -> Option<String> {
        match self {
            ShowFormat::Terminal => Some(plain::terminal(sections)),
            ShowFormat::Markdown => Some(markdown::render(sections)),
            ShowFormat::Mail => Some(plain::mail(sections)),
            _ => None,
        }
    }
}

pub struct ShowRequest {
    pub source: String,
    /// The folders of a sweep's other shards.
    pub further_shards: Vec<PathBuf>,
    pub format: ShowFormat,
    pub event: Option<String>,
    pub charset: Charset,
    /// How many functions a table lists.
    pub top: usize,
    /// The function whose lines are shown.
    pub lines_of: Option<String>,
    pub prints_json: bool,
}

/// What `--json` prints of a profile.
#[derive(Serialize)]
struct ProfileJson<'a> {
    title: &'a str,
    profiles_in_file: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<u64>,
    #[serde(flatten)]
    coverage: &'a Coverage,
    symbols: &'a [Function],
}

pub fn run(request: &ShowRequest) -> Result<Reply> {
    if let Some(symbol) = &request.lines_of {
        return super::show_lines::run(request, symbol);
    }
    let folder = Path::new(&request.source);
    if !request.further_shards.is_empty() {
        let folders = [&[folder.into()], &request.further_shards[..]].concat();
        return show_sweep(&Sweep::read_shards(&folders)?, request);
    }
    match Document::read(folder)? {
        Some(Document::Sweep(record)) => show_sweep(&record, request),
        Some(Document::Hunt(record)) => show_record(&record, request),
        Some(Document::Bisect(record)) => show_record(&record, request),
        Some(Document::Forecast(record)) => show_record(&record, request),
        Some(Document::Scale(record)) => show_record(&record, request),
        Some(Document::Run(_)) | None => show_run_or_profiles(request),
    }
}

fn show_run_or_profiles(request: &ShowRequest) -> Result<Reply> {
    match Shown::open(
        &request.source,
        EventChoice::asked(request.event.as_deref()),
        request.charset,
    )? {
        Shown::Run(opened) if request.prints_json => Reply::json(&opened.run),
        Shown::Run(opened) => render_run(&opened, request).map(Reply::success),
        Shown::Profiles(profiles) => show_profiles(profiles, request),
    }
}

fn show_sweep(record: &Sweep, request: &ShowRequest) -> Result<Reply> {
    if request.format == ShowFormat::Html {
        return Ok(Reply::success(html::sweep_page(record)));
    }
    show_record(record, request)
}

/// The result of a command that makes many runs, which has no profiles.
fn show_record(record: &impl Reported, request: &ShowRequest) -> Result<Reply> {
    if request.prints_json {
        return Reply::json(record);
    }
    let text = request.format.text_of(&record.describe());
    text.map(Reply::success).ok_or_else(|| {
        bad_input!(
            "{} can be shown as terminal, markdown, mail or --json",
            request.source
        )
    })
}

fn render_run(opened: &LoadedRun, request: &ShowRequest) -> Result<String> {
    Ok(match request.format {
        ShowFormat::Terminal => plain::terminal(&summary::brief(opened)),
        ShowFormat::Markdown => markdown::render(&summary::full(opened)),
        ShowFormat::Mail => plain::mail(&summary::full(opened)),
        ShowFormat::Csv => csv::variants(&opened.run)?,
        ShowFormat::Html => html::run_page(opened),
        ShowFormat::Firefox if !opened.all_profiles()?.is_empty() => firefox::render_run(opened)?,
        _ => {
            let baseline = opened.profile(&opened.run.baseline().name)?;
            render_profiles(std::slice::from_ref(baseline), request)?
        }
    })
}

fn show_profiles(mut profiles: Vec<Profile>, request: &ShowRequest) -> Result<Reply> {
    use ShowFormat::{Firefox, Folded, Html, Mail, Markdown, Svg, Terminal};
    memory_limit::for_tables(&profiles)?;
    if request.prints_json {
        return Reply::json(&ProfileJson {
            title: &profiles[0].title,
            profiles_in_file: profiles.len(),
            seconds: profiles[0].seconds,
            samples: profiles[0].samples,
            coverage: &profiles[0].coverage,
            symbols: &profiles[0].functions,
        });
    }
    let mut notes = Vec::new();
    match request.format {
        Html | Svg => notes.extend(memory_limit::for_drawing(&mut profiles)?),
        Firefox | Folded => memory_limit::for_export(&profiles)?,
        _ => {}
    }
    if !matches!(request.format, Terminal | Markdown | Mail | Html) {
        notes.extend(coverage::omissions(&profiles[0].coverage));
    }
    Ok(Reply {
        text: render_profiles(&profiles, request)?,
        ending: Ending::Noted(notes),
    })
}

fn render_profiles(profiles: &[Profile], request: &ShowRequest) -> Result<String> {
    let first = &profiles[0];
    let mut sections = Vec::from_iter(functions::hottest(first, request.top));
    sections.extend(coverage::of_profile(first));
    if profiles.len() > 1 {
        sections.push(Section::Note(format!(
            "the file holds {} profiles; `spgbench compare {}` compares the first two",
            profiles.len(),
            request.source
        )));
    }
    Ok(match request.format {
        ShowFormat::Terminal => plain::terminal(&sections),
        ShowFormat::Markdown => markdown::render(&sections),
        ShowFormat::Mail => plain::mail(&sections),
        ShowFormat::Csv => csv::functions(&profiles[..1])?,
        ShowFormat::Html => html::profiles_page(&sections, profiles),
        ShowFormat::Firefox => firefox::render(profiles)?,
        ShowFormat::Svg => flamegraph::single(first)?,
        ShowFormat::Folded => first.stacks_or_leaves().to_folded(),
        ShowFormat::Perf => perf_table::render(first),
    })
}
