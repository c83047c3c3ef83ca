//! A short name for any value, which changes when the value does.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::record::{TOOL, hex_digest};

/// Another release may measure in another way, so it gets other digests.
pub fn digest_of(value: &(impl Serialize + std::fmt::Debug)) -> String {
    // A path that is not UTF-8 has no JSON.
    let text = serde_json::to_string(value).unwrap_or_else(|_| format!("{value:?}"));
    hex_digest(xxh3_64(format!("{TOOL} {text}").as_bytes()))
}
