//! `spgbench show`: a run or a profile, in one of several formats.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::drill_down::{DrillDown, Printing};
use super::memory_limit;
use super::reply::{Ending, Reply};
use super::shown::Shown;
use crate::error::{Result, bad_input};
use crate::profile::leads::Lead;
use crate::profile::pprof::PprofFile;
use crate::profile::read::EventChoice;
use crate::profile::work::FunctionWork;
use crate::profile::{Coverage, Function, Profile};
use crate::record::check::Check;
use crate::record::sweep::Sweep;
use crate::record::{Document, LoadedRun, Role, Variant};
use crate::report::bencher::Metrics;
use crate::report::document::Reported;
use crate::report::sections::Section;
use crate::report::{
    answer, brief, callgrind, coverage, csv, firefox, flamegraph, functions, html, leads, markdown,
    perf_table, plain, summary,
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
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// For pprof
    Pprof,
    /// Ratios and counts, in Bencher's metric format
    Bencher,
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
    /// Whether a result is told in full, and not in brief.
    pub is_full: bool,
    pub drill_down: Option<DrillDown>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<WorkJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    leads: Option<&'a [Lead]>,
}

#[derive(Serialize)]
struct WorkJson<'a> {
    rows: u64,
    functions: &'a [FunctionWork],
}

pub fn run(request: &ShowRequest) -> Result<Reply> {
    if let Some(drill_down) = &request.drill_down {
        return show_function(drill_down, request);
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
        Some(Document::Check(record)) => show_check(&record, request),
        Some(Document::Run(_)) | None => show_run_or_profiles(request),
    }
}

fn open(request: &ShowRequest) -> Result<Shown> {
    let event = EventChoice::asked(request.event.as_deref());
    Shown::open(&request.source, event, request.charset)
}

/// A variant has the baseline beside it, if their profiles can be compared.
fn show_function(drill_down: &DrillDown, request: &ShowRequest) -> Result<Reply> {
    let printing = Printing {
        format: (!request.prints_json).then_some(request.format),
        top: request.top,
    };
    let shown = open(request)?;
    let (opened, name) = match &shown {
        Shown::Profiles(profiles) => return drill_down.reply(&[(&profiles[0]).into()], printing),
        Shown::Variant(opened, name) => (opened, name),
        Shown::Run(opened) => {
            let subject = answer::subject(&opened.run).filter(|it| it.role != Role::Control);
            (opened, &subject.unwrap_or(opened.run.baseline()).name)
        }
    };
    let baseline = opened.detailed(&opened.run.baseline().name).ok();
    let mut sides = Vec::from_iter(baseline.filter(|_| opened.run.time_comparison(name).is_some()));
    sides.push(opened.detailed(name)?);
    drill_down.reply(&sides, printing)
}

fn show_run_or_profiles(request: &ShowRequest) -> Result<Reply> {
    match open(request)? {
        Shown::Run(opened) if request.prints_json => Reply::json(&opened.run),
        Shown::Run(opened) => show_run(&opened, request),
        Shown::Variant(opened, name) => show_variant(&opened, &name, request),
        Shown::Profiles(profiles) => show_profiles(profiles, None, request),
    }
}

fn show_sweep(record: &Sweep, request: &ShowRequest) -> Result<Reply> {
    if request.format == ShowFormat::Html {
        return Ok(Reply::success(html::sweep_page(record)));
    }
    show_record(record, request)
}

fn show_check(record: &Check, request: &ShowRequest) -> Result<Reply> {
    if request.format != ShowFormat::Bencher {
        return show_record(record, request);
    }
    let mut reply = Reply::json(&Metrics::of_check(record))?;
    if record.base.as_ref().is_some_and(|base| !base.pinned) {
        let note = "the base moves with its branch, and each new one starts new series of ratios; \
                    pin it with `check --base`";
        reply.ending = Ending::Noted(vec![note.into()]);
    }
    Ok(reply)
}

/// The result of a command that makes many runs, which has no profiles.
fn show_record(record: &impl Reported, request: &ShowRequest) -> Result<Reply> {
    if request.prints_json {
        return Reply::json(record);
    }
    if request.format == ShowFormat::Terminal && !request.is_full {
        return Ok(Reply::success(record.on_screen()));
    }
    let sections = if request.is_full {
        record.describe_fully()
    } else {
        record.describe()
    };
    let text = request.format.text_of(&sections);
    text.map(Reply::success).ok_or_else(|| {
        bad_input!(
            "{} can be shown as terminal, markdown, mail or --json",
            request.source
        )
    })
}

fn show_run(opened: &LoadedRun, request: &ShowRequest) -> Result<Reply> {
    if request.is_full
        && let Some(text) = request.format.text_of(&summary::full(opened))
    {
        return Ok(Reply::success(text));
    }
    Ok(Reply::success(match request.format {
        ShowFormat::Terminal => brief::terminal(opened),
        ShowFormat::Markdown => brief::markdown(opened),
        ShowFormat::Mail => brief::mail(opened),
        ShowFormat::Bencher => return Reply::json(&Metrics::of_run(&opened.run, None)),
        ShowFormat::Csv => csv::variants(&opened.run)?,
        ShowFormat::Html => html::run_page(opened, None),
        ShowFormat::Firefox if !opened.all_profiles()?.is_empty() => firefox::render_run(opened)?,
        _ => return show_variant(opened, &opened.run.baseline().name, request),
    }))
}

fn show_variant(opened: &LoadedRun, name: &str, request: &ShowRequest) -> Result<Reply> {
    if request.format == ShowFormat::Bencher {
        opened.run.variant(name)?;
        return Reply::json(&Metrics::of_run(&opened.run, Some(name)));
    }
    let profile = opened.profile_or_counts(name)?.clone();
    show_profiles(vec![profile], Some(opened.run.variant(name)?), request)
}

/// `variant` is the one whose profile it is.
fn show_profiles(
    mut profiles: Vec<Profile>,
    variant: Option<&Variant>,
    request: &ShowRequest,
) -> Result<Reply> {
    use ShowFormat::{Callgrind, Firefox, Folded, Html, Mail, Markdown, Pprof, Svg, Terminal};
    memory_limit::for_tables(&profiles)?;
    if request.prints_json {
        let first = &profiles[0];
        return Reply::json(&ProfileJson {
            title: &first.title,
            profiles_in_file: profiles.len(),
            seconds: first.seconds,
            samples: first.samples,
            coverage: &first.coverage,
            symbols: &first.functions,
            work: first.work.as_ref().map(|work| WorkJson {
                rows: work.rows,
                functions: &work.functions,
            }),
            leads: variant.and_then(|variant| variant.leads.as_deref()),
        });
    }
    let mut notes = Vec::new();
    match request.format {
        Html | Svg => notes.extend(memory_limit::for_drawing(&mut profiles)?),
        Firefox | Folded | Callgrind | Pprof => memory_limit::for_export(&profiles)?,
        _ => {}
    }
    if !matches!(request.format, Terminal | Markdown | Mail | Html) {
        notes.extend(coverage::omissions(&profiles[0].coverage));
        notes.extend(coverage::missing_frames(&profiles[0]));
    }
    Ok(Reply {
        output: render_profiles(&profiles, variant, request)?,
        ending: Ending::Noted(notes),
    })
}

fn render_profiles(
    profiles: &[Profile],
    variant: Option<&Variant>,
    request: &ShowRequest,
) -> Result<Vec<u8>> {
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
    sections.extend(variant.into_iter().flat_map(leads::describe));
    let text = match request.format {
        ShowFormat::Terminal => plain::terminal(&sections),
        ShowFormat::Markdown => markdown::render(&sections),
        ShowFormat::Mail => plain::mail(&sections),
        ShowFormat::Csv => csv::functions(&profiles[..1])?,
        ShowFormat::Html => html::profiles_page(&sections, profiles),
        ShowFormat::Firefox => firefox::render(profiles)?,
        ShowFormat::Svg => flamegraph::single(first)?,
        ShowFormat::Folded => first.stacks_or_leaves().to_folded(),
        ShowFormat::Perf => perf_table::render(first),
        ShowFormat::Callgrind => callgrind::render(first),
        ShowFormat::Bencher => {
            return Err(bad_input!(
                "a profile has no ratios or counts for Bencher; give the folder of a run or a check"
            ));
        }
        ShowFormat::Pprof => return Ok(PprofFile::of(first).to_bytes()),
    };
    Ok(text.into())
}
