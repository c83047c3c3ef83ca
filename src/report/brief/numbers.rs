//! Patches by their numbers, as a mailing list knows them: `0002` for a hash or a long file name.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::record::{Run, Variant};
use crate::report::sections::Section;

/// What `git format-patch` puts before the subject.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^((?:v\d+-)?\d{4})-").expect("a valid pattern"));
/// The characters of a variant's name, without the full stop of a sentence.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w+.-]*[\w+-]").expect("a valid pattern"));
const SHORTEST_HASH: usize = 7;

struct Numbered {
    name: String,
    number: String,
}

pub struct PatchNumbers(Vec<Numbered>);

impl PatchNumbers {
    /// A label that the user gave stays. So do all names if two variants would share a number.
    pub fn of(run: &Run) -> PatchNumbers {
        let numbered = |(position, variant): (usize, &Variant)| {
            let source = variant.source.as_ref()?;
            let name = &variant.name;
            let number = if source.patches.is_empty() {
                let is_hash =
                    name.len() >= SHORTEST_HASH && source.commit.as_ref()?.starts_with(name);
                let is_step = run.steps.iter().any(|step| step.variant == *name);
                (is_hash && is_step).then(|| format!("{position:04}"))?
            } else {
                NUMBER.captures(name)?[1].to_string()
            };
            let name = name.clone();
            Some(Numbered { name, number })
        };
        let variants = run.variants.iter().enumerate();
        let numbers = PatchNumbers(variants.filter_map(numbered).collect());
        let shown: BTreeSet<&str> = run
            .variants
            .iter()
            .map(|it| numbers.shown(&it.name))
            .collect();
        if shown.len() < run.variants.len() {
            return PatchNumbers(Vec::new());
        }
        numbers
    }

    pub fn shown<'a>(&'a self, name: &'a str) -> &'a str {
        let found = self.0.iter().find(|it| it.name == name);
        found.map_or(name, |it| &it.number)
    }

    /// The name of the variant that is shown so.
    pub fn name_of<'a>(&'a self, shown: &'a str) -> &'a str {
        let found = self.0.iter().find(|it| it.number == shown);
        found.map_or(shown, |it| &it.name)
    }

    /// Warnings and notes are stored as text, so names are replaced in prose too. Code stays as it is.
    pub(super) fn apply_to(&self, section: &mut Section) {
        if let Section::Lead(text)
        | Section::Text(text)
        | Section::Warning(text)
        | Section::Note(text) = section
        {
            *text = self.in_text(text);
        }
    }

    pub(super) fn in_text(&self, text: &str) -> String {
        let shown = |word: &Captures| self.shown(&word[0]).to_string();
        NAME.replace_all(text, shown).into()
    }
}

/// The subject of the variant's last patch, or else of its commit.
pub(super) fn subject(variant: &Variant) -> Option<String> {
    let source = variant.source.as_ref()?;
    let Some(patch) = source.patches.last() else {
        return source.subject.clone();
    };
    let subject = source.patch_subject.as_ref().unwrap_or(&patch.file);
    // The working tree has no subject but its name.
    Some(subject.clone()).filter(|subject| subject.replace(' ', "-") != variant.name)
}
