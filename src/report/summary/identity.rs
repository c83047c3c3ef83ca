//! Whether the servers' variants built the baseline's index, page for page.

use crate::record::{Index, IndexIdentity, Run, Variant};
use crate::report::sections::Section;

fn names<'a>(variants: impl Iterator<Item = &'a Variant>, conjunction: &str) -> Option<String> {
    let names: Vec<&str> = variants.map(|variant| variant.name.as_str()).collect();
    Some(names.join(conjunction)).filter(|names| !names.is_empty())
}

pub fn describe(run: &Run) -> Option<Section> {
    let baseline = run.baseline();
    if baseline.server.is_none() || run.variants.len() == 1 {
        return None;
    }
    let those = |identity| {
        let others = run.variants[1..].iter();
        names(
            others.filter(|other| other.identity_with(baseline) == identity),
            " and ",
        )
    };
    let base = &baseline.name;
    let mut sentences = Vec::new();
    if let Some(names) = those(IndexIdentity::Identical) {
        sentences.push(format!(
            "The index of {names} is identical to that of {base}, apart from LSNs, checksums and \
             free space."
        ));
    }
    if let Some(names) = those(IndexIdentity::Different) {
        sentences.push(format!(
            "The index of {names} differs from that of {base}, and not by chance: the rebuilds of \
             each side agree."
        ));
    }
    let varies = |variant: &&Variant| variant.index.as_ref().is_some_and(Index::varies);
    if let Some(names) = names(run.variants.iter().filter(varies), " and of ") {
        sentences.push(format!(
            "The pages of {names} change from one build to the next, so they cannot be compared."
        ));
    }
    if sentences.is_empty() {
        return None;
    }
    Some(Section::Text(sentences.join(" ")))
}
