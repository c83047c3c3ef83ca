//! Which objects a change to the source outdates without make noticing.

use std::path::{Path, PathBuf};

use super::files::{has_extension, name_of};
use super::source_tree::{ChangedFile, SourceTree};

#[derive(Debug, PartialEq)]
pub enum Staleness {
    Nothing,
    /// These may be none, if the change can only leave files behind that make a build fail.
    ObjectsUnder(Vec<PathBuf>),
    Everything,
}

/// PostgreSQL's makefiles follow headers, but not changes to themselves.
pub fn in_postgres(changes: &[ChangedFile]) -> Staleness {
    let is_under = |path: &Path, folders: &[&str]| folders.iter().any(|f| path.starts_with(f));
    let mut folders = Vec::new();
    let mut has_removal = false;
    for ChangedFile { path, is_removed } in changes {
        if is_under(path, &["doc", "src/test", "src/tools"]) {
            continue;
        }
        let is_template = has_extension(path, &["in"]) && !path.starts_with("contrib");
        // `contrib` includes these too.
        let is_shared_makefile = name_of(path).starts_with("Makefile.");
        if is_template || is_shared_makefile || is_under(path, &["src/makefiles", "src/template"]) {
            return Staleness::Everything;
        }
        if name_of(path) == "Makefile" || has_extension(path, &["mk"]) {
            folders.extend(path.parent().map(Path::to_path_buf));
        }
        has_removal |= is_removed;
    }
    if folders.is_empty() && !has_removal {
        Staleness::Nothing
    } else {
        Staleness::ObjectsUnder(folders)
    }
}

/// PGXS knows only that an object depends on the C file of its name.
pub fn in_extension(changes: &[ChangedFile], tree: &SourceTree) -> Staleness {
    let make_copes = |ChangedFile { path, is_removed }: &ChangedFile| {
        let is_code = has_extension(path, &["c", "cc", "cpp"]);
        let is_prose = has_extension(path, &["md", "out"]);
        is_prose || (is_code && !is_removed && !tree.includes(name_of(path)))
    };
    if changes.iter().all(make_copes) {
        Staleness::Nothing
    } else {
        Staleness::Everything
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(path: &str, is_removed: bool) -> Staleness {
        let path = path.into();
        in_postgres(&[ChangedFile { path, is_removed }])
    }

    #[test]
    fn make_is_trusted_with_code_and_headers() {
        assert_eq!(after("src/include/c.h", false), Staleness::Nothing);
        assert_eq!(after("src/test/Makefile", true), Staleness::Nothing);
    }

    #[test]
    fn a_makefile_outdates_its_folder() {
        let expected = Staleness::ObjectsUnder(vec!["src/port".into()]);
        assert_eq!(after("src/port/Makefile", false), expected);
    }

    #[test]
    fn what_configure_reads_outdates_everything() {
        for path in [
            "src/Makefile.global.in",
            "src/Makefile.shlib",
            "src/template/linux",
        ] {
            assert_eq!(after(path, false), Staleness::Everything);
        }
    }

    #[test]
    fn a_removed_file_raises_doubt() {
        let expected = Staleness::ObjectsUnder(Vec::new());
        assert_eq!(after("src/port/path.c", true), expected);
    }
}
