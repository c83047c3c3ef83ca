//! `--server`, `--git` and `--patch`: which code is compared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::indexes::{IndexChoice, with_indexes};
use super::label::Labelled;
use super::settings::with_settings;
use super::variant::{GitSource, ServerSource, ServerVariant};
use super::workload::WorkloadConfig;
use crate::error::{Result, bad_input};
use crate::limits;
use crate::postgres::amcheck::AMCHECK;
use crate::postgres::cluster::Installation;
use crate::postgres::compile::{CompileOptions, Repository, Revision};
use crate::postgres::connect::Address;
use crate::record::folder::file_safe;
use crate::units::short_commit;
use crate::workload::script::Script;

/// One flag's value. Their order on the command line is the order of the variants.
#[derive(Debug, Clone)]
pub enum ServerArgument {
    Server(String),
    Git(String),
    Patch(String),
}

impl ServerArgument {
    /// `None` unless it names a folder of binaries.
    pub fn installation(&self) -> Option<Installation> {
        let ServerArgument::Server(text) = self else {
            return None;
        };
        Installation::find(&Labelled::parse_server(text).ok()?.path()).ok()
    }
}

/// `--repo`, `--configure` and `--make`.
#[derive(Debug, Clone, Default)]
pub struct CompileFlags {
    pub repository: Option<PathBuf>,
    pub configure: Option<String>,
    pub make: Option<String>,
}

impl CompileFlags {
    /// `servers` are the values of `--server`. An extension takes the one that there must be.
    pub fn options(&self, servers: &[&str], workload: &WorkloadConfig) -> Result<CompileOptions> {
        let repository = Repository::open(self.repository.as_deref().unwrap_or(".".as_ref()))?;
        let mut server = None;
        if !repository.is_postgres() {
            server = Some(host_of_extension(servers)?);
        }
        let mut extensions = vec![AMCHECK.to_string()];
        if let Some(script) = workload.script()? {
            extensions.extend(modules_of(&script));
        }
        let CompileFlags {
            configure, make, ..
        } = self.clone();
        Ok(CompileOptions {
            repository,
            configure,
            make,
            server,
            extensions,
        })
    }
}

/// The extensions that a workload creates, and the libraries that it loads.
fn modules_of(script: &Script) -> Vec<String> {
    let mut modules = BTreeSet::new();
    for statement in &script.statements {
        modules.extend(statement.created_extensions());
        modules.extend(statement.loaded_library());
    }
    modules.into_iter().collect()
}

fn host_of_extension(servers: &[&str]) -> Result<Installation> {
    if let [server] = servers {
        let server = Labelled::parse_server(server)?;
        if !Address::looks_like(server.value) {
            return Installation::find(&server.path());
        }
    }
    Err(bad_input!(
        "this repository is not PostgreSQL's, so it is compiled as an extension; \
         name the PostgreSQL to compile it against with one --server BINDIR"
    ))
}

pub fn server_variants(
    arguments: &[ServerArgument],
    indexes: &[IndexChoice],
    assignments: &[String],
    flags: &CompileFlags,
    workload: &WorkloadConfig,
) -> Result<Vec<ServerVariant>> {
    let mut servers = Vec::new();
    for argument in arguments {
        if let ServerArgument::Server(text) = argument {
            servers.push(text.as_str());
        }
    }
    let mut options = None;
    if servers.len() < arguments.len() {
        options = Some(flags.options(&servers, workload)?);
    }
    let mut list = VariantList::default();
    for argument in arguments {
        match (argument, &options) {
            (ServerArgument::Server(_), Some(options)) if options.server.is_some() => {}
            (ServerArgument::Server(text), _) => list.add_server(text)?,
            (ServerArgument::Git(text), Some(options)) => list.add_git(text, options)?,
            (ServerArgument::Patch(text), Some(options)) => list.add_patch(text, options)?,
            (_, None) => unreachable!("there are options whenever something is compiled"),
        }
    }
    let variants = with_settings(with_indexes(list.variants, indexes)?, assignments)?;
    if variants.len() > limits::VARIANTS {
        return Err(bad_input!(
            "--server, --git, --patch, --index and --set make {} variants, more than the limit of \
             {}; \
             `spgbench bisect` searches a long range of commits",
            variants.len(),
            limits::VARIANTS
        ));
    }
    Ok(variants)
}

#[derive(Default)]
struct VariantList {
    variants: Vec<ServerVariant>,
}

impl VariantList {
    fn named(&mut self, name: &str) -> Option<&mut ServerVariant> {
        self.variants
            .iter_mut()
            .find(|variant| variant.name == name)
    }

    fn push(&mut self, label: Option<String>, default: &str, source: ServerSource) -> Result<()> {
        let default = file_safe(default);
        let name = match label {
            Some(label) if self.named(&label).is_some() => {
                return Err(bad_input!(
                    "two variants have the label {label:?}; only folders of binaries can share one"
                ));
            }
            Some(label) => label,
            None if default.is_empty() => format!("variant-{}", self.variants.len() + 1),
            None if self.named(&default).is_some() => {
                format!("{default}-{}", self.variants.len() + 1)
            }
            None => default,
        };
        self.variants.push(ServerVariant::new(&name, source));
        Ok(())
    }

    fn add_server(&mut self, text: &str) -> Result<()> {
        let server = Labelled::parse_server(text)?;
        if Address::looks_like(server.value) {
            let source = ServerSource::Running(Address::parse(server.value)?);
            return self.push(server.label, "server", source);
        }
        let installation = Installation::find(&server.path())?;
        if let Some(label) = &server.label
            && let Some(ServerVariant {
                source: ServerSource::Folders(pool),
                ..
            }) = self.named(label)
        {
            return add_to_pool(pool, installation).map_err(|error| error.at(text));
        }
        let default = format!("pg{}", installation.version_text);
        self.push(
            server.label,
            &default,
            ServerSource::Folders(vec![installation]),
        )
    }

    fn add_git(&mut self, text: &str, options: &CompileOptions) -> Result<()> {
        let repository = &options.repository;
        let added = Labelled::parse(text).and_then(|git| self.add_revisions(git, options));
        let (Err(error), Some((label, value))) = (&added, text.split_once('=')) else {
            return added;
        };
        // A branch or a tag may have a `=` in its name.
        if let Ok(revision) = repository.commit(text) {
            return self.push(None, text, compiled(options, revision, None));
        }
        Err(error.clone().at(format_args!(
            "--git {text} is read as the label {label:?} for the revision {value:?}"
        )))
    }

    fn add_revisions(&mut self, git: Labelled, options: &CompileOptions) -> Result<()> {
        let Labelled { label, value } = git;
        let repository = &options.repository;
        if value == "." {
            let source = compiled(options, repository.working_tree()?, None);
            return self.push(label, "working-tree", source);
        }
        let Some((from, to)) = value.split_once("..") else {
            return self.push(
                label,
                value,
                compiled(options, repository.commit(value)?, None),
            );
        };
        if to.starts_with('.') {
            return Err(bad_input!(
                "--git {value}: write a range with two dots, as A..B"
            ));
        }
        let [from, to] = [from, to].map(|end| if end.is_empty() { "HEAD" } else { end });
        let mut previous = None;
        for (step, revision) in repository.range(from, to)?.into_iter().enumerate() {
            let label = label.as_ref().map(|label| format!("{label}-{step}"));
            let default = if step == 0 {
                from
            } else {
                &short_commit(&revision.commit)
            };
            self.push(
                label,
                default,
                compiled(options, revision.clone(), previous),
            )?;
            previous = Some(revision);
        }
        Ok(())
    }

    fn add_patch(&mut self, text: &str, options: &CompileOptions) -> Result<()> {
        let patch = Labelled::parse(text)?;
        if self.variants.is_empty() {
            self.add_git("HEAD", options)?;
        }
        let Some(ServerVariant {
            source: ServerSource::Git(base),
            ..
        }) = self.variants.last()
        else {
            return Err(bad_input!(
                "--patch {text}: a patch goes on top of the variant before it, \
                 which must come from --git or --patch"
            ));
        };
        let path = patch.path();
        let source = compiled(
            options,
            base.revision.with_patch(&path)?,
            Some(base.revision.clone()),
        );
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let unpacked = Path::new(file.strip_suffix(".gz").unwrap_or(&file));
        let default = unpacked.file_stem().unwrap_or_default().to_string_lossy();
        self.push(patch.label, &default, source)
    }
}

fn compiled(
    options: &CompileOptions,
    revision: Revision,
    previous: Option<Revision>,
) -> ServerSource {
    ServerSource::Git(Box::new(GitSource {
        options: options.clone(),
        revision,
        previous,
    }))
}

/// Folders under one label take turns on one cluster, as layouts of the same code.
fn add_to_pool(pool: &mut Vec<Installation>, installation: Installation) -> Result<()> {
    if pool.contains(&installation) {
        return Err(bad_input!("this label has that folder already"));
    }
    if pool[0].version_text != installation.version_text {
        return Err(bad_input!(
            "folders under one label are layouts of the same code, but these are versions \
             {} and {}",
            pool[0].version_text,
            installation.version_text
        ));
    }
    let [first, this] = [&pool[0], &installation].map(Installation::how_compiled);
    if let (Some(first), Some(this)) = (first, this)
        && first != this
    {
        return Err(bad_input!(
            "folders under one label are layouts of the same code, but one was compiled with \
             {first:?} and another with {this:?}"
        ));
    }
    pool.push(installation);
    Ok(())
}
