//! From a git revision to a private installation that can be linked again in other code layouts.
//!
//! A `Revision` becomes a `SourceTree`, whose content names an entry of the cache. If the entry is
//! missing, a `BuildWorkspace` (a checkout that keeps its objects) compiles it. Every compiler runs
//! through `wrapper.sh`, which has lld keep the inputs of each link. `Compiled` is a copy of the
//! entry, which replays those links with the functions shuffled.
//!
//! The user's repository and installation are only read.

mod base;
pub mod cache;
mod cache_folder;
mod compiled;
mod contrib;
mod digest;
mod entry;
mod environment;
mod extension;
mod files;
mod git;
mod hunks;
mod links;
mod meson;
mod options;
mod patch;
mod patch_file;
mod patch_subject;
mod pipeline;
mod repository;
mod revision;
mod server_copy;
mod server_tree;
mod shell;
mod source_tree;
mod sparse;
mod stale;
mod toolchain;
mod tools;
mod workspace;

pub use base::choose_base;
pub use cache_folder::CacheFolder;
pub use compiled::Compiled;
pub use digest::{code_digest, hashed};
pub use links::{Layout, Symbols};
pub use options::CompileOptions;
pub use pipeline::{compile, compile_into};
pub use repository::Repository;
pub use revision::Revision;
