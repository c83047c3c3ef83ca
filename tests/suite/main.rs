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
mod gate;
mod inspect;
mod pages;
mod postgres;
mod profiles;
mod reports;
mod repository;
mod servers;
mod sessions;
#[path = "../shared/mod.rs"]
mod shared;
mod snapshots;
mod sql;
mod stored_run;
mod vectors;
