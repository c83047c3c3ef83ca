//! The exact work of a server's build, counted on as many of its first rows as take a few seconds.

use super::count::{Counted, TIMED_OUT, count_once};
use super::count_cache::{CachedCounts, CutCounts};
use super::database::TestDatabase;
use super::loaded::LoadedVariant;
use super::same_rows::indexed_tables;
use super::undo::undo_build;
use crate::bench::callgrind;
use crate::error::{Result, failure};
use crate::measure::Timing;
use crate::postgres::connect::Session;
use crate::postgres::row_file::RowFile;
use crate::postgres::settings::Setting;
use crate::profile::Recording;
use crate::profile::sample::counted::{Locator, root_at_statement};
use crate::profile::work::Costs;
use crate::record::Clock;
use crate::workload::sql::literal;

/// A build of this many CPU seconds takes about six under Callgrind, beside three to start.
const LONGEST_WHOLE_SECONDS: f64 = 0.1;
const FEWEST_ROWS: u64 = 100;
/// For a build that is nearly as slow on few rows as on all.
const TIME_LIMIT: &str = "40s";
/// pgvector is not safe with less, and old servers refuse it.
const LEAST_MEMORY_KB: f64 = 1024.0;

/// The first rows of the table, which all variants count on.
#[derive(Clone, Copy)]
pub struct Cut {
    rows: u64,
    all_rows: u64,
}

impl Cut {
    /// Its rows are 1, 2 or 5 times a power of ten, so that most runs choose the same.
    pub fn for_builds<'a>(all_rows: u64, builds: impl Iterator<Item = &'a Timing>) -> Cut {
        let seconds = builds.map(|build| build.seconds(Clock::Cpu));
        let share = LONGEST_WHOLE_SECONDS / seconds.fold(0.0, f64::max);
        Cut::of_at_most((share * all_rows as f64) as u64, all_rows)
    }

    fn of_at_most(rows: u64, all_rows: u64) -> Cut {
        let fitting = rows.max(FEWEST_ROWS);
        if fitting >= all_rows {
            return Cut {
                rows: all_rows,
                all_rows,
            };
        }
        let power = 10u64.pow(fitting.ilog10());
        let round = [5, 2, 1].map(|factor| factor * power);
        let rows = round.into_iter().find(|rows| *rows <= fitting);
        Cut {
            rows: rows.unwrap_or(power),
            all_rows,
        }
    }

    fn is_whole(self) -> bool {
        self.rows == self.all_rows
    }

    fn rows_of_each_table(self, loaded: &LoadedVariant) -> u64 {
        self.rows.div_ceil(indexed_tables(loaded).len() as u64)
    }

    /// This cut, and those that slower or quicker warm-up builds would have led to.
    fn and_neighbours(self) -> [Cut; 3] {
        let times = |factor: f64| (factor * self.rows as f64) as u64;
        let [smaller, larger] = [0.99, 2.5].map(|it| Cut::of_at_most(times(it), self.all_rows));
        [self, larger, smaller]
    }

    /// A neighbour whose counts of the `baseline` are in the cache, or else this cut.
    pub fn preferring_cached(self, baseline: &mut LoadedVariant, workload: &str) -> Result<Cut> {
        for cut in self.and_neighbours() {
            if cached_counts(baseline, cut, workload)?.is_some_and(|cached| cached.exist()) {
                return Ok(cut);
            }
        }
        Ok(self)
    }
}

/// `runs_imported_code` says that the table came with functions, which must not gain rights.
pub fn why_not_counted(database: &TestDatabase, runs_imported_code: bool) -> Option<&'static str> {
    if !database.is_temporary() {
        Some("a running server cannot be put under Valgrind, as one from --server BINDIR can")
    } else if database.has_temporary_tables {
        Some("Valgrind needs a new backend, which cannot see temporary tables; make them UNLOGGED")
    } else if runs_imported_code {
        Some("under Valgrind, the functions that came with --from would run as a superuser")
    } else if callgrind::version().is_none() {
        Some("install valgrind to get them by call site and line, with exact causes and leads")
    } else {
        None
    }
}

/// It cuts the variant's table short, so nothing may be built after it. `workload` is a digest of
/// what set the table up.
pub fn count_work(
    loaded: &mut LoadedVariant,
    cut: Cut,
    workload: &str,
    recording: &mut Recording,
) -> Result<()> {
    let counts = match loaded.whole_count.take() {
        Some(whole) => CutCounts {
            rows: cut.all_rows,
            first: whole.first,
            repeat: whole.repeat,
        },
        None => counts_on_cut(loaded, cut, workload)?,
    };
    Locator::new(|_| {}).record(&counts.first, counts.rows, recording);
    if let Some(work) = &mut recording.work {
        root_at_statement(work);
        if let Some(repeat) = counts.repeat {
            work.set_repeat(repeat.without_lines(work.rows));
        }
    }
    loaded.binaries.keep_sources(recording);
    Ok(())
}

fn cached_counts(
    loaded: &mut LoadedVariant,
    cut: Cut,
    workload: &str,
) -> Result<Option<CachedCounts>> {
    let memory = memory_in_proportion(loaded, cut)?;
    let limit = if cut.is_whole() {
        cut.all_rows
    } else {
        cut.rows_of_each_table(loaded)
    };
    CachedCounts::of(loaded, limit, &format!("{workload} {memory:?}"))
}

fn counts_on_cut(loaded: &mut LoadedVariant, cut: Cut, workload: &str) -> Result<CutCounts<Costs>> {
    loaded.restore_layout()?;
    let cached = cached_counts(loaded, cut, workload)?;
    if let Some(counts) = cached.as_ref().and_then(CachedCounts::read) {
        return Ok(counts);
    }
    let mut overrides = vec![Setting::new("statement_timeout", TIME_LIMIT)];
    overrides.extend(memory_in_proportion(loaded, cut)?);
    let rows = if cut.is_whole() {
        cut.rows
    } else {
        cut_tables(loaded, cut)?
    };
    let mut count = || count_within_limit(&mut loaded.database, &overrides);
    let first = count()?;
    let mut repeat = None;
    if first.costs.without_lines(rows).draws_random_numbers() {
        repeat = Some(count()?);
    }
    let counts = CutCounts {
        rows,
        first,
        repeat,
    };
    if let Some(cached) = cached {
        cached.write(&counts);
    }
    Ok(CutCounts {
        rows,
        first: counts.first.costs,
        repeat: counts.repeat.map(|repeat| repeat.costs),
    })
}

fn count_within_limit(database: &mut TestDatabase, overrides: &[Setting]) -> Result<Counted> {
    count_once(database, overrides).map_err(|error| {
        if error.to_string().contains(TIMED_OUT) && !error.ends_run() {
            return failure!(
                "even on few rows the build took over {TIME_LIMIT} under Valgrind, for which \
                 --count-instructions would wait"
            );
        }
        error
    })
}

/// A build that outgrew its memory runs other code, and must outgrow it on the cut too.
fn memory_in_proportion(loaded: &mut LoadedVariant, cut: Cut) -> Result<Option<Setting>> {
    const MEMORY: &str = "maintenance_work_mem";
    let usage = loaded
        .warmup_timing
        .as_ref()
        .and_then(|it| it.server.as_ref());
    // Workers hand their rows over in files, even when all of them fit in memory.
    let has_outgrown = usage.is_some_and(|usage| {
        (usage.sorted_on_disk && usage.workers.started == 0) || usage.graph_overflowed_at.is_some()
    });
    if !has_outgrown || cut.is_whole() {
        return Ok(None);
    }
    let sql = format!("SELECT setting FROM pg_settings WHERE name = '{MEMORY}'");
    let kilobytes: f64 = loaded.database.with_session(|it, _| it.row(&sql))?;
    let in_proportion = kilobytes * cut.rows as f64 / cut.all_rows as f64;
    let value = in_proportion.max(LEAST_MEMORY_KB.min(kilobytes));
    Ok(Some(Setting::new(MEMORY, &format!("{value:.0}kB"))))
}

/// Leaves each indexed table an equal part of the cut, and returns the rows that they have then.
/// Copying those out and back takes no longer on a large table, as deleting the others would.
fn cut_tables(loaded: &mut LoadedVariant, cut: Cut) -> Result<u64> {
    let tables = indexed_tables(loaded);
    let limit = cut.rows_of_each_table(loaded);
    loaded.database.with_session(|session, database| {
        undo_build(session, database)?;
        // This turns off the workload's triggers and foreign keys. An imported table has neither.
        if !database.holds_import {
            session.execute("RESET SESSION AUTHORIZATION; RESET ROLE")?;
            session.execute("SET session_replication_role = replica")?;
        }
        let mut kept = Vec::new();
        for table in &tables {
            let is_view = format!("SELECT relkind = 'm' FROM pg_class WHERE oid = {}::regclass", literal(table));
            if session.row(&is_view)? {
                return Err(failure!("a materialized view cannot be cut short, but --count-instructions counts it whole"));
            }
            let columns = stored_columns(session, table)?;
            let first = format!(
                "SET LOCAL extra_float_digits = 3; \
                 COPY (SELECT {columns} FROM ONLY {table} LIMIT {limit}) TO STDOUT"
            );
            let rows = RowFile::written_by(|file| session.copy_out(&first, file))?;
            kept.push((format!("COPY {table} ({columns}) FROM STDIN"), rows));
        }
        session.execute(&format!("TRUNCATE ONLY {} CASCADE", tables.join(", ONLY ")))?;
        let mut rows = 0;
        for (table, (copy_in, kept)) in tables.iter().zip(kept) {
            kept.load(session, &copy_in)?;
            // A hash index is sized from the count that this records.
            session.execute(&format!("ANALYZE {table}"))?;
            rows += session.row::<u64>(&format!("SELECT count(ctid) FROM ONLY {table}"))?;
        }
        Ok(rows)
    })
}

/// The columns that `COPY` takes, quoted and with commas.
fn stored_columns(session: &mut Session, table: &str) -> Result<String> {
    let is_not_generated = if session.version >= 120_000 {
        "attgenerated = ''"
    } else {
        "true"
    };
    session.row(&format!(
        "SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped AND {is_not_generated}",
        literal(table)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_variant_decides_a_round_cut() {
        for (rows, seconds, expected) in [
            (1_000_000, [0.4, 3.0], 20_000),
            (1_000_000, [1.9, 0.1], 50_000),
            (12_345, [0.05, 0.09], 12_345),
            (1_000, [60.0, 60.0], 100),
            (7, [1.0, 1.0], 7),
        ] {
            let builds = seconds.map(|wall| Timing {
                wall,
                ..Timing::default()
            });
            assert_eq!(Cut::for_builds(rows, builds.iter()).rows, expected);
        }
    }
}
