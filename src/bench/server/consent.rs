//! What a run will cost the user's server, in words, before anything is written.

use crate::measure::MOST_DEFAULT_ROUNDS;
use crate::postgres::original::Original;
use crate::postgres::scratch;
use crate::postgres::table_tree::Tablespace;
use crate::spec::Spec;
use crate::units::{bytes, plural};

/// In the user's database, a profile stops at this many builds, however few samples it has.
pub const MOST_PROFILED_BUILDS: usize = 10;
/// What the WAL adds to each row that is inserted.
const WAL_BYTES_A_ROW: u64 = 40;
/// A hash index logs each entry by itself, where other methods log whole pages.
const WAL_BYTES_A_HASH_ENTRY: u64 = 80;

fn most_rounds(spec: &Spec) -> usize {
    spec.rounds
        .map_or(MOST_DEFAULT_ROUNDS, |rounds| rounds as usize)
}

fn profiled_too(spec: &Spec) -> &'static str {
    if spec.collect.profiles {
        ", and more often for the profile"
    } else {
        ""
    }
}

fn cures_too(spec: &Spec) -> &'static str {
    if spec.collect.diagnoses {
        " (to explain a slow build, up to 3 times more for each cure, some of them on one further \
         copy of the table)"
    } else {
        ""
    }
}

/// For a workload that brings its own rows. `variants` are those on this server.
pub fn describe_workload(spec: &Spec, variants: usize) -> String {
    format!(
        "the workload is loaded into {} on the running server, and its index is built up to {} \
         times{}{}; the rows and every build also go to the WAL, and so to replicas and archives",
        plural(variants, "scratch database"),
        variants * (1 + most_rounds(spec)),
        profiled_too(spec),
        cures_too(spec)
    )
}

/// For `--from`: what is done with each copy.
pub fn describe_builds(spec: &Spec, runs: usize) -> String {
    let again = if runs > 1 {
        format!(" (all that anew for each of {runs} runs)")
    } else {
        String::new()
    };
    let builds = 1 + most_rounds(spec);
    format!(
        "builds the index in each up to {builds} times{}{}{again}",
        profiled_too(spec),
        cures_too(spec)
    )
}

/// For `--like-index`. `variants` are those on this server, each of which gets a copy in each of
/// the `runs`.
pub fn describe_cost(original: &Original, spec: &Spec, variants: usize, runs: usize) -> String {
    let profiled = if spec.collect.profiles {
        MOST_PROFILED_BUILDS
    } else {
        0
    };
    let copies = runs * variants;
    let builds = copies * (1 + most_rounds(spec) + profiled);
    let disk = variants as u64 * (copy_bytes(original) + original.index_bytes);

    let partitions = original
        .tables
        .iter()
        .filter(|table| table.partition_key.is_none())
        .count();
    let mut size = bytes(original.table_bytes());
    if original.tables[0].partition_key.is_some() {
        size += &format!(" in {}", plural(partitions, "partition"));
    }
    let mut cost = format!(
        "--like-index copies {} ({size}) into {}, and builds its index ({}) up to {builds} times. \
         That takes about {} of disk, besides the temporary files of a sort, and writes {}",
        original.index.table,
        plural(variants, "scratch schema"),
        bytes(original.index_bytes),
        bytes(disk),
        describe_wal(original, copies, builds),
    );
    if runs > 1 {
        cost += &format!(". That is for all {runs} runs, each of which copies the table anew");
    }
    if !original.index.is_valid {
        cost += ". The index is invalid, so its size is a guess: that of the table";
    }
    if spec.collect.diagnoses {
        cost += ". To explain a slow build, it may build up to 3 times more for each copy";
        if ["gist", "spgist"].contains(&original.index.method.as_str()) {
            cost += ", on a further copy that is shuffled and unlogged";
        }
    }
    if spec.queries.is_some() {
        cost += ". Your queries are repeated after each build, and run once without indexes on \
                 every table that they name";
    }
    cost += &format!(
        ". A pg_dump that starts during the run needs --exclude-schema='{}*', or it may fail",
        scratch::PREFIX
    );
    if !original.event_triggers.is_empty() {
        let names = original.event_triggers.join(", ");
        cost += &format!(". These event triggers will fire for our statements: {names}");
    }
    cost
}

fn copy_bytes(original: &Original) -> u64 {
    original.table_bytes() + original.default_bytes()
}

fn describe_wal(original: &Original, copies: usize, builds: usize) -> String {
    if !original
        .tables
        .iter()
        .any(|table| table.bytes > 0 && original.is_copy_logged(table))
    {
        return "almost no WAL, since the copy is unlogged".into();
    }
    let rows: u64 = original.tables.iter().map(|table| table.rows).sum();
    let mut for_a_copy = copy_bytes(original) + WAL_BYTES_A_ROW * rows;
    if original.logs_hints {
        for_a_copy += copy_bytes(original);
    }
    let mut for_a_build = original.index_bytes;
    if original.index.method == "hash" {
        for_a_build = for_a_build.max(WAL_BYTES_A_HASH_ENTRY * rows);
    }
    let wal = copies as u64 * for_a_copy + builds as u64 * for_a_build;
    format!(
        "up to about {} of WAL, which replicas and archives get too (--runs and --no-profile \
         lower it)",
        bytes(wal)
    )
}

/// How the copy differs from the user's table, where that bears on the figures.
pub fn differences(original: &Original) -> Vec<String> {
    let mut notes = Vec::new();
    if original.is_decoded && original.tables[0].is_permanent {
        notes.push(
            "the copy is unlogged, so that logical replication cannot send it; the real build \
             also writes its index to the WAL, and takes that much longer"
                .into(),
        );
    }
    if original.default_bytes() > original.table_bytes() / 10 {
        notes.push(format!(
            "the copy has the defaults of columns that were added later in every row, so it is up \
             to {} larger than the table, and may be built with more workers",
            bytes(original.default_bytes())
        ));
    }
    if original.partitions_differ {
        notes.push(
            "some partitions' indexes have options of their own, which the copy's lack; name the \
             index of one partition to build it with them"
                .into(),
        );
    }
    let of_tables = original.tables.iter().map(|table| &table.tablespace);
    for tablespace in of_tables.chain([&original.index_tablespace]) {
        if let Tablespace::Denied(name) = tablespace {
            notes.push(format!(
                "this user may not create anything in the tablespace {name:?}, \
                 so the database's own tablespace was used"
            ));
        }
    }
    notes
}
