//! `--require-identical`: a variant's index has the pages of the baseline's, or of its own in an
//! older run.

use crate::record::judgement::{Line, Status};
use crate::record::{Index, IndexIdentity, Run, Variant};

const RULE: &str = "require-identical";

pub fn check(run: &Run, older: Option<&Run>) -> Vec<Line> {
    let mut lines = Vec::new();
    for (at, variant) in run.variants.iter().enumerate() {
        let name = &variant.name;
        match older.map(|older| older.variant(name)) {
            _ if !variant.is_judged() => {}
            Some(Ok(old)) => lines.push(judge(variant, old, &format!("the older run's {name}"))),
            _ if at > 0 => lines.push(judge(variant, run.baseline(), &run.baseline().name)),
            _ => {}
        }
    }
    if lines.is_empty() {
        let evidence = "the run has no variant to judge against its baseline";
        lines.push(Line::new(Status::Inconclusive, RULE, evidence));
    }
    lines
}

fn judge(variant: &Variant, other: &Variant, other_name: &str) -> Line {
    let (status, evidence) = match (
        variant.identity_with(other),
        variant.digest(),
        other.digest(),
    ) {
        (IndexIdentity::Identical, Some(digest), _) => {
            (Status::Pass, format!("both have the digest {digest}"))
        }
        (IndexIdentity::Different, Some(own), Some(others)) => (
            Status::Fail,
            format!("the indexes differ, with the digests {own} and {others}"),
        ),
        (IndexIdentity::Varying, ..) => {
            let has_varied = variant.index.as_ref().is_some_and(Index::varies);
            let name = if has_varied {
                &variant.name
            } else {
                other_name
            };
            let why =
                format!("the builds of {name} differ from each other, so pages cannot be compared");
            (Status::Inconclusive, why)
        }
        (_, Some(_), Some(_)) => (
            Status::Inconclusive,
            "the digests differ, but a side has only one, and its rebuilds may differ as well"
                .into(),
        ),
        _ => (
            Status::Inconclusive,
            "the pages of an index were not read".into(),
        ),
    };
    Line::new(
        status,
        RULE,
        format!("{} against {other_name}: {evidence}", variant.name),
    )
}
