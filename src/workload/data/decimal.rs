//! Numbers whose decimal mark is a point or a comma, with or without grouped thousands.

use std::borrow::Cow;

use super::columns::Column;
use super::fault::Fault;
use crate::engine::value::number;

/// What a file has shown of one mark.
#[derive(Default)]
struct MarkUse {
    surely_decimal: bool,
    /// The first number such as `1,234`, where the mark may group thousands.
    doubtful: Option<Fault>,
}

#[derive(Default)]
pub struct DecimalMarks {
    comma: MarkUse,
    point: MarkUse,
}

impl DecimalMarks {
    /// Takes the last mark as the decimal one. `check` refuses the file if that was a guess.
    pub fn float(&mut self, text: &str, line: usize, column: &Column) -> Result<f64, Fault> {
        let fault = |cause| Fault::in_cell(line, column, cause);
        let Some(at) = text.rfind([',', '.']) else {
            return number::float(text).map_err(fault);
        };
        let (whole, fraction) = (&text[..at], &text[at + 1..]);
        let (usage, grouping_mark) = if text[at..].starts_with(',') {
            (&mut self.comma, '.')
        } else {
            (&mut self.point, ',')
        };
        if !may_be_thousands(whole, fraction) {
            usage.surely_decimal = true;
        } else if usage.doubtful.is_none() {
            let cause = format!(
                "in {text:?} the mark may be a decimal one or group thousands; \
                 save the numbers without grouping"
            );
            usage.doubtful = Some(Fault::in_cell(line, column, cause));
        }
        let mut groups = whole.split(grouping_mark).skip(1);
        let plain = if text.contains(',') && groups.all(|group| group.len() == 3) {
            format!("{}.{fraction}", whole.replace(grouping_mark, "")).into()
        } else {
            Cow::from(text)
        };
        // The second try fails too, but quotes the number as it was written.
        number::float(&plain)
            .or_else(|_| number::float(text))
            .map_err(fault)
    }

    pub fn check(self, separator: u8) -> Result<(), Fault> {
        let has_points = self.point.surely_decimal || self.point.doubtful.is_some();
        // Semicolons separate where the comma is the decimal mark.
        let comma_is_decimal = self.comma.surely_decimal || (separator == b';' && !has_points);
        let doubtful = if !comma_is_decimal {
            self.comma.doubtful
        } else if !self.point.surely_decimal {
            self.point.doubtful
        } else {
            None
        };
        doubtful.map_or(Ok(()), Err)
    }
}

fn may_be_thousands(before_mark: &str, after_mark: &str) -> bool {
    let digits = before_mark.trim_start_matches(['-', '+']);
    after_mark.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}
