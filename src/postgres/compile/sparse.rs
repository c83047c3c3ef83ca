//! Which of a tree's files a diff can touch. Checking out only those spares a patched revision
//! the writing, hashing and removing of thousands of files.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The files that are not checked out yet.
pub struct PendingFiles {
    by_name: HashMap<Vec<u8>, Vec<PathBuf>>,
}

/// A diff may quote or escape any other.
fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(byte)
}

impl PendingFiles {
    pub fn new(paths: Vec<PathBuf>) -> PendingFiles {
        let mut by_name: HashMap<Vec<u8>, Vec<PathBuf>> = HashMap::new();
        for path in paths {
            let name = path.file_name().unwrap_or_default().as_bytes();
            // Git reads line endings and filters from the files of attributes.
            let is_optional = name.iter().all(is_plain) && name != b".gitattributes";
            let word = if is_optional { name } else { b"" };
            by_name.entry(word.into()).or_default().push(path);
        }
        PendingFiles { by_name }
    }

    /// Those whose name is a word of `diff`, in any folder, and those that any diff may need.
    pub fn take_named_in(&mut self, diff: &[u8]) -> Vec<PathBuf> {
        let words = diff.split(|byte| !is_plain(byte)).chain([&b""[..]]);
        let named = words.filter_map(|word| self.by_name.remove(word));
        named.flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_takes_each_file_that_it_may_name_once() {
        let paths = ["a/x.c", "b/x.c", "a/xx.c", "a/y.h", "a/é.c"];
        let mut pending = PendingFiles::new(paths.map(PathBuf::from).into());
        let mut taken = pending.take_named_in(b"--- a/a/x.c\t2020\r\n+++ \"b/a/\\303\\251.c\"");
        taken.sort();
        assert_eq!(taken, ["a/x.c", "a/é.c", "b/x.c"].map(PathBuf::from));
        let later = pending.take_named_in(b"rename from a/x.c\nrename to a/y.h");
        assert_eq!(later, [PathBuf::from("a/y.h")]);
    }
}
