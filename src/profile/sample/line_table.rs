//! The line of source behind an address, by a binary's debug information.

use std::cell::OnceCell;
use std::fs::File;
use std::sync::LazyLock;

use addr2line::Loader;
use regex::Regex;

use super::debug_files::path_of;
use crate::profile::lines::{Inlined, Place, SourceLine};
use crate::profile::names::demangle;

/// Where the compiler found Rust's own library, or a dependency.
static RUST_LIBRARIES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^/rustc/[^/]+/|^.*/rustlib/src/rust/|^/rust/deps/|^.*/registry/src/[^/]+/")
        .expect("a valid pattern")
});

pub struct LineTable {
    debug: File,
    shared: Option<File>,
    /// Reading it can take a while, and most libraries are never sampled.
    loader: OnceCell<Option<Loader>>,
}

/// One of the functions that an instruction belongs to.
struct Level {
    function: String,
    at: SourceLine,
    is_rust_library: bool,
}

impl LineTable {
    pub fn new(debug: File, shared: Option<File>) -> LineTable {
        LineTable {
            debug,
            shared,
            loader: OnceCell::new(),
        }
    }

    pub fn place_at(&self, linked_address: u64) -> Option<Place> {
        let levels = self.levels_at(linked_address)?;
        let outermost = levels.last()?;
        // A compiler that splits a function describes the part as inlined into the whole.
        let is_own =
            |it: &Level| it.function == outermost.function && it.at.file == outermost.at.file;
        let own = levels.iter().position(is_own)?;
        // Nearly all of Rust ends in some step of an iterator, which tells its reader nothing.
        let inlined = levels[..own].iter().find(|level| !level.is_rust_library);
        Some(Place {
            own: levels[own].at.clone(),
            inlined: inlined.map(|level| Inlined {
                function: level.function.clone(),
                at: level.at.clone(),
            }),
        })
    }

    /// Innermost first.
    fn levels_at(&self, linked_address: u64) -> Option<Vec<Level>> {
        let load = || Loader::new_with_sup(path_of(&self.debug), self.shared.as_ref().map(path_of));
        let loader = self.loader.get_or_init(|| load().ok()).as_ref()?;
        let mut frames = loader.find_frames(linked_address).ok()?;
        let mut levels = Vec::new();
        let mut has_outermost = false;
        while let Some(frame) = frames.next().ok()? {
            let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
            let location = frame.location.and_then(|at| at.file.zip(at.line));
            has_outermost = location.is_some();
            levels.extend(location.map(|(file, line)| Level {
                function: function_name(&name.unwrap_or_default()),
                at: SourceLine {
                    file: tidy_path(file),
                    line,
                },
                is_rust_library: RUST_LIBRARIES.is_match(file),
            }));
        }
        has_outermost.then_some(levels)
    }
}

/// Without the arguments of a generic function.
fn function_name(raw: &str) -> String {
    let name = demangle(raw);
    match name.split_once('<') {
        Some((bare, _)) if !bare.is_empty() && !bare.ends_with("operator") => bare.into(),
        _ => name,
    }
}

fn tidy_path(path: &str) -> String {
    let path = RUST_LIBRARIES.replace(path, "");
    // `-ffile-prefix-map=ROOT=.` makes both the compiler's folder and the file start at the root.
    let path = match path.rsplit_once("/./") {
        Some((_, from_root)) if path.starts_with("./") && from_root.contains('/') => from_root,
        _ => &path,
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_loses_its_detours() {
        for (recorded, tidy) in [
            ("/pg/src/backend/../include/c.h", "/pg/src/include/c.h"),
            ("./build/src/x/./build/../src/x/a.c", "src/x/a.c"),
            ("./contrib/x/./a.h", "contrib/x/a.h"),
            ("././a.c", "a.c"),
            ("/rustc/0f/library/core/src/a.rs", "library/core/src/a.rs"),
        ] {
            assert_eq!(tidy_path(recorded), tidy);
        }
    }
}
