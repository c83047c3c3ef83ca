//! The keys of a benchmark in `spgbench.toml` become the flags of their names, so that each means
//! what it means to `build` or `gate`.

use std::error::Error as _;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command, CommandFactory, Parser, ValueHint};

use super::measuring::BuildArgs;
use super::rule_flags::RuleFlags;
use crate::config::{BenchmarkEntries, Entry, EntryValue, SuiteFile};
use crate::error::{Error, Result, bad_input, unknown_name};
use crate::postgres::compile::Repository;
use crate::study::BenchmarkConfig;

const WORKLOAD: &str = "workload";
const SERVER: &str = "server";
const REPO: &str = "repo";
const ENGINE_KEYS: [&str; 2] = ["opt", "base"];
/// A benchmark of the engine does not inherit these.
const COMPILING_KEYS: [&str; 4] = [SERVER, REPO, "configure", "make"];
/// A benchmark with `runs` or `layouts` does not inherit these.
const OPEN_LENGTH_KEYS: [&str; 2] = ["budget", "precision"];

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct BenchmarkFlags {
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    rules: RuleFlags,
}

/// For the flags of `build` that are no keys.
fn why_refused(key: &str) -> Option<&'static str> {
    match key {
        "git" | "patch" => Some("check compares the working tree with the commit of its --base"),
        "from" | "like-index" | "yes" => Some("check uses no running server, and asks nothing"),
        "out" | "overwrite" | "json" | "timeout" => Some("give it to `spgbench check` as a flag"),
        _ => None,
    }
}

fn key_of(flag: &Arg) -> &str {
    flag.get_long().unwrap_or(flag.get_id().as_str())
}

/// One key, with the words that it stands for on a command line.
struct Argument {
    key: String,
    /// `None` for a flag of `check`.
    line: Option<usize>,
    values: Option<Vec<String>>,
}

pub struct Arguments<'a> {
    file: &'a SuiteFile,
    benchmark: &'a BenchmarkEntries,
    arguments: Vec<Argument>,
}

impl<'a> Arguments<'a> {
    pub fn of(file: &'a SuiteFile, benchmark: &'a BenchmarkEntries) -> Result<Arguments<'a>> {
        let command = BenchmarkFlags::command();
        let has_own = |key: &str| benchmark.entries.iter().any(|own| own.key == key);
        let is_engine = ENGINE_KEYS.into_iter().any(has_own);
        let has_fixed_length = has_own("runs") || has_own("layouts");
        let mut arguments = Vec::new();
        for (entries, are_defaults) in [(&file.defaults, true), (&benchmark.entries, false)] {
            for entry in entries {
                let argument = argument_of(entry, &command, &file.folder);
                let argument = argument.map_err(|error| file.at(entry.line, error))?;
                let is_passed_over = has_own(&entry.key)
                    || (is_engine && COMPILING_KEYS.contains(&&*entry.key))
                    || (has_fixed_length && OPEN_LENGTH_KEYS.contains(&&*entry.key));
                if !(are_defaults && is_passed_over) {
                    arguments.extend(argument);
                }
            }
        }
        Ok(Arguments {
            file,
            benchmark,
            arguments,
        })
    }

    /// `--server` wins over the file, and `--encoding` serves where that names none.
    pub fn add_flags(&mut self, server: Option<&str>, encoding: Option<&str>) {
        let flag = |key: &str, value: &str| Argument {
            key: key.into(),
            line: None,
            values: Some(vec![value.into()]),
        };
        if let Some(server) = server.filter(|_| !self.names_toggles()) {
            self.arguments.retain(|it| it.key != SERVER);
            self.arguments.push(flag(SERVER, server));
        }
        if let Some(encoding) = encoding.filter(|_| self.find("encoding").is_none()) {
            self.arguments.push(flag("encoding", encoding));
        }
    }

    fn find(&self, key: &str) -> Option<&Argument> {
        self.arguments.iter().find(|it| it.key == key)
    }

    fn names_toggles(&self) -> bool {
        ENGINE_KEYS.iter().any(|key| self.find(key).is_some())
    }

    /// The folder that is compiled. `None` for a benchmark of the engine.
    pub fn repository(&self) -> Option<PathBuf> {
        let named = self.find(REPO).and_then(|it| it.values.as_ref()?.first());
        let folder = named.map_or(self.file.folder.join("."), PathBuf::from);
        let compiles = COMPILING_KEYS.iter().any(|key| self.find(key).is_some())
            || (!self.names_toggles() && Repository::is_within_postgres(&folder));
        compiles.then_some(folder)
    }

    /// Parses the values, without reading a file or asking git.
    pub fn check(&self) -> Result<()> {
        self.parse(Some("HEAD"))?;
        // The engine's toggles would pass, and say nothing of the checkout.
        if !self.names_toggles() && self.repository().is_none() && self.file.is_in_checkout() {
            let error = bad_input!(
                "{} needs the key {SERVER} to measure an extension, or opt = \"all\" to measure \
                 the engine's toggles",
                self.benchmark.name
            );
            return Err(self.file.at(self.benchmark.line, error));
        }
        let has = |key| self.find(key).is_some();
        if has(SERVER) && !has(WORKLOAD) && !has("data") {
            let error = bad_input!("{} needs the key {WORKLOAD}", self.benchmark.name);
            return Err(self.file.at(self.benchmark.line, error));
        }
        Ok(())
    }

    pub fn benchmark(&self, base: Option<&str>) -> Result<BenchmarkConfig> {
        let BenchmarkFlags { build, rules } = self.parse(base)?;
        let name = &self.benchmark.name;
        let config = build.config();
        let benchmark = config.and_then(|it| BenchmarkConfig::new(name, it, rules.into()));
        let mut benchmark = benchmark.map_err(|mut error| {
            if self.find("base").is_some() {
                error = error.then("the key base names toggles, and the flag --base a commit");
            }
            self.file.at(self.benchmark.line, error.at(name))
        })?;
        if let Some((folder, base)) = self.repository().zip(base) {
            let repository = Repository::open(&folder)?;
            benchmark.is_edited = self
                .files()
                .any(|it| repository.has_changed_since(base, it));
        }
        Ok(benchmark)
    }

    /// The suite's file, and those that the benchmark names.
    fn files(&self) -> impl Iterator<Item = &Path> {
        let values = self.arguments.iter().flat_map(|it| &it.values).flatten();
        let named = values.map(Path::new).filter(|path| path.is_file());
        named.chain([self.file.path.as_path()])
    }

    fn parse(&self, base: Option<&str>) -> Result<BenchmarkFlags> {
        let mut words = Vec::new();
        if let Some((folder, base)) = self.repository().zip(base) {
            words.extend([format!("--git=base={base}"), "--git=.".into()]);
            if self.find(REPO).is_none() {
                words.push(format!("--{REPO}={}", folder.display()));
            }
        }
        let mut positional = vec!["--".to_string()];
        for Argument { key, values, .. } in &self.arguments {
            match values {
                Some(values) if key == WORKLOAD => positional.extend_from_slice(values),
                Some(values) => words.extend(values.iter().map(|it| format!("--{key}={it}"))),
                None => words.push(format!("--{key}")),
            }
        }
        BenchmarkFlags::try_parse_from([words, positional].concat()).map_err(|it| self.locate(&it))
    }

    /// Says a parser's complaint about a flag as one about its key.
    fn locate(&self, error: &clap::Error) -> Error {
        let flag = |kind: ContextKind| error.get(kind).map(ToString::to_string);
        let key = |kind: ContextKind| {
            let flag = flag(kind)?;
            let name = flag.trim_start_matches(['-', '[', '<']);
            self.find(&name.split([' ', ']', '>', ',']).next()?.to_lowercase())
        };
        let said = error.to_string();
        let said = said.split("\n\n").next().unwrap_or_default();
        let said = Vec::from_iter(said.trim_start_matches("error: ").split_whitespace()).join(" ");
        let sides = [ContextKind::InvalidArg, ContextKind::PriorArg].map(key);
        let cause = match (error.kind(), sides, error.source()) {
            (ErrorKind::ValueValidation, [Some(own), _], Some(why)) => {
                let value = flag(ContextKind::InvalidValue).unwrap_or_default();
                bad_input!("{} = {value}: {why}", own.key)
            }
            (ErrorKind::ArgumentConflict, [Some(own), Some(other)], _) if own.key == other.key => {
                bad_input!("{} takes one value", own.key)
            }
            (ErrorKind::ArgumentConflict, [Some(own), Some(other)], _) => {
                bad_input!("{} cannot be used with {}", own.key, other.key)
            }
            (ErrorKind::MissingRequiredArgument, ..) if said.contains("--server") => {
                bad_input!(
                    "{} needs a server; add the key {SERVER}",
                    self.benchmark.name
                )
            }
            _ => bad_input!("{said}"),
        };
        let line = sides.into_iter().flatten().filter_map(|it| it.line).max();
        self.file.at(line.unwrap_or(self.benchmark.line), cause)
    }
}

/// `None` for a switch that is off. Paths in the entry are relative to `folder`.
fn argument_of(entry: &Entry, command: &Command, folder: &Path) -> Result<Option<Argument>> {
    let key = entry.key.as_str();
    if let Some(why) = why_refused(key) {
        return Err(bad_input!("{key} is no key of this file; {why}"));
    }
    let Some(flag) = command.get_arguments().find(|flag| key_of(flag) == key) else {
        let keys = command.get_arguments().map(key_of);
        let keys = keys.filter(|key| why_refused(key).is_none());
        return Err(unknown_name("key", key, keys));
    };
    let values = match (&entry.value, flag.get_action().takes_values()) {
        (EntryValue::Switch(false), false) => return Ok(None),
        (EntryValue::Switch(true), false) => None,
        (EntryValue::Words(words), true) if key == WORKLOAD && words.len() != 1 => {
            return Err(bad_input!("{key} takes one value"));
        }
        (EntryValue::Words(words), true) => {
            Some(words.iter().map(|it| resolved(flag, it, folder)).collect())
        }
        (EntryValue::Words(_), false) => return Err(bad_input!("{key} is true or false")),
        (EntryValue::Switch(_), true) => {
            return Err(bad_input!("{key} takes a value, and not true or false"));
        }
    };
    Ok(Some(Argument {
        key: key.into(),
        line: Some(entry.line),
        values,
    }))
}

fn resolved(flag: &Arg, value: &str, folder: &Path) -> String {
    let is_path = match key_of(flag) {
        // Built-in workloads and shapes have no ending.
        WORKLOAD => {
            let has_ending = |ending: &&str| value.to_lowercase().ends_with(ending);
            [".sql", ".toml"].iter().any(has_ending) || folder.join(value).is_file()
        }
        SERVER => !value.starts_with("~/") && !value.contains("://"),
        _ => flag.get_value_hint() == ValueHint::AnyPath,
    };
    if is_path {
        folder.join(value).display().to_string()
    } else {
        value.into()
    }
}
