//! An index's keys, and the searches that their operator classes allow.

use serde::Deserialize;

use super::operands::Signature;
use crate::error::Result;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::workload::sql::literal;

const NEIGHBOURS: u64 = 10;
/// What people build an index for, if its class has the operator. Any other comes after these.
const PREFERRED: [&str; 6] = ["@@", "%", "&&", "@>", "=", "~="];

#[derive(Debug, Clone)]
pub struct SearchableIndex {
    pub(super) table: String,
    /// The `WHERE` of a partial index.
    predicate: Option<String>,
    /// One or more.
    pub(super) keys: Vec<SearchableKey>,
    /// The keys and the columns of `INCLUDE`.
    pub(super) columns: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct SearchableKey {
    /// A column or an expression.
    pub(super) expression: String,
    /// `COLLATE name`, or nothing.
    collation: String,
    pub(super) is_point: bool,
    /// The most typical first.
    pub(super) kinds: Vec<SearchKind>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct SearchKind {
    /// As SQL.
    pub operator: String,
    /// An expression of a row's value `v`.
    pub operand: String,
    /// Whether the operator is a distance to order by, and not a condition.
    pub is_distance: bool,
}

#[derive(Deserialize)]
struct IndexColumn {
    expression: String,
    class: Option<u32>,
    collation: String,
    is_point: bool,
    predicate: Option<String>,
}

#[derive(Deserialize)]
struct ClassOperator {
    name: String,
    left: String,
    right: String,
    is_distance: bool,
    sql: String,
}

impl SearchableIndex {
    pub fn of(session: &mut Session, index: &IndexInfo) -> Result<SearchableIndex> {
        // Collation 100 is the database's default. A column of INCLUDE has no class.
        let columns: Vec<IndexColumn> = session.rows(&format!(
            "SELECT pg_get_indexdef(i.indexrelid, at + 1, true) AS expression, i.indclass[at] AS class,
                    (SELECT format(' COLLATE %I.%I', nspname, collname) FROM pg_collation c
                     JOIN pg_namespace n ON n.oid = collnamespace
                     WHERE c.oid = i.indcollation[at] AND c.oid <> 100) AS collation,
                    (SELECT opcintype = 'point'::regtype FROM pg_opclass WHERE oid = i.indclass[at])
                        IS TRUE AS is_point,
                    pg_get_expr(i.indpred, i.indrelid) AS predicate
             FROM pg_index i, generate_series(0, i.indnatts - 1) at
             WHERE i.indexrelid = {}::regclass ORDER BY at",
            literal(&index.name)
        ))?;
        let mut keys = Vec::new();
        for column in &columns {
            if let Some(class) = column.class {
                keys.push(SearchableKey {
                    expression: column.expression.clone(),
                    collation: column.collation.clone(),
                    is_point: column.is_point,
                    kinds: search_kinds(session, class)?,
                });
            }
        }
        Ok(SearchableIndex {
            // Each variant has its temporary table in a schema of another name.
            table: if index.table.starts_with("pg_temp") {
                index.table_name.clone()
            } else {
                index.table.clone()
            },
            predicate: columns.first().and_then(|column| column.predicate.clone()),
            keys,
            columns: columns
                .iter()
                .map(|column| column.expression.clone())
                .collect(),
        })
    }

    /// Of the indexes that one statement built, those that are no partition of another.
    pub fn all_of(session: &mut Session, built: &[IndexInfo]) -> Result<Vec<SearchableIndex>> {
        let has_whole = built.iter().any(|index| !index.is_partition);
        let searched = built
            .iter()
            .filter(|index| !has_whole || !index.is_partition);
        searched
            .map(|index| SearchableIndex::of(session, index))
            .collect()
    }

    /// `FROM` and `WHERE`, for the rows of the index that meet all `conditions`.
    pub(super) fn rows_where(&self, conditions: &[String]) -> String {
        let all: Vec<&str> = (conditions.iter().chain(&self.predicate))
            .map(String::as_str)
            .collect();
        if all.is_empty() {
            return format!("FROM {}", self.table);
        }
        format!("FROM {} WHERE {}", self.table, all.join(" AND "))
    }

    /// Distances are selected, and not rows, so that rows at equal distances are equally right.
    pub(super) fn nearest(&self, distance: &str, conditions: &[String]) -> String {
        let rows = self.rows_where(conditions);
        format!("SELECT {distance} {rows} ORDER BY 1 LIMIT {NEIGHBOURS}")
    }
}

impl SearchableKey {
    /// The index's first key.
    pub fn of(session: &mut Session, index: &IndexInfo) -> Result<SearchableKey> {
        Ok(SearchableIndex::of(session, index)?.keys.swap_remove(0))
    }

    /// A condition or a distance.
    pub(super) fn test(&self, kind: &SearchKind, operand: &str) -> String {
        let (key, collation) = (&self.expression, &self.collation);
        format!("{key}{collation} {} {operand}", kind.operator)
    }
}

fn search_kinds(session: &mut Session, class: u32) -> Result<Vec<SearchKind>> {
    // Before version 10, each array type has a GIN class of its own, and all share their operators.
    let operators: Vec<ClassOperator> = session.rows(&format!(
        "SELECT oprname AS name, format_type(amoplefttype, NULL) AS left,
                format_type(amoprighttype, NULL) AS right, amoppurpose = 'o' AS is_distance,
                CASE WHEN pg_operator_is_visible(o.oid) THEN oprname::text
                     ELSE format('OPERATOR(%I.%s)', nspname, oprname) END AS sql
         FROM pg_opclass c
         JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype IN (opcintype, 'anyarray'::regtype)
         JOIN pg_operator o ON o.oid = amopopr
         JOIN pg_namespace n ON n.oid = oprnamespace
         WHERE c.oid = {class} ORDER BY amopstrategy, amoprighttype"
    ))?;
    let mut ranked = Vec::new();
    for row in &operators {
        let signature = Signature {
            name: &row.name,
            left: &row.left,
            right: &row.right,
        };
        for (at, operand) in signature.operands().into_iter().enumerate() {
            let kind = SearchKind {
                operator: row.sql.clone(),
                operand,
                is_distance: row.is_distance,
            };
            let order = (at, kind.is_distance, !signature.is_ordinary());
            ranked.push((order, rank(&signature), kind));
        }
    }
    ranked.sort_by_key(|(order, rank, _)| (*order, *rank));
    Ok(ranked.into_iter().map(|(.., kind)| kind).collect())
}

/// The lower, the more typical of an index on this type.
fn rank(operator: &Signature) -> usize {
    let is_first_choice = match operator.name {
        "<@" => operator.left == "point",
        "=" => operator.left == "inet",
        "@>" => operator.takes_arrays(),
        _ => false,
    };
    if is_first_choice {
        return 0;
    }
    let position = PREFERRED.iter().position(|name| *name == operator.name);
    1 + position.unwrap_or(PREFERRED.len())
}
