use std::path::Path;

use clap::ValueEnum;
use serde_json::json;

use super::{print, print_json};
use crate::error::Result;
use crate::profile::{Profile, read};
use crate::record::Opened;
use crate::record::folder::RUN_FILE;
use crate::report::blocks::Block;
use crate::report::{
    csv, firefox, flamegraph, functions, html, markdown, perf_table, plain, summary,
};
use crate::text::Lines;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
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

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spgbench show reports/RUN --format mail\n  spgbench show reports/RUN:procinfo\n  perf script | spgbench show - --format svg > flame.svg"
)]
pub struct Args {
    /// A profile's file (- is standard input), a run folder, or one variant of a run
    #[arg(value_name = "FILE|RUN_DIR[:VARIANT]")]
    source: String,
    #[arg(long, default_value = "terminal")]
    format: Format,
    /// How many functions a table lists
    #[arg(long, value_name = "N", default_value_t = 30)]
    top: usize,
    /// Print JSON alone
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

/// What an argument of `show` or `compare` names.
pub enum Source {
    Run(Box<Opened>),
    /// One or more.
    Profiles(Vec<Profile>),
}

impl Source {
    pub fn open(argument: &str) -> Result<Source> {
        let path = Path::new(argument);
        let folder = if path.ends_with(RUN_FILE) {
            path.with_file_name(".")
        } else {
            path.to_path_buf()
        };
        match argument.rsplit_once(':') {
            _ if folder.is_dir() => Ok(Source::Run(Opened::read(&folder)?.into())),
            Some((folder, variant)) if !path.exists() && Path::new(folder).is_dir() => {
                Ok(Source::Profiles(vec![
                    Opened::read(folder.as_ref())?.profile(variant)?.clone(),
                ]))
            }
            _ => read::profiles(Lines::open(path)?).map(Source::Profiles),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    match Source::open(&args.source)? {
        Source::Run(opened) if args.json => print_json(&opened.run),
        Source::Run(opened) => print(match args.format {
            Format::Terminal => plain::terminal(&summary::brief(&opened)),
            Format::Markdown => markdown::render(&summary::full(&opened)),
            Format::Mail => plain::mail(&summary::full(&opened)),
            Format::Csv => csv::variants(&opened.run)?,
            Format::Html => html::run_page(&opened),
            Format::Firefox if !opened.profiles.is_empty() => firefox::render(&opened.profiles)?,
            _ => render(
                std::slice::from_ref(opened.profile(&opened.run.baseline().name)?),
                args,
            )?,
        }),
        Source::Profiles(profiles) if args.json => {
            let Profile {
                title,
                seconds,
                samples,
                functions,
                ..
            } = &profiles[0];
            let mut shown = json!({ "title": title, "profiles_in_file": profiles.len(), "seconds": seconds, "samples": samples, "symbols": functions });
            shown
                .as_object_mut()
                .into_iter()
                .for_each(|keys| keys.retain(|_, value| !value.is_null()));
            print_json(&shown)
        }
        Source::Profiles(profiles) => print(render(&profiles, args)?),
    }
}

fn render(profiles: &[Profile], args: &Args) -> Result<String> {
    let first = &profiles[0];
    let others = (profiles.len() > 1).then(|| {
        Block::Note(format!(
            "the file holds {} profiles; `spgbench compare {}` compares the first two",
            profiles.len(),
            args.source
        ))
    });
    let blocks: Vec<Block> = functions::hottest(first, args.top)
        .into_iter()
        .chain(others)
        .collect();
    Ok(match args.format {
        Format::Terminal => plain::terminal(&blocks),
        Format::Markdown => markdown::render(&blocks),
        Format::Mail => plain::mail(&blocks),
        Format::Csv => csv::functions(&profiles[..1])?,
        Format::Html => html::profiles_page(&blocks, profiles),
        Format::Firefox => firefox::render(profiles)?,
        Format::Svg => flamegraph::single(first)?,
        Format::Folded => first.stacks_or_leaves().to_folded(),
        Format::Perf => perf_table::render(first),
    })
}
