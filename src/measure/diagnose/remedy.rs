//! The changes that can be tried on a build.

use crate::error::Result;
use crate::measure::outcome::Remarks;
use crate::record::TriedCure;
use crate::units;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// As `maintenance_work_mem`.
    Memory {
        bytes: u64,
    },
    /// With the functions of these signatures declared safe for them.
    Workers {
        count: u32,
        declared_safe: Vec<String>,
    },
    ShuffledRows,
    /// The values of the index's expressions, computed beforehand.
    StoredKeys,
    CCollation,
    /// On the same keys.
    Btree,
}

impl Remedy {
    /// A trial only explains the result, so its failure becomes a note.
    pub fn unless_failed(
        &self,
        result: Result<Option<TriedCure>>,
        remarks: &mut Remarks,
    ) -> Result<Option<TriedCure>> {
        match result {
            Err(error) if !error.is_stop() => {
                remarks
                    .notes
                    .push(format!("{self} could not be tried: {error}"));
                Ok(None)
            }
            result => result,
        }
    }
}

impl std::fmt::Display for Remedy {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Remedy::Memory { bytes } => {
                write!(out, "a build with {} of memory", units::bytes(*bytes))
            }
            Remedy::Workers { count, .. } => {
                write!(out, "a build with {}", units::plural(*count, "worker"))
            }
            Remedy::ShuffledRows => out.write_str("a build of the same rows shuffled"),
            Remedy::StoredKeys => out.write_str("a build on stored keys"),
            Remedy::CCollation => out.write_str("a build in the C collation"),
            Remedy::Btree => out.write_str("a btree on the same keys"),
        }
    }
}
