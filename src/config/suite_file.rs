//! Reads `spgbench.toml` into keys and values with their lines. What a key means is known to the
//! flag of its name.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result, bad_input};
use crate::limits;
use crate::text::{self, Charset, Text};

const BENCHMARK: &str = "benchmark";
const NAME: &str = "name";
const LONGEST_NAME: usize = 100;

pub struct SuiteFile {
    name: String,
    pub path: PathBuf,
    /// Paths in the file are relative to this.
    pub folder: PathBuf,
    /// The keys above the first benchmark, which hold for each that does not have them itself.
    pub defaults: Vec<Entry>,
    pub benchmarks: Vec<BenchmarkEntries>,
}

pub struct BenchmarkEntries {
    pub name: String,
    pub line: usize,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: EntryValue,
}

pub enum EntryValue {
    Switch(bool),
    /// As they would be typed after the flag. A table gives a `NAME=VALUE` for each of its keys.
    Words(Vec<String>),
}

impl SuiteFile {
    pub fn read(path: &Path, charset: Charset) -> Result<SuiteFile> {
        let text = text::read_as(path, limits::TOML_BYTES, charset)?;
        let mut file = SuiteFile {
            name: text.name.clone(),
            path: path.into(),
            folder: path.parent().unwrap_or(path).into(),
            defaults: Vec::new(),
            benchmarks: Vec::new(),
        };
        let top = DeTable::parse(&text.content).map_err(|error| {
            let line = text.line_at(error.span().map_or(0, |span| span.start));
            file.at(line, bad_input!("{}", error.message().trim()))
        })?;
        for (key, value) in top.get_ref() {
            let line = text.line_at(key.span().start);
            let tables = value.get_ref().as_array();
            let tables = tables.filter(|all| all.iter().any(|it| it.get_ref().is_table()));
            match tables {
                Some(tables) if key.get_ref() == BENCHMARK => file.add_all(tables, &text)?,
                _ if tables.is_some() || key.get_ref().to_lowercase().starts_with(BENCHMARK) => {
                    let error = bad_input!("begin each benchmark with the line [[{BENCHMARK}]]");
                    return Err(file.at(line, error));
                }
                _ => file.defaults.push(file.entry(key.get_ref(), line, value)?),
            }
        }
        file.defaults.sort_by_key(|entry| entry.line);
        if file.benchmarks.is_empty() {
            return Err(bad_input!(
                "{} has no benchmark; begin each with the line [[{BENCHMARK}]]",
                file.name
            ));
        }
        Ok(file)
    }

    pub fn is_in_checkout(&self) -> bool {
        let folder = self.folder.join(".").canonicalize().unwrap_or_default();
        folder.ancestors().any(|up| up.join(".git").exists())
    }

    pub fn at(&self, line: usize, error: Error) -> Error {
        error.at(format_args!("{}, line {line}", self.name))
    }

    fn add_all(&mut self, tables: &[Spanned<DeValue>], text: &Text) -> Result<()> {
        if tables.len() > limits::BENCHMARKS {
            return Err(bad_input!(
                "{} has more than the limit of {} benchmarks",
                self.name,
                limits::BENCHMARKS
            ));
        }
        for table in tables {
            let mut entries = Vec::new();
            for (key, value) in table.get_ref().as_table().into_iter().flatten() {
                entries.push(self.entry(key.get_ref(), text.line_at(key.span().start), value)?);
            }
            entries.sort_by_key(|entry| entry.line);
            self.add(text.line_at(table.span().start), entries)?;
        }
        Ok(())
    }

    fn add(&mut self, line: usize, mut entries: Vec<Entry>) -> Result<()> {
        let Some(at) = entries.iter().position(|entry| entry.key == NAME) else {
            let error = bad_input!("this benchmark has no name; add one as {NAME} = \"hnsw\"");
            return Err(self.at(line, error));
        };
        let named = entries.remove(at);
        let name = match &named.value {
            EntryValue::Words(words) if words.len() == 1 => words[0].trim(),
            _ => "",
        };
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) {
            let error = bad_input!("a name is a text of 1 to {LONGEST_NAME} characters");
            return Err(self.at(named.line, error));
        }
        if let Some(other) = self.benchmarks.iter().find(|other| other.name == name) {
            let error = bad_input!(
                "the benchmark on line {} is called {name:?} too",
                other.line
            );
            return Err(self.at(named.line, error));
        }
        self.benchmarks.push(BenchmarkEntries {
            name: name.into(),
            line,
            entries,
        });
        Ok(())
    }

    fn entry(&self, key: &str, line: usize, value: &Spanned<DeValue>) -> Result<Entry> {
        let words = match value.get_ref() {
            DeValue::Boolean(is_on) => Some(EntryValue::Switch(*is_on)),
            DeValue::Array(items) => words(items.iter().map(|item| word(item.get_ref()))),
            DeValue::Table(table) => words(table.iter().map(|(name, value)| {
                Some(format!("{}={}", name.get_ref(), word(value.get_ref())?))
            })),
            single => words([word(single)]),
        };
        let value = words.ok_or_else(|| {
            let error = bad_input!(
                "{key} takes a text or a number, or a list or a table of them; a name with a dot \
                 needs quotes"
            );
            self.at(line, error)
        })?;
        let key = key.into();
        Ok(Entry { key, line, value })
    }
}

fn words(all: impl IntoIterator<Item = Option<String>>) -> Option<EntryValue> {
    let words: Option<Vec<String>> = all.into_iter().collect();
    words.map(EntryValue::Words)
}

fn word(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(is_on) => Some(is_on.to_string()),
        _ => None,
    }
}
