//! What every folder of results holds: one JSON file, which begins with `Metadata`.

use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, schema_for};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bisection::Bisection;
use super::check::Check;
use super::folder::finish_move;
use super::forecast::BuildForecast;
use super::hunt::Hunt;
use super::migration;
use super::run::Run;
use super::scaling::Scaling;
use super::sweep::Sweep;
use super::warning::Warning;
use crate::error::{Context, Result, bad_input};
use crate::os::machine;
use crate::{limits, text};

pub const FORMAT: u32 = 2;
pub const TOOL: &str = concat!("spgbench ", env!("CARGO_PKG_VERSION"));

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Run,
    Sweep,
    Hunt,
    Bisect,
    Forecast,
    Scale,
    Check,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Metadata {
    pub format: u32,
    /// The format of the stored file, if that is an earlier one. Its values keep that format's meaning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migrated_from: Option<u32>,
    /// `run` for `build` and `watch`, and otherwise the command.
    pub kind: Kind,
    pub tool: String,
    /// The command line, without passwords.
    pub command: String,
    /// Left out where format 1 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
    /// Left out like `started`, and for a forecast whose samples a running server built.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    /// Why the work ended early. What had finished is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// What may make the result wrong.
    pub warnings: Vec<Warning>,
    pub notes: Vec<String>,
    /// The folder's other files.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    pub processor: String,
    pub cores: usize,
    pub kernel: String,
}

impl Machine {
    pub fn this_one() -> Machine {
        Machine {
            processor: machine::processor(),
            cores: machine::cores(),
            kernel: machine::kernel(),
        }
    }
}

/// The result of one kind of command.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: Kind;

    fn metadata_mut(&mut self) -> &mut Metadata;

    /// What is wrong with a file that has the right keys.
    fn damage(&self) -> Option<&'static str> {
        None
    }

    fn read(folder: &Path) -> Result<Self> {
        finish_move(folder).or_unreadable(folder)?;
        let (name, file) = (Self::KIND.name(), Self::KIND.file());
        if !folder.join(&file).exists() {
            return Err(bad_input!(
                "{} is not a {name} folder: it has no {file}",
                folder.display()
            ));
        }
        StoredJson::read(folder, Self::KIND)?.parse()
    }
}

/// A result of any kind.
pub enum Document {
    Run(Run),
    Sweep(Sweep),
    Hunt(Hunt),
    Bisect(Bisection),
    Forecast(BuildForecast),
    Scale(Scaling),
    Check(Check),
}

impl Kind {
    pub const ALL: [Kind; 7] = [
        Kind::Run,
        Kind::Sweep,
        Kind::Hunt,
        Kind::Bisect,
        Kind::Forecast,
        Kind::Scale,
        Kind::Check,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Run => "run",
            Kind::Sweep => "sweep",
            Kind::Hunt => "hunt",
            Kind::Bisect => "bisect",
            Kind::Forecast => "forecast",
            Kind::Scale => "scale",
            Kind::Check => "check",
        }
    }

    pub fn file(self) -> String {
        format!("{}.json", self.name())
    }

    /// Where a study notes its steps.
    pub fn journal_file(self) -> String {
        format!("{}-progress.json", self.name())
    }

    pub fn schema(self) -> Schema {
        match self {
            Kind::Run => schema_for!(Run),
            Kind::Sweep => schema_for!(Sweep),
            Kind::Hunt => schema_for!(Hunt),
            Kind::Bisect => schema_for!(Bisection),
            Kind::Forecast => schema_for!(BuildForecast),
            Kind::Scale => schema_for!(Scaling),
            Kind::Check => schema_for!(Check),
        }
    }
}

impl Document {
    /// `path` is a folder, or the JSON file in it, which chooses among several results there. `None`
    /// for any other path.
    pub fn read(path: &Path) -> Result<Option<Document>> {
        let named = Kind::ALL
            .into_iter()
            .find(|kind| path.ends_with(kind.file()));
        let folder = if named.is_some() {
            path.with_file_name(".")
        } else {
            path.into()
        };
        finish_move(&folder).or_unreadable(&folder)?;
        let mut present = Kind::ALL
            .into_iter()
            .filter(|kind| folder.join(kind.file()).exists());
        let Some(stored_as) = present.find(|kind| named.is_none_or(|named| named == *kind)) else {
            return Ok(None);
        };
        let json = StoredJson::read(&folder, stored_as)?;
        Ok(Some(match json.metadata()?.kind {
            Kind::Run => Document::Run(json.parse()?),
            Kind::Sweep => Document::Sweep(json.parse()?),
            Kind::Hunt => Document::Hunt(json.parse()?),
            Kind::Bisect => Document::Bisect(json.parse()?),
            Kind::Forecast => Document::Forecast(json.parse()?),
            Kind::Scale => Document::Scale(json.parse()?),
            Kind::Check => Document::Check(json.parse()?),
        }))
    }
}

/// A result's JSON in today's format.
pub(super) struct StoredJson {
    path: PathBuf,
    text: String,
}

impl StoredJson {
    pub fn read(folder: &Path, kind: Kind) -> Result<StoredJson> {
        #[derive(Deserialize)]
        struct FormatOnly {
            format: Option<u32>,
        }
        let path = folder.join(kind.file());
        let text = text::read(&path, limits::RUN_JSON_BYTES)?.content;
        let FormatOnly { format } = serde_json::from_str(&text).or_unreadable(&path)?;
        let text = match format.unwrap_or(1) {
            FORMAT => text,
            ..FORMAT => migration::from_format_1(kind, &text).or_unreadable(&path)?,
            newer => {
                return Err(bad_input!(
                    "{} has format {newer}, and this spgbench reads up to format {FORMAT}; upgrade spgbench",
                    folder.display()
                ));
            }
        };
        Ok(StoredJson { path, text })
    }

    pub fn metadata(&self) -> Result<Metadata> {
        serde_json::from_str(&self.text).or_unreadable(&self.path)
    }

    fn parse<R: Record>(&self) -> Result<R> {
        let record: R = serde_json::from_str(&self.text).or_unreadable(&self.path)?;
        match record.damage() {
            Some(damage) => Err(bad_input!("{} is damaged: {damage}", self.path.display())),
            None => Ok(record),
        }
    }
}
