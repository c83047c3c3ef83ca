//! Looks into a sample's index for what decides the size of the whole.

use serde::Deserialize;

use super::examine::read_pages;
use super::fix::index_definition;
use super::gin_pages;
use super::loaded::LoadedVariant;
use crate::bench::stats::covered_rows;
use crate::engine::page::{HEADER_SIZE, PAGE_SIZE, POINTER_SIZE, Page};
use crate::error::Result;
use crate::measure::TableStats;
use crate::measure::forecast::{IndexPageStats, KeyStats};
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::workload::sql::{CreateIndex, Statement, literal, quoted_identifier};

/// Its pages are read into memory. An index of more shows its trend well enough without.
const MOST_BYTES_READ: u64 = 1 << 30;

/// `sample` is the statistics of the rows that were built on.
pub fn page_stats(loaded: &mut LoadedVariant, sample: &TableStats) -> Result<IndexPageStats> {
    let definition = index_definition(loaded);
    let index = definition.as_ref().and_then(Statement::as_create_index);
    let (Some(index), Some(built)) = (index, loaded.indexes.first().cloned()) else {
        return Ok(IndexPageStats::Plain);
    };
    Ok(match index.method.as_str() {
        _ if sample.rows == 0 => IndexPageStats::Plain,
        "btree" => loaded.database.with_session(|session, database| {
            if !deduplicates(session, &built)? {
                return Ok(IndexPageStats::Plain);
            }
            session.rolled_back(|session| {
                // On someone's server we take no more memory than we were given.
                if database.is_temporary() {
                    session.execute("SET LOCAL work_mem = '256MB'")?;
                }
                btree_key_stats(session, &index, sample).map(IndexPageStats::Deduplicated)
            })
        })?,
        "hash" => IndexPageStats::Hash {
            fillfactor: index.option("fillfactor").unwrap_or(75),
        },
        "gin" if let Some(pages) = pages_if_readable(loaded, &built)? => {
            let count = format!("SELECT count(*) FROM ONLY {}", built.table);
            let rows: u64 = match built.is_partition {
                false => sample.rows,
                true => (loaded.database).with_session(|session, _| session.row(&count))?,
            };
            match rows {
                0 => IndexPageStats::Plain,
                _ => IndexPageStats::Gin {
                    key_stats: gin_pages::key_stats(&pages),
                    share: rows as f64 / sample.rows as f64,
                },
            }
        }
        "brin" if let Some(pages) = pages_if_readable(loaded, &built)? => IndexPageStats::Brin {
            pages_per_range: index.pages_per_range(),
            bytes_a_range: brin_bytes_a_range(&pages),
        },
        _ => IndexPageStats::Plain,
    })
}

fn pages_if_readable(loaded: &mut LoadedVariant, index: &IndexInfo) -> Result<Option<Vec<Page>>> {
    if index.bytes > MOST_BYTES_READ || !loaded.database.is_temporary() {
        return Ok(None);
    }
    match read_pages(loaded, index) {
        Err(error) if error.ends_run() => Err(error),
        pages => Ok(pages.ok()),
    }
}

/// Every key's class must say that equal values are equal bytes, which is support function 4.
fn deduplicates(session: &mut Session, index: &IndexInfo) -> Result<bool> {
    if session.version < 130_000 {
        return Ok(false);
    }
    session.row(&format!(
        "SELECT NOT indisunique AND indnatts = indnkeyatts
                AND coalesce((SELECT option_value::bool FROM pg_options_to_table(reloptions)
                              WHERE option_name = 'deduplicate_items'), true)
                AND NOT EXISTS (SELECT FROM pg_collation k WHERE k.oid = ANY(indcollation) AND NOT collisdeterministic)
                AND NOT EXISTS (SELECT FROM pg_opclass o WHERE o.oid = ANY(indclass) AND NOT EXISTS (
                    SELECT FROM pg_amproc WHERE amprocfamily = opcfamily AND amproclefttype = opcintype AND amprocnum = 4))
         FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid = {}::regclass",
        literal(&index.name)
    ))
}

#[derive(Deserialize)]
struct KeyCounts {
    rows: f64,
    distinct: f64,
    once: f64,
    twice: f64,
    three_times: f64,
    tuple_bytes: f64,
}

fn btree_key_stats(
    session: &mut Session,
    index: &CreateIndex,
    sample: &TableStats,
) -> Result<KeyStats> {
    /// A table's row has a longer header than an index's.
    const HEADER_DIFFERENCE: u64 = 16;
    let keys = sample.keys.join(", ");
    let rows = covered_rows(index, &sample.table);
    let two_pages = 2 * sample.rows / sample.pages.max(1);
    // Through the new index, equal keys would all seem to lie together.
    session.execute("SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off")?;
    let counts: KeyCounts = session.row(&format!(
        "SELECT coalesce(sum(alike), 0) AS rows, count(*) AS distinct,
                count(*) FILTER (WHERE seen = 1) AS once, count(*) FILTER (WHERE seen = 2) AS twice,
                count(*) FILTER (WHERE seen = 3) AS three_times,
                (SELECT coalesce(avg((pg_column_size(ROW({keys})) - {HEADER_DIFFERENCE} + 7) / 8 * 8), 0)
                 FROM (SELECT * FROM {rows} LIMIT 2000) AS {name}) AS tuple_bytes
         FROM (SELECT count(*) AS alike,
                      CASE WHEN max(spgbench_place) - min(spgbench_place) < {two_pages} THEN 1 ELSE count(*) END AS seen
               FROM (SELECT *, tableoid AS spgbench_part, row_number() OVER () AS spgbench_place FROM {rows}) AS {name}
               GROUP BY spgbench_part, {keys}) keys",
        name = quoted_identifier(&index.table_name),
    ))?;
    Ok(KeyStats {
        rows: counts.rows,
        distinct: counts.distinct,
        rare: [counts.once, counts.twice, counts.three_times],
        tuple_bytes: counts.tuple_bytes,
    })
}

/// With the room that is left over on a full page.
fn brin_bytes_a_range(pages: &[Page]) -> f64 {
    const OF_SUMMARIES: [u8; 2] = 0xF093_u16.to_le_bytes();
    const SPECIAL_SIZE: usize = 8;
    let (mut ranges, mut bytes) = (0, 0);
    for page in pages
        .iter()
        .filter(|page| page.bytes().ends_with(&OF_SUMMARIES))
    {
        for offset in page.offsets().filter(|offset| page.pointer_in_use(*offset)) {
            ranges += 1;
            bytes += page.item(offset).len() + POINTER_SIZE;
        }
    }
    let ranges_a_page = (PAGE_SIZE - HEADER_SIZE - SPECIAL_SIZE) * ranges / bytes.max(1);
    PAGE_SIZE as f64 / ranges_a_page.max(1) as f64
}
