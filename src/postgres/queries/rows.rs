//! Picks rows from all over a table, and makes operands from their values. No index is asked, since
//! it would hide the rows that it has lost.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::keys::{SearchKind, SearchableIndex, SearchableKey};
use super::running::ScanMethod;
use crate::error::Result;
use crate::postgres::connect::Session;
use crate::postgres::table_tree::partition_tree;
use crate::workload::queries::QuerySet;
use crate::workload::sql::literal;

/// The columns of a `RowAddress`.
const ADDRESS: &str = "tableoid AS table_oid, ctid, (ctid::text::point)[0]::bigint AS block";

#[derive(Debug, Clone, Deserialize)]
pub struct RowAddress {
    /// The OID of the table or partition.
    table_oid: u32,
    ctid: String,
    block: u64,
}

impl RowAddress {
    /// A condition for the rows that lie within so many blocks of this one.
    pub fn neighbourhood(&self, blocks: u64) -> String {
        format!(
            "tableoid = {} AND ctid >= '({},0)' AND ctid < '({},0)'",
            self.table_oid,
            self.block.saturating_sub(blocks),
            (self.block + blocks + 1).min(u32::MAX.into())
        )
    }
}

#[derive(Deserialize)]
struct KeyTotals {
    count: u64,
    bytes: u64,
    has_varied_sizes: bool,
    reach: String,
}

#[derive(Deserialize)]
struct TypedOperand {
    operand: String,
    type_name: String,
}

impl SearchableIndex {
    pub fn has_rows(&self, session: &mut Session) -> Result<bool> {
        let sql = format!("SELECT 1 {} LIMIT 1", self.rows_where(&[]));
        let first = |session: &mut Session| session.has_rows(&sql);
        QuerySet::default().read_only(session, ScanMethod::NoIndex, first)
    }
}

/// The rows of an index in which one key has a value.
pub struct KeyRows<'a> {
    index: &'a SearchableIndex,
    key: &'a SearchableKey,
    /// For its settings.
    reader: &'a QuerySet,
    pub count: u64,
    /// The size of all the values, as they are stored.
    pub bytes: u64,
    has_varied_sizes: bool,
    /// For points: a two-hundredth of each axis, as SQL.
    reach: String,
}

impl<'a> KeyRows<'a> {
    pub fn count(
        session: &mut Session,
        index: &'a SearchableIndex,
        key: &'a SearchableKey,
        reader: &'a QuerySet,
    ) -> Result<KeyRows<'a>> {
        let reach = if key.is_point {
            "point((max(v[0]) - min(v[0])) / 200, (max(v[1]) - min(v[1])) / 200)"
        } else {
            "point(0, 0)"
        };
        let sql = format!(
            "SELECT count(v), coalesce(sum(pg_column_size(v)), 0) AS bytes, {reach} AS reach,
                    (min(pg_column_size(v)) < max(pg_column_size(v))) IS TRUE AS has_varied_sizes
             FROM (SELECT {} AS v {} OFFSET 0) keys",
            key.expression,
            index.rows_where(&[])
        );
        let all: KeyTotals =
            reader.read_only(session, ScanMethod::NoIndex, |session| session.row(&sql))?;
        Ok(KeyRows {
            index,
            key,
            reader,
            count: all.count,
            bytes: all.bytes,
            has_varied_sizes: all.has_varied_sizes,
            reach: format!("{}::point", literal(&all.reach)),
        })
    }

    fn rows<T: DeserializeOwned>(&self, session: &mut Session, sql: &str) -> Result<Vec<T>> {
        self.reader
            .read_only(session, ScanMethod::NoIndex, |session| {
                // Floats must survive as text, and every variant must number its rows alike.
                session.execute(
                    "SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off",
                )?;
                session.rows(sql)
            })
    }

    /// `FROM` and `WHERE`. Unlike `IS NOT NULL`, the test keeps a composite value with a null in it.
    fn with_values(&self) -> String {
        let has_value = format!("pg_column_size({}) > 0", self.key.expression);
        self.index.rows_where(&[has_value])
    }

    /// One from each of `count` equal ranges. Even steps would keep to one residue of a pattern
    /// such as `i % 2`.
    pub fn spread_numbers(&self, count: u64, seed: u64) -> Vec<u64> {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let step = (self.count / count.max(1)).max(1);
        let in_range = |range: u64| range * step + random.random_range(1..=step);
        (0..count.min(self.count)).map(in_range).collect()
    }

    /// The rows of these `numbers`, counted from 1, in the table's order.
    pub fn numbered(&self, session: &mut Session, numbers: &[u64]) -> Result<Vec<RowAddress>> {
        let numbers: Vec<String> = numbers.iter().map(u64::to_string).collect();
        let sql = format!(
            "SELECT {ADDRESS} FROM (SELECT tableoid, ctid, row_number() OVER () AS n {}) numbered
             WHERE n = ANY('{{{}}}'::bigint[])",
            self.with_values(),
            numbers.join(",")
        );
        self.rows(session, &sql)
    }

    /// `None` if all values have one size.
    pub fn largest(&self, session: &mut Session) -> Result<Option<RowAddress>> {
        if !self.has_varied_sizes {
            return Ok(None);
        }
        let sql = format!(
            "SELECT {ADDRESS} FROM (SELECT tableoid, ctid {} ORDER BY pg_column_size({}) DESC LIMIT 1) one",
            self.with_values(),
            self.key.expression
        );
        Ok(self.rows(session, &sql)?.pop())
    }

    /// With those of all its partitions.
    pub fn table_blocks(&self, session: &mut Session) -> Result<u64> {
        session.row(&format!(
            "{} SELECT sum(pg_relation_size(oid))::bigint / current_setting('block_size')::int FROM tree",
            partition_tree(&self.index.table)
        ))
    }

    /// A constant with its type, as SQL. `None` if this row's value gives none.
    pub fn operand(
        &self,
        session: &mut Session,
        kind: &SearchKind,
        row: &RowAddress,
    ) -> Result<Option<String>> {
        // COALESCE turns a domain into its base type, and -1 keeps `character` from meaning one.
        let sql = format!(
            "SELECT operand, format_type(pg_typeof(COALESCE(operand, NULL)), -1) AS type_name
             FROM (SELECT {} AS operand
                   FROM (SELECT {} AS v, {} AS reach FROM {}
                         WHERE tableoid = {} AND ctid = '{}' OFFSET 0) one OFFSET 0) made
             WHERE pg_column_size(operand) > 0",
            kind.operand,
            self.key.expression,
            self.reach,
            self.index.table,
            row.table_oid,
            row.ctid
        );
        let typed = |row: &TypedOperand| format!("{}::{}", literal(&row.operand), row.type_name);
        Ok(self.rows(session, &sql)?.first().map(typed))
    }
}
