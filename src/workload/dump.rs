//! Scripts that are packed: gzipped SQL, and the archives of pg_dump.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flate2::read::MultiGzDecoder;

use crate::error::{Context, Result, bad_input};
use crate::limits;
use crate::text::{Charset, Input, Undecoded, joined_lines};

#[derive(Clone, Copy)]
pub enum Packing {
    Gzip,
    /// pg_dump's custom, tar or directory format.
    Archive,
}

impl Packing {
    /// By its content, since dumps have all kinds of names. A pipe must not lose its first bytes.
    pub fn of(path: &Path) -> Option<Packing> {
        if path.join("toc.dat").is_file() {
            return Some(Packing::Archive);
        }
        let mut head = [0; 8];
        let file = Some(path).filter(|path| path.is_file())?;
        File::open(file).ok()?.read_exact(&mut head).ok()?;
        if head.starts_with(&[0x1f, 0x8b]) {
            Some(Packing::Gzip)
        } else if head.starts_with(b"PGDMP") || head == *b"toc.dat\0" {
            Some(Packing::Archive)
        } else {
            None
        }
    }

    /// `program_folders` may hold a pg_restore, and are tried before the `PATH`.
    pub fn unpack(
        self,
        path: &Path,
        charset: Charset,
        program_folders: &[PathBuf],
    ) -> Result<Undecoded> {
        if let Packing::Gzip = self {
            let unpacked = MultiGzDecoder::new(File::open(path).or_unreadable(path)?);
            return read(unpacked, path, charset);
        }
        let programs = program_folders.iter().map(|it| it.join("pg_restore"));
        let mut first_error = None;
        for program in programs
            .filter(|it| it.is_file())
            .chain(["pg_restore".into()])
        {
            match restore_as_sql(&program, path, charset) {
                Ok(sql) => return Ok(sql),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("one program is always tried"))
    }
}

fn read(bytes: impl Read + 'static, path: &Path, charset: Charset) -> Result<Undecoded> {
    let input = Input {
        bytes: Box::new(bytes),
        name: path.display().to_string(),
    };
    Undecoded::of_input(input, limits::SQL_BYTES, charset)
}

/// Without a database to connect to, pg_restore only prints.
fn restore_as_sql(program: &Path, path: &Path, charset: Charset) -> Result<Undecoded> {
    let failed = |cause: &dyn std::fmt::Display| {
        bad_input!(
            "{}: {} could not read this dump ({cause}); give a --server whose pg_restore is as new \
             as the pg_dump that wrote it",
            path.display(),
            program.display()
        )
    };
    let mut complaints = tempfile::tempfile().or_fail("cannot write in TMPDIR")?;
    let mut child = Command::new(program)
        .args(["--no-owner", "--no-acl", "--no-tablespaces"])
        .args(["--file=/dev/stdout", "--"])
        .arg(path)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(complaints.try_clone().or_fail("cannot write in TMPDIR")?)
        .spawn()
        .map_err(|error| failed(&error))?;
    let sql = read(child.stdout.take().expect("it is piped"), path, charset);
    let status = child.wait().map_err(|error| failed(&error))?;
    if sql.is_err() || status.success() {
        return sql;
    }
    let said = complaints
        .rewind()
        .and_then(|()| std::io::read_to_string(complaints));
    Err(failed(&joined_lines(said.unwrap_or_default().trim())))
}
