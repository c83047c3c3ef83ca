//! How to compile.

use serde::{Serialize, Serializer};

use super::repository::Repository;
use crate::error::{Result, bad_input};
use crate::postgres::cluster::Installation;

#[derive(Debug, Clone, Serialize)]
pub struct CompileOptions {
    pub repository: Repository,
    /// Arguments for `configure` or `meson setup`, quoted as for a shell.
    pub configure: Option<String>,
    /// A shell command that compiles and installs, in place of ours.
    pub make: Option<String>,
    /// What an extension is compiled against.
    #[serde(serialize_with = "as_folder")]
    pub server: Option<Installation>,
    /// What the workload creates or loads. Those that are in `contrib` are installed.
    pub extensions: Vec<String>,
}

impl CompileOptions {
    pub(super) fn configure_words(&self) -> Result<Vec<String>> {
        let text = self.configure.as_deref().unwrap_or_default();
        shlex::split(text).ok_or_else(|| bad_input!("--configure {text:?}: a quote is not closed"))
    }
}

fn as_folder<S: Serializer>(server: &Option<Installation>, to: S) -> Result<S::Ok, S::Error> {
    server.as_ref().map(|server| &server.bindir).serialize(to)
}
