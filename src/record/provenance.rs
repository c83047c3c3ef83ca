//! What a reader needs to repeat a run on servers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ServerInfo {
    pub version: String,
    pub compiler: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<String>,
    pub assertions: bool,
    /// When a running server was started, which tells it from another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
    /// The settings that bear on a build, as the building connection sees them.
    pub settings: BTreeMap<String, String>,
    /// The server's program and the extensions that the build loaded, before any relinking. For a
    /// pool of folders, those of each folder follow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub binaries: Vec<HashedFile>,
}

/// Where a variant's code came from.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// Left out for binaries that the user compiled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The first line of the commit's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Applied to the commit in this order. Changes in the working tree count as one patch.
    pub patches: Vec<HashedFile>,
    /// The subject of the last of `patches`, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_subject: Option<String>,
    /// How many code layouts were timed.
    pub layouts: u32,
    /// The compiler of what was compiled, which may be an extension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<String>,
    /// The commands that configured and compiled it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linker: Option<String>,
    /// What lld's `--shuffle-sections` was given for the first layout. Each further one adds 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seed: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HashedFile {
    /// Without its folder.
    pub file: String,
    pub sha256: String,
}
