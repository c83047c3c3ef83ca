//! Picks rows from all over a table, and makes operands from their values. No index is asked, since
//! it would hide the rows that it has lost.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::keys::{SearchKind, SearchableIndex, SearchableKey};
use super::running::Steering;
use crate::error::Result;
use crate::postgres::connect::{Row, Session};
use crate::postgres::table_tree::partition_tree;
use crate::workload::queries::QuerySet;
use crate::workload::sql::literal;

/// The columns that `RowAddress::read` takes.
const ADDRESS: &str = "tableoid, ctid, (ctid::text::point)[0]::bigint";

#[derive(Debug, Clone)]
pub struct RowAddress {
    /// Of the table or partition.
    table_oid: u32,
    ctid: String,
    block: u64,
}

impl RowAddress {
    fn read(row: &Row) -> RowAddress {
        RowAddress {
            table_oid: row.number(0),
            ctid: row.text(1).into(),
            block: row.number(2),
        }
    }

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

impl SearchableIndex {
    pub fn has_rows(&self, session: &mut Session) -> Result<bool> {
        let sql = format!("SELECT 1 {} LIMIT 1", self.rows_where(&[]));
        let first = |session: &mut Session| session.rows(&sql);
        let found = QuerySet::default().read_only(session, Steering::NoIndex, first)?;
        Ok(!found.is_empty())
    }
}

/// The rows of an index in which one key has a value.
pub struct KeyRows<'a> {
    index: &'a SearchableIndex,
    key: &'a SearchableKey,
    /// For its settings.
    reader: &'a QuerySet,
    pub count: u64,
    /// Of all the values, as they are stored.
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
            "SELECT count(v), sum(pg_column_size(v)), min(pg_column_size(v)) < max(pg_column_size(v)),
                    {reach}
             FROM (SELECT {} AS v {} OFFSET 0) keys",
            key.expression,
            index.rows_where(&[])
        );
        let all = reader.read_only(session, Steering::NoIndex, |session| session.row(&sql))?;
        Ok(KeyRows {
            index,
            key,
            reader,
            count: all.number(0),
            bytes: all.number(1),
            has_varied_sizes: all.is_true(2),
            reach: format!("{}::point", literal(all.text(3))),
        })
    }

    fn rows(&self, session: &mut Session, sql: &str) -> Result<Vec<Row>> {
        self.reader
            .read_only(session, Steering::NoIndex, |session| {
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
        let rows = self.rows(session, &sql)?;
        Ok(rows.iter().map(RowAddress::read).collect())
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
        Ok(self.rows(session, &sql)?.first().map(RowAddress::read))
    }

    /// With those of all its partitions.
    pub fn table_blocks(&self, session: &mut Session) -> Result<u64> {
        let row = session.row(&format!(
            "{} SELECT sum(pg_relation_size(oid))::bigint / current_setting('block_size')::int FROM tree",
            partition_tree(&self.index.table)
        ))?;
        Ok(row.number(0))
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
            "SELECT operand, format_type(pg_typeof(COALESCE(operand, NULL)), -1)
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
        let typed = |row: &Row| format!("{}::{}", literal(row.text(0)), row.text(1));
        Ok(self.rows(session, &sql)?.first().map(typed))
    }
}
