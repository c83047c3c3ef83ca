//! Seeded properties of the library. They need no server and do not run the binary, so they are
//! cheap to run with overflow checks on.

mod damage;
mod parsers;
mod search;
mod seed;
#[allow(dead_code, reason = "the other targets use the rest")]
#[path = "../shared/mod.rs"]
mod shared;
