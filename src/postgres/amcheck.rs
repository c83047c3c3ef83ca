//! PostgreSQL's own check of an index.

use super::connect::Session;
use super::indexes::IndexInfo;
use crate::error::Result;
use crate::workload::sql::literal;

pub const AMCHECK: &str = "amcheck";
/// The SQLSTATEs for damaged data and for a damaged index.
const DAMAGE: [&str; 2] = ["XX001", "XX002"];

/// The call that checks this index, if this version has one for its method.
fn call(session: &Session, index: &IndexInfo) -> Option<String> {
    let name = literal(&index.name);
    match (index.method.as_str(), session.version) {
        // The second argument also looks for every row of the table in the index.
        ("btree", 110_000..) => Some(format!("bt_index_parent_check({name}, true)")),
        ("btree", 100_000..) => Some(format!("bt_index_parent_check({name})")),
        ("gin", 180_000..) => Some(format!("gin_index_check({name})")),
        _ => None,
    }
}

/// The damage that was found, or `None` if amcheck does not know all these indexes. The extension
/// is created in a transaction that is rolled back.
pub fn check(session: &mut Session, indexes: &[IndexInfo]) -> Result<Option<Vec<String>>> {
    let with_rows = indexes.iter().filter(|index| index.file.is_some());
    let calls: Option<Vec<String>> = with_rows.map(|index| call(session, index)).collect();
    let Some(calls) = calls else {
        return Ok(None);
    };
    session.rolled_back(|session| {
        session.execute(&format!("CREATE EXTENSION IF NOT EXISTS {AMCHECK}"))?;
        let schema: String = session.row(&format!(
            "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = '{AMCHECK}'"
        ))?;
        for call in calls {
            match session.execute(&format!("SELECT {schema}.{call}")) {
                Err(error)
                    if error
                        .sqlstate()
                        .is_some_and(|state| DAMAGE.contains(&state)) =>
                {
                    return Ok(Some(vec![error.to_string()]));
                }
                checked => checked?,
            }
        }
        Ok(Some(Vec::new()))
    })
}
