//! One of the things that a run compares.

use std::sync::Arc;

use serde::Serialize;

use crate::engine::toggle::Toggles;
use crate::postgres::cluster::Installation;
use crate::postgres::compile::{CompileOptions, Revision};
use crate::postgres::connect::Address;
use crate::postgres::settings::Setting;
use crate::record::Role;
use crate::workload::sql::Statement;

#[derive(Debug, Clone, Serialize)]
pub enum VariantConfig {
    Engine(EngineVariant),
    Server(ServerVariant),
}

#[derive(Debug, Clone, Serialize)]
pub struct EngineVariant {
    pub name: String,
    pub role: Role,
    pub toggles: Toggles,
}

#[derive(Debug, Clone, Serialize)]
pub struct ServerVariant {
    pub name: String,
    /// The labels of its server and its index, at which `--set` can aim too.
    pub also_called: Vec<String>,
    pub source: ServerSource,
    pub settings: Vec<Setting>,
    /// From `--index`. It takes the place of the workload's own statement.
    pub index: Option<Arc<Statement>>,
}

impl ServerVariant {
    pub fn new(name: &str, source: ServerSource) -> ServerVariant {
        ServerVariant {
            name: name.into(),
            also_called: Vec::new(),
            source,
            settings: Vec::new(),
            index: None,
        }
    }

    pub fn is_called(&self, label: &str) -> bool {
        self.name == label || self.also_called.iter().any(|other| other == label)
    }

    /// Whether the two differ in nothing but their code.
    pub fn is_set_up_like(&self, other: &ServerVariant) -> bool {
        self.settings == other.settings && self.index == other.index
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum ServerSource {
    /// Binaries that the user compiled: one folder, or several layouts of the same code.
    Folders(Vec<Installation>),
    Running(Address),
    Git(Box<GitSource>),
}

#[derive(Debug, Clone, Serialize)]
pub struct GitSource {
    pub options: CompileOptions,
    pub revision: Revision,
    /// The revision before it in a range, or the one that it patches.
    pub previous: Option<Revision>,
}

/// All variants of one run share their options, so equal revisions are equal sources.
impl PartialEq for GitSource {
    fn eq(&self, other: &GitSource) -> bool {
        self.revision == other.revision
    }
}

impl VariantConfig {
    pub fn name(&self) -> &str {
        match self {
            VariantConfig::Engine(variant) => &variant.name,
            VariantConfig::Server(variant) => &variant.name,
        }
    }

    pub fn working_tree_changes(&self) -> Option<Vec<u8>> {
        match &self.server()?.source {
            ServerSource::Git(git) => git.revision.working_tree_changes(),
            _ => None,
        }
    }

    pub fn compile_options_mut(&mut self) -> Option<&mut CompileOptions> {
        match self {
            VariantConfig::Server(ServerVariant {
                source: ServerSource::Git(git),
                ..
            }) => Some(&mut git.options),
            _ => None,
        }
    }

    pub fn engine(&self) -> Option<&EngineVariant> {
        match self {
            VariantConfig::Engine(variant) => Some(variant),
            VariantConfig::Server(_) => None,
        }
    }

    pub fn server(&self) -> Option<&ServerVariant> {
        match self {
            VariantConfig::Engine(_) => None,
            VariantConfig::Server(variant) => Some(variant),
        }
    }
}
