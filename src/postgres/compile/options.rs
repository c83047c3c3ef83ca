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
    /// Refuses the usual ways in which a command would install into the user's own server.
    pub(super) fn refuse_harmful_make(&self) -> Result<()> {
        let command = self.make.as_deref().unwrap_or_default();
        let mut words = command.split(|c: char| c.is_whitespace() || ";&|()/".contains(c));
        if let Some(word) = words.find(|word| ["sudo", "doas", "su"].contains(word)) {
            return Err(bad_input!(
                "--make: {word} would install into your own server; leave it out, since the \
                 private copy needs no rights"
            ));
        }
        let Some(server) = &self.server else {
            return Ok(());
        };
        let own = server.bindir.join("pg_config").display().to_string();
        let configure = self.configure.as_deref().unwrap_or_default();
        if command.contains(&own) || configure.contains(&own) {
            return Err(bad_input!(
                "a build that names {own} would install into your own server; write \
                 \"$PG_CONFIG\" in --make, which is also the first pg_config on PATH"
            ));
        }
        Ok(())
    }

    pub(super) fn configure_words(&self) -> Result<Vec<String>> {
        let text = self.configure.as_deref().unwrap_or_default();
        shlex::split(text).ok_or_else(|| bad_input!("--configure {text:?}: a quote is not closed"))
    }
}

fn as_folder<S: Serializer>(server: &Option<Installation>, to: S) -> Result<S::Ok, S::Error> {
    server.as_ref().map(|server| &server.bindir).serialize(to)
}
