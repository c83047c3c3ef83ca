//! Applying a diff, a mail or a mailbox to our own checkout.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use memchr::memmem;
use regex::bytes::Regex;

use super::files;
use super::tools::{self, output_of};
use crate::error::{Context, Error, Result, bad_input};

pub struct Patcher<'a> {
    /// Makes a git command for the checkout.
    pub git: &'a dyn Fn() -> Command,
    pub checkout: &'a Path,
    /// A diff's paths may start here, or at the root.
    pub subfolder: &'a Path,
    /// For the pieces of a mailbox.
    pub spare_folder: PathBuf,
}

impl Patcher<'_> {
    pub fn apply(&self, content: &[u8]) -> Result<()> {
        files::make_empty(&self.spare_folder).or_fail("cannot make a temporary folder")?;
        let mut diffs = if is_mail(content) {
            self.diffs_in_mailbox(content)?
        } else {
            vec![content.to_vec()]
        };
        // A cover letter has none.
        diffs.retain(|diff| !diff.trim_ascii().is_empty());
        if diffs.is_empty() {
            return Err(bad_input!("it holds no diff"));
        }
        // Git would skip such a hunk without a word, and leave the submodule's old files.
        let moves_submodule = |diff: &Vec<u8>| memmem::find(diff, b"\n+Subproject commit ");
        if diffs.iter().any(|diff| moves_submodule(diff).is_some()) {
            return Err(bad_input!(
                "it moves a submodule to another commit; commit that change, and name the commit \
                 with --git"
            ));
        }
        diffs.iter().try_for_each(|diff| self.apply_diff(diff))
    }

    /// Git decodes each mail, as `git am` would.
    fn diffs_in_mailbox(&self, content: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mails = self.spare_folder.join("mails");
        files::make_folder(&mails).or_fail("cannot make a temporary folder")?;
        let mut split = (self.git)();
        split
            .args(["mailsplit", "-b", "--keep-cr"])
            .arg(format!("-o{}", mails.display()))
            .arg(self.write("mailbox", content)?);
        output_of(&mut split).map_err(Error::Input)?;

        let (message, diff) = (self.write("message", b"")?, self.write("diff", b"")?);
        let mut diffs = Vec::new();
        for mail in files::files_under(&mails) {
            let mail = File::open(&mail).or_unreadable(&mail)?;
            let mut decode = (self.git)();
            decode.arg("mailinfo").args([&message, &diff]).stdin(mail);
            output_of(&mut decode).map_err(Error::Input)?;
            diffs.push(fs::read(&diff).or_unreadable(&diff)?);
        }
        Ok(diffs)
    }

    /// A diff does not say where its paths start, nor whether its CRs are the files' own or were
    /// added on the way. So each reading is tried, the most usual first, and its error is shown.
    fn apply_diff(&self, diff: &[u8]) -> Result<()> {
        let is_context = memmem::find(diff, b"\n***************").is_some();
        if is_context {
            tools::require("patch")?;
        }
        let readings = [
            self.write("as-given", diff)?,
            self.write("without-cr", &without_cr(diff))?,
        ];
        let mut first_error = None;
        for file in &readings {
            for strip in ["-p1", "-p0"] {
                for base in [Path::new(""), self.subfolder] {
                    let applied = if is_context {
                        self.apply_context(file, strip, base)
                    } else {
                        self.apply_unified(file, strip, base)
                    };
                    match applied {
                        Ok(()) => return Ok(()),
                        Err(cause) => first_error.get_or_insert(cause),
                    };
                }
            }
        }
        Err(Error::Input(first_error.unwrap_or_default()))
    }

    fn apply_unified(&self, file: &Path, strip: &str, base: &Path) -> Result<(), String> {
        let mut apply = (self.git)();
        apply.args(["apply", "--whitespace=nowarn", strip]);
        if base != Path::new("") {
            apply.arg("--directory").arg(base);
        }
        output_of(apply.arg(file)).map(drop)
    }

    fn apply_context(&self, file: &Path, strip: &str, base: &Path) -> Result<(), String> {
        let patch = || {
            let mut patch = Command::new("patch");
            patch
                .current_dir(self.checkout.join(base))
                .env("LC_ALL", "C")
                .args(["--force", "--fuzz=0", "--no-backup-if-mismatch", strip])
                .arg("--input")
                .arg(file);
            patch
        };
        // Unlike git, patch would leave the hunks that fit.
        output_of(patch().arg("--dry-run"))?;
        output_of(&mut patch()).map(drop)
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let file = self.spare_folder.join(name);
        fs::write(&file, content).or_fail("cannot write a temporary file")?;
        Ok(file)
    }
}

/// It starts with a mailbox's separator or with headers, one of which names the sender.
fn is_mail(content: &[u8]) -> bool {
    let start = Regex::new(r"(?-u)\A(From |(([\w-]+:|[ \t]).*\n)*From:)");
    start.is_ok_and(|start| start.is_match(content))
}

fn without_cr(diff: &[u8]) -> Vec<u8> {
    let lines = diff.split(|byte| *byte == b'\n');
    let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.collect::<Vec<_>>().join(&b'\n')
}
