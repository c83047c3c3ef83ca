use std::path::PathBuf;
use std::process::ExitCode;

use super::{print, print_json};
use crate::engine::opclass;
use crate::engine::page::digest;
use crate::engine::spgist::check::check;
use crate::error::{Result, unknown_name};
use crate::postgres::index_file;
use crate::record::hex_digest;
use crate::report::inspection::{Inspection, describe};
use crate::report::plain;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spgbench inspect reports/RUN/baseline.idx --opclass range_ops\n  spgbench inspect \"$PGDATA/$(psql -Atqc \"CHECKPOINT\" -c \"SELECT pg_relation_filepath('my_index')\")\"\n\nExits with 1 if it finds a problem."
)]
pub struct Args {
    /// Its further segments, FILE.1 and so on, are read too
    #[arg(value_name = "INDEX_FILE")]
    file: PathBuf,
    /// Also run the checks that need the operator class
    #[arg(long, value_name = "NAME")]
    opclass: Option<String>,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let named = |name: &String| {
        opclass::named(name).ok_or_else(|| {
            unknown_name(
                "operator class",
                name,
                opclass::ALL.iter().map(|class| class.name),
            )
        })
    };
    let class = args.opclass.as_ref().map(named).transpose()?;
    let file = index_file::read(&args.file)?;
    let found = check(&file.pages, class);
    let inspection = Inspection {
        pages: file.pages.len() as u64,
        segments: file.segments,
        depth: found.shape.depth,
        shape: crate::bench::stored::shape(&found.shape),
        digest: hex_digest(digest(&file.pages)),
        opclass: class.map(|class| class.name),
        unchecked: found.unchecked,
        problems: [file.problems, found.problems].concat(),
    };
    if args.json {
        print_json(&inspection)
    } else {
        print(plain::terminal(&describe(
            &args.file.display().to_string(),
            &inspection,
        )))
    }?;
    Ok(if inspection.problems.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
