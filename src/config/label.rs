//! The `LABEL=` in front of a flag's value, which names a variant and its files.

use std::path::{Path, PathBuf};

use crate::error::{Result, bad_input};
use crate::postgres::connect::Address;
use crate::record::folder::file_safe;

pub struct Labelled<'a> {
    pub label: Option<String>,
    pub value: &'a str,
}

pub fn checked_label(label: &str) -> Result<String> {
    if label.is_empty() || file_safe(label) != label {
        return Err(bad_input!(
            "the label {label:?} names files, so it takes only letters, digits and . _ + -, \
             at most 60 of them, and no . or - in front"
        ));
    }
    Ok(label.to_string())
}

impl<'a> Labelled<'a> {
    /// The name of a file that exists has no label, whatever it holds.
    pub fn parse(text: &'a str) -> Result<Labelled<'a>> {
        match text.split_once('=') {
            Some((label, value)) if !Path::new(text).exists() => Ok(Labelled {
                label: Some(checked_label(label)?),
                value,
            }),
            _ => Ok(Labelled {
                label: None,
                value: text,
            }),
        }
    }

    /// In a connection string, the first `=` may belong to a setting.
    pub fn parse_server(text: &'a str) -> Result<Labelled<'a>> {
        let (before, _) = text.split_once('=').unwrap_or_default();
        if before.contains("://") || Address::is_keyword(before.trim()) {
            return Ok(Labelled {
                label: None,
                value: text,
            });
        }
        Labelled::parse(text)
    }

    /// A shell leaves a tilde alone after `label=`.
    pub fn path(&self) -> PathBuf {
        match (self.value.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => PathBuf::from(self.value),
        }
    }
}
