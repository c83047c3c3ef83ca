//! A table's rows on their way from one connection to others.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use super::connect::Session;
use crate::error::{Context, Result};

/// The output of a `COPY TO`, in a file that has no name.
pub struct RowFile(File);

impl RowFile {
    pub fn written_by(copy_out: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<RowFile> {
        const UNWRITABLE: &str = "cannot keep the table's rows in TMPDIR";
        let file = tempfile::tempfile().or_fail(UNWRITABLE)?;
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        copy_out(&mut writer)?;
        writer.flush().or_fail(UNWRITABLE)?;
        writer.into_inner().map(RowFile).or_fail(UNWRITABLE)
    }

    /// `copy_in` is a `COPY FROM STDIN`.
    pub fn load(&self, session: &mut Session, copy_in: &str) -> Result<()> {
        let mut file = &self.0;
        session.copy_in(copy_in, |writer| {
            file.rewind()?;
            io::copy(&mut file, writer).map(drop)
        })
    }
}
