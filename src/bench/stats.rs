//! Asks a server what bears on a `CREATE INDEX`.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::measure::{CalledFunction, Coverage, Lists, Parallelism, Repeats, TableStats};
use crate::postgres::connect::Session;
use crate::postgres::functions;
use crate::postgres::locale::Locale;
use crate::postgres::table_tree::partition_tree;
use crate::workload::sql::{CreateIndex, IndexKey, Names, literal, sized_types, text_array};

const BYTEWISE_COLLATIONS: [&str; 3] = ["C", "POSIX", "ucs_basic"];

/// How much of the table we may touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Nothing, not even for a lock.
    CatalogsOnly,
    Rows,
}

#[derive(Deserialize)]
struct TableSize {
    rows: u64,
    pages: u64,
    largest_part_pages: u64,
    parts: u64,
    toast_pages: u64,
    workers_option: Option<u32>,
    is_temporary: bool,
    memory_bytes: u64,
}

#[derive(Deserialize)]
struct WorkerSettings {
    allowed: u32,
    is_raised: bool,
    fewest_pages: u64,
}

#[derive(Deserialize)]
struct KeyColumn {
    /// As SQL.
    name: String,
    can_be_toasted: bool,
    type_name: String,
    collation: Option<String>,
}

struct StatsReader<'a> {
    session: &'a mut Session,
    index: &'a CreateIndex<'a>,
    access: Access,
    /// With its schema, as SQL.
    table: String,
}

/// The settings are those of `session`.
pub fn stats(session: &mut Session, index: &CreateIndex, access: Access) -> Result<TableStats> {
    let table: String = session.row(&format!(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = {}::regclass",
        literal(index.table.trim())
    ))?;
    let mut reader = StatsReader {
        session,
        index,
        access,
        table,
    };
    let mut stats = reader.table_and_settings()?;
    stats.coverage = reader.coverage(stats.rows)?;
    stats.functions = reader.functions()?;
    stats.computes_from_large_values = reader.computes_from_large_values(stats.toast_pages)?;
    match index.method.as_str() {
        "btree" => stats.collation = reader.collation()?,
        "hash" => stats.repeats = reader.repeats(stats.rows)?,
        "brin" => stats.correlation = reader.correlation()?,
        "hnsw" => stats.graph_bytes_a_row = reader.graph_bytes_a_row()?,
        "ivfflat" => stats.lists = reader.lists()?,
        "gist" => stats.buffers_from_bytes = reader.buffers_from_bytes()?,
        _ => {}
    }
    Ok(stats)
}

/// What follows FROM to read the rows that the index covers.
pub fn covered_rows(index: &CreateIndex, table: &str) -> String {
    format!("{table} WHERE {}", index.predicate().unwrap_or("true"))
}

impl StatsReader<'_> {
    fn table_and_settings(&mut self) -> Result<TableStats> {
        let table = &self.table;
        let (pages, rows) = match self.access {
            Access::CatalogsOnly => (
                "relpages",
                // Just after a load and an ANALYZE, the statistics have counted each row twice.
                "sum(CASE WHEN reltuples > 0 THEN reltuples::bigint ELSE pg_stat_get_live_tuples(oid) END)".into(),
            ),
            Access::Rows => (
                "pg_relation_size(oid) / 8192",
                format!("(SELECT count(ctid) FROM {table})"),
            ),
        };
        let size: TableSize = self.session.row(&format!(
            "{} SELECT coalesce({rows}, 0) AS rows, coalesce(sum({pages}), 0) AS pages,
                       coalesce(max({pages}), 0) AS largest_part_pages,
                       count(*) FILTER (WHERE {pages} > 0) AS parts,
                       max(substring(reloptions::text FROM 'parallel_workers=([0-9]+)')::int) AS workers_option,
                       bool_or(relpersistence = 't') IS TRUE AS is_temporary,
                       (SELECT setting::bigint * 1024 FROM pg_settings WHERE name = 'maintenance_work_mem')
                           AS memory_bytes,
                       coalesce(sum((SELECT {pages} FROM pg_class WHERE oid = part.reltoastrelid)), 0) AS toast_pages
                FROM pg_class part WHERE oid IN (SELECT oid FROM tree) AND relkind <> 'p'",
            partition_tree(table)
        ))?;
        let workers = self.session.rows(
            "SELECT setting AS allowed, setting::int > boot_val::int AS is_raised,
                    (SELECT setting FROM pg_settings WHERE name = 'min_parallel_table_scan_size') AS fewest_pages
             FROM pg_settings WHERE name = 'max_parallel_maintenance_workers'",
        )?;
        let tables_with_option = self.session.rows(&format!(
            "{} SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
             WHERE oid IN (SELECT oid FROM tree) AND reloptions::text ~ 'parallel_workers=' ORDER BY 1",
            partition_tree(table)
        ))?;

        let parallelism = |row: &WorkerSettings| Parallelism {
            allowed: row.allowed,
            is_raised: row.is_raised,
            fewest_pages: row.fewest_pages,
            table_option: size.workers_option,
            tables_with_option,
        };
        Ok(TableStats {
            version: self.session.version,
            table: table.clone(),
            method: self.index.method.clone(),
            keys: self
                .index
                .keys()
                .iter()
                .map(|key| key.expression.into())
                .collect(),
            predicate: self.index.predicate().map(String::from),
            has_included_columns: self.index.has_included_columns(),
            rows: size.rows,
            toast_pages: size.toast_pages,
            pages: size.pages,
            largest_part_pages: size.largest_part_pages,
            parts: size.parts,
            memory_bytes: size.memory_bytes,
            parallelism: workers
                .first()
                .filter(|_| !size.is_temporary)
                .map(parallelism),
            ..TableStats::default()
        })
    }

    fn coverage(&mut self, rows: u64) -> Result<Coverage> {
        let keys = self.index.keys();
        let skips_nulls = ["hnsw", "ivfflat"].contains(&self.index.method.as_str());
        let counted = match keys.first().filter(|_| skips_nulls) {
            None if self.index.predicate().is_none() => return Ok(Coverage::All),
            None => "*",
            Some(key) => key.expression,
        };
        if self.access == Access::CatalogsOnly {
            if self.index.predicate().is_some() {
                return Ok(Coverage::Unknown);
            }
            let nulls: Option<f64> = self.statistics("null_frac")?;
            return Ok(Coverage::of_share(1.0 - nulls.unwrap_or(0.0)));
        }
        let covered = covered_rows(self.index, &self.table);
        let count: f64 = (self.session).row(&format!("SELECT count({counted}) FROM {covered}"))?;
        Ok(Coverage::of_share(count / rows.max(1) as f64))
    }

    /// The planner judges a key once it has inlined its SQL functions, and a plan shows what is left.
    fn after_inlining(&mut self, code: &str) -> Result<String> {
        if self.access == Access::CatalogsOnly {
            return Ok(code.into());
        }
        let explain = format!(
            "EXPLAIN (VERBOSE, COSTS off) SELECT {code}\nFROM {}",
            self.table
        );
        let lines: Vec<String> = self.session.rows(&explain)?;
        // The plan of a table without partitions reads nothing, and may show nothing.
        let mut outputs = lines
            .iter()
            .filter_map(|it| it.trim().strip_prefix("Output:"));
        Ok(outputs.next().unwrap_or(code).into())
    }

    fn functions(&mut self) -> Result<Vec<CalledFunction>> {
        let mut code: Vec<&str> = self.index.keys().iter().map(|key| key.expression).collect();
        code.extend(self.index.predicate());
        let code = code.join(",\n");
        let mut called = functions::called_in(self.session, &code)?;
        if called.iter().any(|it| !it.is_built_in) {
            let inlined = self.after_inlining(&code)?;
            let mut left = functions::called_in(self.session, &inlined)?;
            for function in &mut called {
                function.is_parallel_safe |= left.iter().all(|it| it.name != function.name);
            }
            left.retain(|it| !it.is_parallel_safe && called.iter().all(|own| own.name != it.name));
            called.extend(left);
        }
        let function = |found: functions::Function| CalledFunction {
            name: found.name,
            signature: found.signature,
            is_built_in: found.is_built_in,
            is_parallel_safe: found.is_parallel_safe,
            reads: found.reads,
        };
        Ok(called.into_iter().map(function).collect())
    }

    /// Whether a key is computed from a column whose values are compressed or stored out of line.
    fn computes_from_large_values(&mut self, toast_pages: u64) -> Result<bool> {
        let mut columns = Vec::new();
        for key in self.index.keys().iter().filter(|key| key.column.is_none()) {
            columns.extend(
                self.columns_in(key)?
                    .into_iter()
                    .filter(|it| it.can_be_toasted),
            );
        }
        if columns.is_empty() || toast_pages > 0 {
            return Ok(!columns.is_empty());
        }
        if self.access == Access::CatalogsOnly || self.session.version < 140_000 {
            return Ok(false);
        }
        let methods = columns
            .iter()
            .map(|it| format!("pg_column_compression({})", it.name));
        self.session.has_rows(&format!(
            "SELECT FROM (SELECT coalesce({}) AS method FROM {} LIMIT 100) first WHERE method IS NOT NULL",
            Vec::from_iter(methods).join(", "),
            self.table
        ))
    }

    /// Left to itself, GiST turns to buffers once its index is larger than `effective_cache_size`.
    fn buffers_from_bytes(&mut self) -> Result<Option<u64>> {
        match self.index.option_text("buffering").as_deref() {
            Some("on") => return Ok(Some(0)),
            Some("auto") | None => {}
            Some(_) => return Ok(None),
        }
        (self.session).row(
            "SELECT setting::bigint * 8192 FROM pg_settings WHERE name = 'effective_cache_size'",
        )
    }

    fn lists(&mut self) -> Result<Option<Lists>> {
        const DEFAULT_LISTS: u64 = 100;
        let count = self.index.option("lists").unwrap_or(DEFAULT_LISTS);
        Ok(self
            .value_bytes()?
            .map(|value_bytes| Lists { count, value_bytes }))
    }

    /// The type and the collation of each column that the key names.
    fn columns_in(&mut self, key: &IndexKey) -> Result<Vec<KeyColumn>> {
        let names = Names::outside_strings(key.expression).all;
        self.session.rows(&format!(
            "SELECT quote_ident(attname) AS name, format_type(atttypid, atttypmod) AS type_name,
                    collname AS collation, attstorage <> 'p' AS can_be_toasted
             FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
             WHERE attrelid = {}::regclass AND attname = ANY({}) ORDER BY attnum",
            literal(&self.table),
            text_array(&names)
        ))
    }

    fn collation(&mut self) -> Result<Option<String>> {
        for key in self.index.keys() {
            if has_class(&key, "_pattern_ops") {
                continue;
            }
            let named = Names::outside_strings(&format!("{} {}", key.expression, key.modifiers));
            let of_columns = self.columns_in(&key)?;
            let mut name = named.collations.last().cloned();
            name = name.or(of_columns
                .iter()
                .find_map(|column| column.collation.clone()));
            if name.as_deref() == Some("default") {
                name = Some(Locale::of_database(self.session)?.collation_name().into());
            }
            if name
                .as_deref()
                .is_some_and(|name| !BYTEWISE_COLLATIONS.contains(&name))
            {
                return Ok(name);
            }
        }
        Ok(None)
    }

    /// These columns of `pg_stats` for the first key, if it is a column and has been analysed.
    fn statistics<T: DeserializeOwned>(&mut self, columns: &str) -> Result<Option<T>> {
        let Some(column) = self
            .index
            .keys()
            .into_iter()
            .next()
            .and_then(|key| key.column)
        else {
            return Ok(None);
        };
        let mut rows = self.session.rows(&format!(
            "SELECT {columns} FROM pg_stats
             WHERE format('%I.%I', schemaname, tablename) = {} AND tablename = {} AND attname = {}",
            literal(&self.table),
            literal(&self.index.table_name),
            literal(&column)
        ))?;
        Ok(rows.pop())
    }

    fn repeats(&mut self, rows: u64) -> Result<Option<Repeats>> {
        Ok(match self.index.keys().first() {
            Some(key) if self.access == Access::Rows => Some(self.session.row(&format!(
                "SELECT count(*) AS distinct, coalesce(sum(alike * alike) / sum(alike), 0) AS rows_alike
                 FROM (SELECT {} AS key, count(*)::float8 AS alike FROM {} GROUP BY 1) keys
                 WHERE key IS NOT NULL",
                key.expression,
                covered_rows(self.index, &self.table)
            ))?),
            // Long chains come from the common values, which the statistics list.
            _ if self.index.predicate().is_none() => self.statistics(&format!(
                "greatest(n_distinct, -n_distinct * {rows})::bigint AS distinct,
                 (SELECT coalesce(sum(share * share), 0) * {rows} FROM unnest(most_common_freqs) share)
                     AS rows_alike"
            ))?,
            _ => None,
        })
    }

    fn correlation(&mut self) -> Result<Option<f64>> {
        let is_bloom = |key: &IndexKey| has_class(key, "_bloom_ops");
        if self.index.keys().first().is_none_or(is_bloom) {
            return Ok(None);
        }
        Ok(self.statistics("correlation")?.flatten())
    }

    /// Measured on pgvector 0.8: an element, its value, and 2m neighbours of 16 bytes.
    fn graph_bytes_a_row(&mut self) -> Result<Option<u64>> {
        const ELEMENT_BYTES: u64 = 200;
        const DEFAULT_M: u64 = 16;
        let m = self.index.option("m").unwrap_or(DEFAULT_M);
        Ok(self
            .value_bytes()?
            .map(|bytes| bytes + ELEMENT_BYTES + 32 * m))
    }

    /// Of a vector.
    fn value_bytes(&mut self) -> Result<Option<u64>> {
        let Some(key) = self.index.keys().into_iter().next() else {
            return Ok(None);
        };
        let columns = self.columns_in(&key)?;
        let mut types = [key.expression]
            .into_iter()
            .chain(columns.iter().map(|column| column.type_name.as_str()));
        let mut value_bytes = types.find_map(vector_bytes);
        if value_bytes.is_none() && self.access == Access::Rows {
            value_bytes = self.session.row(&format!(
                "SELECT avg(bytes)::int FROM (SELECT pg_column_size({}) AS bytes FROM {} LIMIT 1000) keys",
                key.expression, self.table
            ))?;
        }
        Ok(value_bytes)
    }
}

/// The size of a value of the last type with a fixed number of dimensions that the SQL names.
fn vector_bytes(sql: &str) -> Option<u64> {
    sized_types(sql).iter().rev().find_map(|sized| {
        let bits_each = match sized.name.as_str() {
            "vector" => 32,
            "halfvec" => 16,
            "bit" => 1,
            _ => return None,
        };
        Some(8 + (bits_each * sized.size).div_ceil(8))
    })
}

fn has_class(key: &IndexKey, ending: &str) -> bool {
    let names = Names::outside_strings(key.modifiers).all;
    names.iter().any(|name| name.ends_with(ending))
}
