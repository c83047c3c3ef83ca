//! One test binary, so that the crate is linked once.

mod browser;
mod build;
mod bulk;
mod clusters;
mod common;
mod compiling;
mod connections;
mod data;
mod docs;
mod faults;
mod from_git;
mod gate;
mod hunt;
mod imports;
mod inspect;
mod like_index;
mod pages;
mod pooler;
mod postgres;
mod profiles;
mod reports;
mod repository;
mod running;
mod running_server;
mod scripts;
mod servers;
mod sessions;
#[path = "../shared/mod.rs"]
mod shared;
mod snapshots;
mod sql;
mod stopping;
mod stored_run;
mod sweep;
mod vectors;
mod worth;
