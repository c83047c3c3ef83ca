//! The temporary files of a build in another connection.

use super::connect::Session;
use crate::error::Result;

/// What this user may see of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TempFiles {
    Hidden,
    /// Not those of a parallel sort, which lie in a folder of their own.
    OfSerialSorts,
    All,
}

impl TempFiles {
    /// Asking first keeps a refusal out of the server's log.
    pub fn visible(session: &mut Session) -> Result<TempFiles> {
        let may_list = "SELECT FROM pg_proc WHERE proname = 'pg_ls_tmpdir' AND pronargs = 1
                        AND has_function_privilege(oid, 'EXECUTE')";
        Ok(
            if session.row("SELECT current_setting('is_superuser')::bool")? {
                TempFiles::All
            } else if session.has_rows(may_list)? {
                TempFiles::OfSerialSorts
            } else {
                TempFiles::Hidden
            },
        )
    }

    /// The name of each file or folder has the process number of the backend that it is for.
    pub fn bytes(self, session: &mut Session, backend: i32) -> Result<u64> {
        let is_its_own = format!("name LIKE 'pgsql_tmp{backend}.%'");
        let sql = match self {
            TempFiles::Hidden => return Ok(0),
            TempFiles::OfSerialSorts => format!(
                "SELECT sum(size) FROM pg_tablespace t, pg_ls_tmpdir(t.oid)
                 WHERE spcname <> 'pg_global' AND {is_its_own}"
            ),
            TempFiles::All => format!(
                "WITH folders (folder) AS (
                     SELECT 'base/pgsql_tmp' UNION ALL
                     SELECT format('pg_tblspc/%s/%s/pgsql_tmp', space, version)
                     FROM pg_ls_dir('pg_tblspc') space, pg_ls_dir('pg_tblspc/' || space) version
                     WHERE version LIKE 'PG%'),
                 entries (path) AS (
                     SELECT folder || '/' || name FROM folders, pg_ls_dir(folder, true, false) name
                     WHERE {is_its_own})
                 SELECT sum((pg_stat_file(concat_ws('/', path, inside), true)).size) FROM entries
                 LEFT JOIN LATERAL pg_ls_dir(CASE WHEN path LIKE '%fileset' THEN path END, true, false)
                 inside ON true"
            ),
        };
        Ok(session.row::<Option<u64>>(&sql)?.unwrap_or(0))
    }
}
