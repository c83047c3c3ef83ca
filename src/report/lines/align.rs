//! Finds the same line in several versions of a file. A patch moves the lines after it, so numbers
//! say nothing across versions, and the text decides.

use std::collections::BTreeMap;

use similar::{Algorithm, capture_diff_slices};

/// The lines of interest in one version of a file, by number, with their text if that is known.
pub type Version<'a> = BTreeMap<u32, Option<&'a str>>;

#[derive(Debug, PartialEq)]
pub struct AlignedLine<'a> {
    pub text: Option<&'a str>,
    /// In the order of the versions. `None` where a version lacks it.
    pub numbers: Vec<Option<u32>>,
}

/// What must be equal for two lines to be the same.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Likeness<'a> {
    /// A patch that only indents a line leaves it the same.
    Text(&'a str),
    /// A line without text is like no other. The number only keeps the merged lines apart.
    Merged(usize),
    Unmerged(u32),
}

pub fn align<'a>(versions: &[Version<'a>]) -> Vec<AlignedLine<'a>> {
    let mut merged: Vec<AlignedLine> = Vec::new();
    for (nth, version) in versions.iter().enumerate() {
        let likeness = |text: Option<&'a str>, otherwise| {
            text.map_or(otherwise, |text| Likeness::Text(text.trim()))
        };
        let old = merged.iter().enumerate();
        let old = Vec::from_iter(old.map(|(at, line)| likeness(line.text, Likeness::Merged(at))));
        let new = version.iter();
        let new = Vec::from_iter(new.map(|(at, text)| likeness(*text, Likeness::Unmerged(*at))));

        let mut old_lines = std::mem::take(&mut merged).into_iter();
        let mut new_lines = version.iter();
        for step in capture_diff_slices(Algorithm::Patience, &old, &new) {
            let is_common = matches!(step, similar::DiffOp::Equal { .. });
            let first = merged.len();
            merged.extend(old_lines.by_ref().take(step.old_range().len()));
            for (at, (number, text)) in new_lines.by_ref().take(step.new_range().len()).enumerate()
            {
                if is_common {
                    merged[first + at].numbers[nth] = Some(*number);
                } else {
                    let mut numbers = vec![None; versions.len()];
                    numbers[nth] = Some(*number);
                    merged.push(AlignedLine {
                        text: *text,
                        numbers,
                    });
                }
            }
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(versions: &[Version]) -> Vec<Vec<Option<u32>>> {
        align(versions).into_iter().map(|it| it.numbers).collect()
    }

    #[test]
    fn a_line_that_a_patch_moved_stays_one_line() {
        let before = Version::from([(1, Some("a")), (2, Some("old")), (3, Some("b"))]);
        let after = Version::from([(11, Some("a")), (12, Some("new")), (13, Some("  b"))]);
        let expected = [
            [Some(1), Some(11)],
            [Some(2), None],
            [None, Some(12)],
            [Some(3), Some(13)],
        ];
        assert_eq!(numbers(&[before, after]), expected);
    }

    #[test]
    fn lines_without_text_are_not_matched_by_their_numbers() {
        let version = Version::from([(7, None)]);
        let expected = [[Some(7), None], [None, Some(7)]];
        assert_eq!(numbers(&[version.clone(), version]), expected);
    }
}
