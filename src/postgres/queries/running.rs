//! Runs a query so that it leaves nothing behind, by the kind of plan that we choose.

use super::explain::{Explained, IndexUse};
use crate::error::Result;
use crate::postgres::catalog::Fingerprint;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::workload::queries::QuerySet;

/// The kinds of plan that the planner is pushed towards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Steering {
    /// A bitmap scan counts the index's pages apart from the table's.
    Bitmap,
    /// An index scan or an index-only scan.
    Plain,
    AnyIndex,
    NoIndex,
    Free,
}

impl Steering {
    pub const ALL: [Steering; 5] = [
        Steering::Bitmap,
        Steering::Plain,
        Steering::AnyIndex,
        Steering::NoIndex,
        Steering::Free,
    ];

    fn sql(self) -> &'static str {
        match self {
            Steering::Bitmap => {
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; \
                 SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_tidscan = off"
            }
            Steering::Plain => {
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
                 SET LOCAL enable_tidscan = off"
            }
            Steering::AnyIndex => "SET LOCAL enable_seqscan = off",
            Steering::NoIndex => {
                "SET LOCAL enable_seqscan = on; SET LOCAL enable_indexscan = off; \
                 SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = off"
            }
            Steering::Free => "",
        }
    }
}

impl QuerySet {
    /// Whether the query's plan under this steering has one of these indexes. It is not run.
    pub(super) fn would_use(
        &self,
        session: &mut Session,
        query: &str,
        steering: Steering,
        indexes: &[IndexInfo],
    ) -> Result<bool> {
        let explain = format!("EXPLAIN (FORMAT JSON) {query}");
        let row = self.read_only(session, steering, |session| session.row(&explain))?;
        Ok(Explained::parse(row.text(0))?.index_use(indexes).is_some())
    }

    /// The first of these steerings under which the query uses these indexes.
    pub(super) fn find_index_use(
        &self,
        session: &mut Session,
        query: &str,
        steerings: &[Steering],
        indexes: &[IndexInfo],
    ) -> Result<Option<(Steering, IndexUse)>> {
        let explain = format!("EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {query}");
        for steering in steerings {
            let row = self.read_only(session, *steering, |session| session.row(&explain))?;
            if let Some(found) = Explained::parse(row.text(0))?.index_use(indexes) {
                return Ok(Some((*steering, found)));
            }
        }
        Ok(None)
    }

    pub(super) fn result(
        &self,
        session: &mut Session,
        query: &str,
        steering: Steering,
    ) -> Result<Fingerprint> {
        // The line break ends a comment at the query's end.
        self.read_only(session, steering, |session| {
            Fingerprint::of(session, &format!("({query}\n)"))
        })
    }

    /// A hash of each row of the result.
    pub(super) fn row_hashes(
        &self,
        session: &mut Session,
        query: &str,
        steering: Steering,
    ) -> Result<Vec<String>> {
        let sql = format!("SELECT md5(ROW(source.*)::text) FROM ({query}\n) source");
        let rows = self.read_only(session, steering, |session| session.rows(&sql))?;
        Ok(rows.iter().map(|row| row.text(0).into()).collect())
    }

    /// The server's own time for executing these queries, one after another.
    pub(super) fn seconds(
        &self,
        session: &mut Session,
        queries: &[&str],
        steering: Steering,
    ) -> Result<f64> {
        let explain =
            |query| format!("EXPLAIN (ANALYZE, BUFFERS OFF, TIMING OFF, FORMAT JSON) {query}\n;");
        let sql: String = queries.iter().map(explain).collect();
        let rows = self.read_only(session, steering, |session| session.rows(&sql))?;
        let each = rows
            .iter()
            .map(|row| Explained::parse(row.text(0))?.seconds());
        each.sum()
    }

    /// In a transaction that is rolled back, so that neither a query nor a SET leaves anything.
    pub(super) fn read_only<T>(
        &self,
        session: &mut Session,
        steering: Steering,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        session.rolled_back(|session| {
            // Steering makes some plans look so costly that the server would compile them.
            if session.version >= 110_000 {
                session.execute("SET LOCAL jit = off")?;
            }
            // A plan counts only the leader's heap pages, and workers are for the server's users.
            if session.version >= 90_600 {
                session.execute("SET LOCAL max_parallel_workers_per_gather = 0")?;
            }
            for statement in &self.settings {
                session.execute(statement)?;
            }
            session.execute(&format!("SET TRANSACTION READ ONLY; {}", steering.sql()))?;
            work(session)
        })
    }
}
