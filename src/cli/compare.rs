use std::path::PathBuf;

use serde_json::json;

use super::show::Source;
use super::{print, print_json};
use crate::error::{Result, bad_input};
use crate::profile::Profile;
use crate::profile::compare::{aligned, changes};
use crate::record::folder::Output;
use crate::report::{self, COMPARISON_FILES, answer, functions, plain};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spgbench compare master.txt patched.txt\n  spgbench compare reports/RUN:baseline reports/RUN:labels --out diff\n  spgbench compare mail-with-two-tables.txt"
)]
pub struct Args {
    /// A profile's file or RUN_DIR:VARIANT; alone, a file that holds two profiles, or a run
    before: String,
    after: Option<String>,
    /// The folder for the flamegraphs [default: a new one under reports/, if there are stacks]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier comparison in that folder
    #[arg(long)]
    overwrite: bool,
    /// How many functions each table lists
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

/// A run stands for its baseline, and then for the variant that it is about.
fn profiles(argument: &str) -> Result<Vec<Profile>> {
    match Source::open(argument)? {
        Source::Profiles(profiles) => Ok(profiles),
        Source::Run(opened) => {
            let subject =
                answer::subject(&opened.run).and_then(|subject| opened.profile(&subject.name).ok());
            Ok([opened.profile(&opened.run.baseline().name)?]
                .into_iter()
                .chain(subject)
                .cloned()
                .collect())
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut first = profiles(&args.before)?.into_iter();
    let (before, after) = match &args.after {
        Some(other) => (first.next(), profiles(other)?.into_iter().next()),
        None => (first.next(), first.next()),
    };
    let (Some(mut before), Some(mut after)) = (before, after) else {
        return Err(bad_input!(
            "{} holds one profile; name a second to compare it with",
            args.before
        ));
    };
    if let Some(other) = args.after.as_ref().filter(|_| before.title == after.title) {
        (before.title, after.title) = (args.before.clone(), other.clone());
    }
    let after = aligned(&before, &after);
    let blocks = functions::comparison(&before, &after, args.top);
    let output = match &args.out {
        Some(path) => Some(Output::claim(
            path,
            &COMPARISON_FILES.map(String::from),
            args.overwrite,
        )?),
        None => (!args.json && before.stacks.is_some() && after.stacks.is_some())
            .then(|| Output::fresh("compare"))
            .transpose()?,
    };
    let mut written = String::new();
    if let Some(output) = output {
        report::write_comparison(&before, &after, &blocks, &output)?;
        written = format!(
            "\nReport: {}\n",
            output.path().join("compare.html").display()
        );
        output.commit()?;
    }
    if args.json {
        return print_json(
            &json!({ "before": before.title, "after": after.title, "symbols": changes(&before, &after) }),
        );
    }
    print(plain::terminal(&blocks) + &written)
}
