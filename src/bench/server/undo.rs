//! Puts the tables back as set-up left them, so that every build does the same work.

use super::database::TestDatabase;
use crate::error::Result;
use crate::postgres::catalog::not_null_columns;
use crate::postgres::connect::Session;
use crate::postgres::indexes;

/// Drops what the measured statement created, valid or not.
pub fn undo_build(session: &mut Session, database: &TestDatabase) -> Result<()> {
    let before = &database.before;
    let mut created = indexes::list(session)?;
    // A partitioned index takes its partitions with it.
    created.retain(|index| {
        !index.is_partition && before.indexes.iter().all(|old| old.name != index.name)
    });
    for index in &created {
        session.execute(&index.drop_statement())?;
    }
    // A primary key also makes its columns NOT NULL, which costs a scan of the table.
    if created.iter().any(|index| index.constraint.is_some()) {
        while let Some(added) = not_null_columns(session)?
            .difference(&before.not_null)
            .next()
        {
            session.execute(&format!(
                "ALTER TABLE {} ALTER {} DROP NOT NULL",
                added.table, added.column
            ))?;
        }
    }
    Ok(())
}
