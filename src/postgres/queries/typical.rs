//! Makes up searches from a table's own values and its operator class's own operators.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::error::Result;
use crate::postgres::connect::{Row, Session};
use crate::postgres::indexes::IndexInfo;
use crate::workload::queries::QuerySet;
use crate::workload::sql::literal;

const SEARCHES: u64 = 20;
/// Recall is a share, and needs a larger sample.
const NEIGHBOUR_SEARCHES: u64 = 50;
const NEIGHBOURS: u64 = 10;
/// What people build an index for, if its class has the operator. Any other comes after these.
const PREFERRED: [&str; 6] = ["@@", "%", "&&", "@>", "=", "~="];

/// An index's first key, and the ways in which it can be searched.
#[derive(Debug, Clone)]
pub struct SearchableKey {
    table: String,
    /// A column or an expression.
    key: String,
    /// `COLLATE name`, or nothing.
    collation: String,
    /// That of a partial index.
    predicate: Option<String>,
    /// The most typical first.
    searches: Vec<SearchKind>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct SearchKind {
    /// As SQL.
    operator: String,
    operand: Operand,
    /// Whether the operator is a distance to order by, and not a condition.
    is_distance: bool,
}

/// What is made of a row's value to search with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Operand {
    Itself,
    /// A box around a point, of a hundredth of each axis.
    Window,
    /// The last word of a document.
    Lexeme,
}

pub struct TypicalQueries {
    pub set: QuerySet,
    /// With `$1` for the value, since a report must not show the user's rows.
    pub pattern: String,
}

impl SearchableKey {
    pub fn of(session: &mut Session, index: &IndexInfo) -> Result<SearchableKey> {
        let this_index = format!("i.indexrelid = {}::regclass", literal(&index.name));
        // Collation 100 is the database's default.
        let row = session.row(&format!(
            "SELECT pg_get_indexdef(i.indexrelid, 1, true), pg_get_expr(i.indpred, i.indrelid),
                    (SELECT format(' COLLATE %I.%I', nspname, collname) FROM pg_collation c
                     JOIN pg_namespace n ON n.oid = collnamespace
                     WHERE c.oid = i.indcollation[0] AND c.oid <> 100)
             FROM pg_index i WHERE {this_index}"
        ))?;
        // Each variant has its temporary table in a schema of another name.
        let has_own_schema = index.table.starts_with("pg_temp");
        Ok(SearchableKey {
            table: if has_own_schema {
                index.table_name.clone()
            } else {
                index.table.clone()
            },
            key: row.text(0).into(),
            collation: row.text(2).into(),
            predicate: Some(row.text(1).to_string()).filter(|sql| !sql.is_empty()),
            searches: search_kinds(session, &this_index)?,
        })
    }

    /// Searches for the values of rows from all over `table`, by an operator that the `others`
    /// have too if there is one. `None` if the class has no operator that we can give a value.
    pub fn typical_queries(
        &self,
        session: &mut Session,
        table: &str,
        others: &[SearchableKey],
    ) -> Result<Option<TypicalQueries>> {
        let is_shared = |kind: &&SearchKind| others.iter().all(|key| key.searches.contains(kind));
        let shared = self.searches.iter().find(is_shared);
        let Some(kind) = shared.or(self.searches.first()) else {
            return Ok(None);
        };
        let operands = self.operands(session, table, kind)?;
        if operands.is_empty() {
            return Ok(None);
        }
        let queries = operands.iter().map(|operand| self.query(kind, operand));
        Ok(Some(TypicalQueries {
            set: QuerySet {
                queries: queries.collect(),
                ..QuerySet::default()
            },
            pattern: self.query(kind, "$1"),
        }))
    }

    fn query(&self, kind: &SearchKind, operand: &str) -> String {
        let SearchableKey { table, key, .. } = self;
        let test = format!("{key}{} {} {operand}", self.collation, kind.operator);
        // Distances are selected, and not rows, so that rows at equal distances are equally right.
        match (kind.is_distance, &self.predicate) {
            (false, None) => format!("SELECT {key} FROM {table} WHERE {test}"),
            (false, Some(only)) => format!("SELECT {key} FROM {table} WHERE {test} AND {only}"),
            (true, None) => format!("SELECT {test} FROM {table} ORDER BY 1 LIMIT {NEIGHBOURS}"),
            (true, Some(only)) => {
                format!("SELECT {test} FROM {table} WHERE {only} ORDER BY 1 LIMIT {NEIGHBOURS}")
            }
        }
    }

    /// As SQL.
    fn operands(
        &self,
        session: &mut Session,
        table: &str,
        kind: &SearchKind,
    ) -> Result<Vec<String>> {
        let key = &self.key;
        let only = self.predicate.as_deref().unwrap_or("true");
        let indexed = format!("FROM {table} WHERE {key} IS NOT NULL AND {only}");
        let rows: u64 = session
            .row(&format!("SELECT count(*) {indexed}"))?
            .number(0);
        let count = if kind.is_distance {
            NEIGHBOUR_SEARCHES
        } else {
            SEARCHES
        };
        if rows == 0 {
            return Ok(Vec::new());
        }
        let operand = kind.operand.sql(table, key);
        // COALESCE turns a domain into its base type, and -1 keeps `character` from meaning one.
        let found = session.rows(&format!(
            "SELECT operand, format_type(pg_typeof(COALESCE(operand, NULL)), -1)
             FROM (SELECT {operand} AS operand
                   FROM (SELECT {key} AS v, row_number() OVER () AS n {indexed}) numbered
                   WHERE n IN ({})) chosen
             WHERE operand IS NOT NULL",
            row_numbers(rows, count).join(", ")
        ))?;
        let typed = |row: &Row| format!("{}::{}", literal(row.text(0)), row.text(1));
        Ok(found.iter().map(typed).collect())
    }
}

/// One from each of `count` equal stretches. Even steps would keep to one residue of a pattern such
/// as `i % 2`.
fn row_numbers(rows: u64, count: u64) -> Vec<String> {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let step = (rows / count).max(1);
    let in_stretch = |stretch: u64| (stretch * step + random.random_range(1..=step)).to_string();
    (0..count.min(rows)).map(in_stretch).collect()
}

impl Operand {
    /// An expression of the value `v`.
    fn sql(self, table: &str, key: &str) -> String {
        match self {
            Operand::Itself => "v".into(),
            Operand::Window => {
                let half = |axis| {
                    format!(
                        "(SELECT (max(({key})[{axis}]) - min(({key})[{axis}])) / 200 FROM {table})"
                    )
                };
                let corner = format!("point({}, {})", half(0), half(1));
                format!("box(v - {corner}, v + {corner})")
            }
            // A document's text form quotes each word as a query would.
            Operand::Lexeme => {
                let last_word = literal("(?:^| )('(?:[^']|'')+')$");
                format!("substring(strip(v)::text FROM {last_word})::tsquery")
            }
        }
    }
}

fn search_kinds(session: &mut Session, this_index: &str) -> Result<Vec<SearchKind>> {
    // Before version 10, each array type has a GIN class of its own, and all share their operators.
    let operators = session.rows(&format!(
        "SELECT oprname, format_type(amoplefttype, NULL), format_type(amoprighttype, NULL),
                amoppurpose = 'o',
                CASE WHEN pg_operator_is_visible(o.oid) THEN oprname::text
                     ELSE format('OPERATOR(%I.%s)', nspname, oprname) END
         FROM pg_index i
         JOIN pg_opclass c ON c.oid = i.indclass[0]
         JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype IN (opcintype, 'anyarray'::regtype)
         JOIN pg_operator o ON o.oid = amopopr
         JOIN pg_namespace n ON n.oid = oprnamespace
         WHERE {this_index} ORDER BY amopstrategy"
    ))?;
    let mut ranked = Vec::new();
    for row in &operators {
        let [name, left, right] = [0, 1, 2].map(|column| row.text(column));
        let operand = match (left, name, right) {
            ("point", "<@", "box") => Operand::Window,
            ("tsvector", "@@", "tsquery") => Operand::Lexeme,
            _ if left == right => Operand::Itself,
            _ => continue,
        };
        let kind = SearchKind {
            operator: row.text(4).into(),
            operand,
            is_distance: row.text(3) == "t",
        };
        ranked.push((rank(name, left), kind));
    }
    ranked.sort_by_key(|(rank, kind)| (kind.is_distance, *rank));
    Ok(ranked.into_iter().map(|(_, kind)| kind).collect())
}

/// The lower, the more typical of an index on this type.
fn rank(operator: &str, type_name: &str) -> usize {
    let is_array = type_name == "anyarray" || type_name.ends_with("[]");
    let is_first_choice = match operator {
        "<@" => type_name == "point",
        "=" => type_name == "inet",
        "@>" => is_array,
        _ => false,
    };
    if is_first_choice {
        return 0;
    }
    let position = PREFERRED
        .iter()
        .position(|preferred| *preferred == operator);
    1 + position.unwrap_or(PREFERRED.len())
}
