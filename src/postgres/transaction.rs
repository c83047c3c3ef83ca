//! Work on a connection that takes effect whole or not at all.

use super::connect::Session;
use crate::error::Result;

impl Session {
    /// No other connection sees any of the work before it sees all of it.
    pub fn in_one_transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        self.execute("BEGIN")?;
        match work(self) {
            Ok(value) => self.execute("COMMIT").map(|()| value),
            Err(error) => {
                // If this fails too, the connection is gone, and the first error says why.
                let _ = self.execute("ROLLBACK");
                Err(error)
            }
        }
    }

    /// Nothing of the work stays. A transaction that is open stays open.
    pub fn rolled_back<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let [beginning, ending] = if self.in_transaction() {
            ["SAVEPOINT undone", "ROLLBACK TO undone; RELEASE undone"]
        } else {
            ["BEGIN", "ROLLBACK"]
        };
        self.execute(beginning)?;
        let result = work(self);
        let ended = self.execute(ending);
        result.and_then(|value| ended.map(|()| value))
    }

    /// If the work fails, a transaction that is open stays usable.
    pub fn try_statement<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        if !self.in_transaction() {
            return work(self);
        }
        self.execute("SAVEPOINT spgbench")?;
        let result = work(self);
        let ending = if result.is_ok() {
            "RELEASE spgbench"
        } else {
            "ROLLBACK TO spgbench"
        };
        self.execute(ending).and(result)
    }
}
