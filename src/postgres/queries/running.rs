//! Runs a query so that it leaves nothing behind, by the kind of plan that we choose.

use super::explain::{Explained, IndexUse};
use crate::error::Result;
use crate::postgres::catalog::Fingerprint;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::workload::queries::QuerySet;

/// The kinds of plan that the planner is pushed towards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScanMethod {
    /// A bitmap scan counts the index's pages apart from the table's.
    Bitmap,
    /// An index scan or an index-only scan.
    Plain,
    AnyIndex,
    NoIndex,
    Free,
}

impl ScanMethod {
    pub const ALL: [ScanMethod; 5] = [
        ScanMethod::Bitmap,
        ScanMethod::Plain,
        ScanMethod::AnyIndex,
        ScanMethod::NoIndex,
        ScanMethod::Free,
    ];

    fn sql(self) -> &'static str {
        match self {
            ScanMethod::Bitmap => {
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; \
                 SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_tidscan = off"
            }
            ScanMethod::Plain => {
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
                 SET LOCAL enable_tidscan = off"
            }
            ScanMethod::AnyIndex => "SET LOCAL enable_seqscan = off",
            ScanMethod::NoIndex => {
                "SET LOCAL enable_seqscan = on; SET LOCAL enable_indexscan = off; \
                 SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = off"
            }
            ScanMethod::Free => "",
        }
    }
}

impl QuerySet {
    /// Whether the query's plan under this scan method has one of these indexes. It is not run.
    pub(super) fn would_use(
        &self,
        session: &mut Session,
        query: &str,
        method: ScanMethod,
        indexes: &[IndexInfo],
    ) -> Result<bool> {
        let explain = format!("EXPLAIN (FORMAT JSON) {query}");
        let plan: String = self.read_only(session, method, |session| session.row(&explain))?;
        Ok(Explained::parse(&plan)?.index_use(indexes).is_some())
    }

    /// The first of these scan methods under which the query uses these indexes.
    pub(super) fn find_index_use(
        &self,
        session: &mut Session,
        query: &str,
        methods: &[ScanMethod],
        indexes: &[IndexInfo],
    ) -> Result<Option<(ScanMethod, IndexUse)>> {
        let explain = format!("EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {query}");
        for method in methods {
            let plan: String = self.read_only(session, *method, |session| session.row(&explain))?;
            if let Some(found) = Explained::parse(&plan)?.index_use(indexes) {
                return Ok(Some((*method, found)));
            }
        }
        Ok(None)
    }

    pub(super) fn result(
        &self,
        session: &mut Session,
        query: &str,
        method: ScanMethod,
    ) -> Result<Fingerprint> {
        // The line break ends a comment at the query's end.
        self.read_only(session, method, |session| {
            Fingerprint::of(session, &format!("({query}\n)"))
        })
    }

    /// A hash of each row of the result.
    pub(super) fn row_hashes(
        &self,
        session: &mut Session,
        query: &str,
        method: ScanMethod,
    ) -> Result<Vec<String>> {
        let sql = format!("SELECT md5(ROW(source.*)::text) FROM ({query}\n) source");
        self.read_only(session, method, |session| session.rows(&sql))
    }

    /// The server's own time for executing these queries, one after another.
    pub(super) fn seconds(
        &self,
        session: &mut Session,
        queries: &[&str],
        method: ScanMethod,
    ) -> Result<f64> {
        let explain =
            |query| format!("EXPLAIN (ANALYZE, BUFFERS OFF, TIMING OFF, FORMAT JSON) {query}\n;");
        let sql: String = queries.iter().map(explain).collect();
        let plans: Vec<String> = self.read_only(session, method, |session| session.rows(&sql))?;
        let each = plans.iter().map(|plan| Explained::parse(plan)?.seconds());
        each.sum()
    }

    /// In a transaction that is rolled back, so that neither a query nor a SET leaves anything.
    pub(super) fn read_only<T>(
        &self,
        session: &mut Session,
        method: ScanMethod,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        session.rolled_back(|session| {
            // Forcing a scan method makes some plans look so costly that the server would compile them.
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
            session.execute(&format!("SET TRANSACTION READ ONLY; {}", method.sql()))?;
            work(session)
        })
    }
}
