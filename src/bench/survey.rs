//! Asks a server what bears on a `CREATE INDEX`.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::Result;
use crate::measure::{CalledFunction, Coverage, Parallelism, Repeats, Survey};
use crate::postgres::connect::{Row, Session};
use crate::postgres::functions;
use crate::postgres::locale::Locale;
use crate::postgres::table_tree::partition_tree;
use crate::workload::sql::{CreateIndex, IndexKey, Names, literal, text_array};

const BYTEWISE_COLLATIONS: [&str; 3] = ["C", "POSIX", "ucs_basic"];

/// How much of the table we may touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Nothing, not even for a lock.
    CatalogsOnly,
    Rows,
}

struct Surveyor<'a> {
    session: &'a mut Session,
    index: &'a CreateIndex<'a>,
    access: Access,
    /// With its schema, as SQL.
    table: String,
}

/// The settings are those of `session`.
pub fn survey(session: &mut Session, index: &CreateIndex, access: Access) -> Result<Survey> {
    let table = session.row(&format!(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = {}::regclass",
        literal(index.table.trim())
    ))?;
    let mut surveyor = Surveyor {
        session,
        index,
        access,
        table: table.text(0).into(),
    };
    let mut survey = surveyor.table_and_settings()?;
    survey.coverage = surveyor.coverage(survey.rows)?;
    survey.functions = surveyor.functions()?;
    match index.method.as_str() {
        "btree" => survey.collation = surveyor.collation()?,
        "hash" => survey.repeats = surveyor.repeats(survey.rows)?,
        "brin" => survey.correlation = surveyor.correlation()?,
        "hnsw" => survey.graph_bytes_a_row = surveyor.graph_bytes_a_row()?,
        _ => {}
    }
    Ok(survey)
}

/// What follows FROM to read the rows that the index covers.
pub fn covered_rows(index: &CreateIndex, table: &str) -> String {
    format!("{table} WHERE {}", index.predicate().unwrap_or("true"))
}

impl Surveyor<'_> {
    fn table_and_settings(&mut self) -> Result<Survey> {
        let table = &self.table;
        let (pages, rows) = match self.access {
            Access::CatalogsOnly => (
                "relpages",
                "sum(greatest(reltuples::bigint, pg_stat_get_live_tuples(oid)))".into(),
            ),
            Access::Rows => (
                "pg_relation_size(oid) / 8192",
                format!("(SELECT count(*) FROM {table})"),
            ),
        };
        let size = self.session.row(&format!(
            "{} SELECT {rows}, sum({pages}), max({pages}),
                    max(substring(reloptions::text FROM 'parallel_workers=([0-9]+)')::int),
                    bool_or(relpersistence = 't'),
                    (SELECT setting::bigint * 1024 FROM pg_settings WHERE name = 'maintenance_work_mem'),
                    sum((SELECT {pages} FROM pg_class WHERE oid = part.reltoastrelid))
             FROM pg_class part WHERE oid IN (SELECT oid FROM tree) AND relkind <> 'p'",
            partition_tree(table)
        ))?;
        let workers = self.session.rows(
            "SELECT setting, setting::int > boot_val::int,
                    (SELECT setting FROM pg_settings WHERE name = 'min_parallel_table_scan_size')
             FROM pg_settings WHERE name = 'max_parallel_maintenance_workers'",
        )?;
        let with_option = self.session.rows(&format!(
            "{} SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
             WHERE oid IN (SELECT oid FROM tree) AND reloptions::text ~ 'parallel_workers=' ORDER BY 1",
            partition_tree(table)
        ))?;
        let is_temporary = size.is_true(4);
        let parallelism = |row: &Row| Parallelism {
            allowed: row.number(0),
            is_raised: row.is_true(1),
            fewest_pages: row.number(2),
            table_option: size.optional(3),
            tables_with_option: with_option.iter().map(|it| it.text(0).into()).collect(),
        };
        Ok(Survey {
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
            rows: size.number(0),
            toast_pages: size.number(6),
            pages: size.number(1),
            largest_part_pages: size.number(2),
            memory_bytes: size.number(5),
            parallelism: workers.first().filter(|_| !is_temporary).map(parallelism),
            ..Survey::default()
        })
    }

    fn coverage(&mut self, rows: u64) -> Result<Coverage> {
        if self.index.predicate().is_none() {
            return Ok(Coverage::All);
        }
        if self.access == Access::CatalogsOnly {
            return Ok(Coverage::Unknown);
        }
        let covered = covered_rows(self.index, &self.table);
        let count = self
            .session
            .row(&format!("SELECT count(*) FROM {covered}"))?;
        Ok(Coverage::Share(count.number::<f64>(0) / rows.max(1) as f64))
    }

    fn functions(&mut self) -> Result<Vec<CalledFunction>> {
        let mut code: Vec<&str> = self.index.keys().iter().map(|key| key.expression).collect();
        code.extend(self.index.predicate());
        let called = functions::called_in(self.session, &code.join(",\n"))?;
        let function = |found: functions::Function| CalledFunction {
            name: found.name,
            signature: found.signature,
            is_built_in: found.is_built_in,
            is_parallel_safe: found.is_parallel_safe,
            reads: found.reads,
        };
        Ok(called.into_iter().map(function).collect())
    }

    /// The type and the collation of each column that the key names.
    fn columns_in(&mut self, key: &IndexKey) -> Result<Vec<Row>> {
        let names = Names::outside_strings(key.expression).all;
        self.session.rows(&format!(
            "SELECT format_type(atttypid, atttypmod), collname
             FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
             WHERE attrelid = {}::regclass AND attname = ANY({}) ORDER BY attnum",
            literal(&self.table),
            text_array(&names)
        ))
    }

    fn collation(&mut self) -> Result<Option<String>> {
        for key in self.index.keys() {
            if key.modifiers.to_lowercase().contains("pattern_ops") {
                continue;
            }
            let named = Names::outside_strings(&format!("{} {}", key.expression, key.modifiers));
            let of_columns = self.columns_in(&key)?;
            let mut name = named.collations.last().cloned();
            name = name.or(of_columns.iter().find_map(|column| column.optional(1)));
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
    fn statistics(&mut self, columns: &str) -> Result<Option<Row>> {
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
        let found = match self.index.keys().first() {
            Some(key) if self.access == Access::Rows => Some(self.session.row(&format!(
                "SELECT count(*), sum(alike * alike) / sum(alike)
                 FROM (SELECT {} AS key, count(*)::float8 AS alike FROM {} GROUP BY 1) keys
                 WHERE key IS NOT NULL",
                key.expression,
                covered_rows(self.index, &self.table)
            ))?),
            // Long chains come from the common values, which the statistics list.
            _ if self.index.predicate().is_none() => self.statistics(&format!(
                "greatest(n_distinct, -n_distinct * {rows})::bigint,
                 (SELECT sum(share * share) * {rows} FROM unnest(most_common_freqs) share)"
            ))?,
            _ => None,
        };
        Ok(found.map(|row| Repeats {
            distinct: row.number(0),
            rows_alike: row.number(1),
        }))
    }

    fn correlation(&mut self) -> Result<Option<f64>> {
        let is_bloom = |key: &IndexKey| key.modifiers.to_lowercase().contains("bloom");
        if self.index.keys().first().is_none_or(is_bloom) {
            return Ok(None);
        }
        Ok(self
            .statistics("correlation")?
            .and_then(|row| row.optional(0)))
    }

    /// Measured on pgvector 0.8: an element, its value, and 2m neighbours of 16 bytes.
    fn graph_bytes_a_row(&mut self) -> Result<Option<u64>> {
        const ELEMENT_BYTES: u64 = 200;
        const DEFAULT_M: u64 = 16;
        let Some(key) = self.index.keys().into_iter().next() else {
            return Ok(None);
        };
        let columns = self.columns_in(&key)?;
        let mut types = [key.expression]
            .into_iter()
            .chain(columns.iter().map(|column| column.text(0)));
        let mut value_bytes = types.find_map(vector_bytes);
        if value_bytes.is_none() && self.access == Access::Rows {
            let mean = self.session.row(&format!(
                "SELECT avg(bytes)::int FROM (SELECT pg_column_size({}) AS bytes FROM {} LIMIT 1000) keys",
                key.expression, self.table
            ))?;
            value_bytes = mean.optional(0);
        }
        let m = self.index.option("m").unwrap_or(DEFAULT_M);
        Ok(value_bytes.map(|bytes| bytes + ELEMENT_BYTES + 32 * m))
    }
}

/// Of the last type with a fixed number of dimensions that the SQL names.
fn vector_bytes(sql: &str) -> Option<u64> {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(vector|halfvec|bit)\s*\(\s*(\d{1,6})\s*\)").expect("a valid pattern")
    });
    let found = TYPE.captures_iter(sql).last()?;
    let bits_each = match found[1].to_lowercase().as_str() {
        "vector" => 32,
        "halfvec" => 16,
        _ => 1,
    };
    Some(8 + (bits_each * found[2].parse::<u64>().ok()?).div_ceil(8))
}
