//! Applying a diff, a mail or a mailbox to our own checkout.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use memchr::memmem;
use regex::bytes::Regex;

use super::files;
use super::git::text_of;
use super::hunks::{FileWithoutContext, context_diff_lacks_context, files_without_context};
use super::tools::{self, output_of};
use crate::error::{Context, Error, MachineFault, Result, bad_input};

const NO_CONTEXT: &str = "it has no lines of context, as from -U0, so nothing shows where its \
    changes belong in another version of a file; make it again with context, as plain `git diff` \
    or `diff -u` does";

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
    /// `check_out` is given each diff first, to put the files that it names in place.
    pub fn apply(
        &self,
        content: &[u8],
        mut check_out: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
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
        for diff in &diffs {
            check_out(diff)?;
            self.apply_diff(diff)?;
        }
        Ok(())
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
        output_of(&mut split).map_err(refusal)?;

        let (message, diff) = (self.write("message", b"")?, self.write("diff", b"")?);
        let mut diffs = Vec::new();
        for mail in files::files_under(&mails) {
            let mail = File::open(&mail).or_unreadable(&mail)?;
            let mut decode = (self.git)();
            decode.arg("mailinfo").args([&message, &diff]).stdin(mail);
            output_of(&mut decode).map_err(refusal)?;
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
            if context_diff_lacks_context(diff) {
                return Err(bad_input!("{NO_CONTEXT}"));
            }
        }
        let without_context = files_without_context(diff);
        let readings = [
            self.write("as-given", diff)?,
            self.write("without-cr", &without_cr(diff))?,
        ];
        let mut first_error = None;
        for file in &readings {
            for strip in [1, 0] {
                for base in [Path::new(""), self.subfolder] {
                    let applied = if is_context {
                        self.apply_context(file, strip, base)
                    } else {
                        self.apply_unified(file, strip, base, &without_context)
                    };
                    match applied {
                        Ok(()) => return Ok(()),
                        Err(cause) => first_error.get_or_insert(cause),
                    };
                }
            }
        }
        Err(refusal(first_error.unwrap_or_default()))
    }

    fn apply_unified(
        &self,
        file: &Path,
        strip: usize,
        base: &Path,
        without_context: &[FileWithoutContext],
    ) -> Result<(), String> {
        let mut apply = (self.git)();
        apply.args(["apply", "--whitespace=nowarn", &format!("-p{strip}")]);
        let is_original = |file| self.is_as_diff_found_it(file, strip, base);
        let is_unsure = !without_context.iter().all(is_original);
        if is_unsure && without_context.iter().any(|file| file.is_past_first_line) {
            return Err(NO_CONTEXT.into());
        }
        if !is_unsure && !without_context.is_empty() {
            apply.arg("--unidiff-zero");
        }
        if base != Path::new("") {
            apply.arg("--directory").arg(base);
        }
        match output_of(apply.arg(file)) {
            Ok(_) => Ok(()),
            Err(cause) if cause.contains("corrupt patch") => Err(format!(
                "{cause}; the diff is cut short, or a mail program or an editor has changed its lines"
            )),
            Err(cause) if is_unsure => Err(format!("{cause}; {NO_CONTEXT}")),
            Err(cause) => Err(cause),
        }
    }

    /// Whether our file is the very one that the diff was made from, so that line numbers hold.
    fn is_as_diff_found_it(&self, file: &FileWithoutContext, strip: usize, base: &Path) -> bool {
        let Some(blob) = file.old_blob.as_ref().filter(|blob| !blob.is_empty()) else {
            return false;
        };
        let path: PathBuf = Path::new(&file.path).components().skip(strip).collect();
        let mut hash = (self.git)();
        hash.args(["hash-object", "--"]).arg(base.join(path));
        text_of(&mut hash).is_ok_and(|ours| ours.starts_with(blob))
    }

    fn apply_context(&self, file: &Path, strip: usize, base: &Path) -> Result<(), String> {
        let patch = || {
            let mut patch = Command::new("patch");
            patch
                .current_dir(self.checkout.join(base))
                .env("LC_ALL", "C")
                .args(["--force", "--fuzz=0", "--no-backup-if-mismatch"])
                .arg(format!("-p{strip}"))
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

/// The error for what git or patch said. It is the patch's, unless they lacked room.
fn refusal(said: String) -> Error {
    match MachineFault::reported_in(&said) {
        Some(fault) => fault.error(said),
        None => Error::Input(said),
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
