use super::subject::{self, Variants};
use super::{command_line, print, to_json, values};
use crate::error::{Error, Result, bad_input};
use crate::measure::{Options, Progress, scale};
use crate::os::stop::Stop;
use crate::record::Role;
use crate::record::scaling::Scaling;
use crate::report::{markdown, plain, scaling, scaling_plot};

const FILES: [&str; 3] = ["scale.json", "scale.svg", "scale.md"];
const SERVER_RUNS: u32 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spgbench scale --rows 10000,20000,40000\n  spgbench scale --rows 10k,20k,40k --opt=bulk --forecast 5M"
)]
pub struct Args {
    /// Two or more row counts
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = values::rows, required = true)]
    rows: Vec<usize>,
    /// The row count to forecast for [default: 100 times the largest]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    forecast: Option<usize>,
    /// Accepted as in build; scale takes no profiles
    #[arg(long, hide = true)]
    no_profile: bool,
    #[command(flatten)]
    subject: subject::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let mut sizes = args.rows.clone();
    sizes.sort_unstable();
    sizes.dedup();
    let [_, .., largest] = sizes[..] else {
        return Err(bad_input!(
            "--rows needs two or more different counts, such as 10000,20000,40000"
        ));
    };
    let mut subject = args.subject.check("none")?;
    if subject.reads_standard_input() {
        return Err(bad_input!(
            "scale reads its rows once for each size, so --data needs a file"
        ));
    }
    // Starting a cluster is slow, so servers do all of a size's rounds at once.
    let (passes, runs) = match &mut subject.variants {
        Variants::Engine(variants) => {
            variants.retain(|variant| variant.role != Role::Control);
            (args.subject.runs, 1)
        }
        Variants::Servers(..) => (Some(1), args.subject.runs.unwrap_or(SERVER_RUNS)),
    };
    let stop = Stop::install(args.subject.timeout)?;
    let output = args.subject.output(&subject, &FILES.map(String::from))?;
    let progress = Progress::default();
    let options = Options {
        runs: Some(runs),
        profile: false,
        count_instructions: false,
        keep_index: false,
        times_only: true,
        yes: args.subject.yes,
        stop,
        output: &output,
        progress: &progress,
    };
    let build = |rows| {
        let run = subject.measure(&subject.load_for(Some(rows), options)?, options)?;
        run.stopped
            .clone()
            .map_or(Ok(run), |why| Err(Error::Failure(why)))
    };
    let found = Scaling {
        command: command_line(),
        ..scale::measure(
            &sizes,
            passes,
            args.forecast.unwrap_or(100 * largest) as u64,
            build,
        )?
    };
    drop(progress);

    let (json, blocks) = (to_json(&found)?, scaling::describe(&found));
    FILES
        .into_iter()
        .zip([
            &json,
            &scaling_plot::render(&found),
            &markdown::render(&blocks),
        ])
        .try_for_each(|(name, content)| output.write(name, content))?;
    let plot = output.path().join(FILES[1]);
    output.commit()?;
    print(if args.subject.json {
        json
    } else {
        format!("{}\nPlot: {}\n", plain::terminal(&blocks), plot.display())
    })
}
