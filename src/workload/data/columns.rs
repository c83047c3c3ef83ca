//! Which columns `--column` means.

use crate::error::{Error, Result, bad_input, unknown_name};
use crate::units;

#[derive(Debug, Clone)]
pub struct Column {
    pub position: usize,
    /// As errors name it.
    pub label: String,
}

impl Column {
    pub fn only() -> Column {
        Column {
            position: 0,
            label: "1".into(),
        }
    }
}

/// The wanted columns of a file whose header is known.
pub fn choose(names: &[String], wanted: &[String]) -> Result<Vec<Column>> {
    if wanted.is_empty() {
        return match names {
            [_] => Ok(vec![Column::only()]),
            _ => Err(several_columns(names)),
        };
    }
    match by_name(names, wanted)? {
        Some(columns) => Ok(columns),
        None => by_number(wanted, names.len()).ok_or_else(|| no_such_column(names, wanted)),
    }
}

/// `None` if a name is missing.
pub fn by_name(names: &[String], wanted: &[String]) -> Result<Option<Vec<Column>>> {
    if wanted.iter().any(|name| positions(names, name).is_empty()) {
        return Ok(None);
    }
    let mut columns = Vec::new();
    for name in wanted {
        let [position] = positions(names, name)[..] else {
            return Err(bad_input!(
                "more than one column is called {name:?}; rename one"
            ));
        };
        let label = format!("{:?}", names[position]);
        columns.push(Column { position, label });
    }
    Ok(Some(columns))
}

/// The positions of the columns with exactly this name, or else with this name in another case.
fn positions(names: &[String], wanted: &str) -> Vec<usize> {
    let wanted = wanted.trim();
    let all = 0..names.len();
    if names.iter().any(|name| name == wanted) {
        all.filter(|at| names[*at] == wanted).collect()
    } else {
        all.filter(|at| names[*at].to_lowercase() == wanted.to_lowercase())
            .collect()
    }
}

/// `None` unless each is a number from 1 to `width`.
pub fn by_number(wanted: &[String], width: usize) -> Option<Vec<Column>> {
    wanted
        .iter()
        .map(|label| {
            let position = as_number(label)?.checked_sub(1)?;
            let label = label.clone();
            (position < width).then_some(Column { position, label })
        })
        .collect()
}

pub fn as_number(wanted: &str) -> Option<usize> {
    wanted.trim().parse().ok()
}

pub fn several_columns(names: &[String]) -> Error {
    bad_input!(
        "the file has {} columns ({}); choose with --column, by name or number",
        names.len(),
        names.join(", ")
    )
}

pub fn no_such_column(names: &[String], wanted: &[String]) -> Error {
    let is_unnamed = |name: &&String| positions(names, name).is_empty();
    let is_position =
        |name: &str| as_number(name).is_some_and(|at| (1..=names.len()).contains(&at));
    let mut unnamed = wanted.iter().filter(is_unnamed);
    match unnamed.find(|name| !is_position(name)) {
        None => bad_input!("--column takes either names or numbers, not both"),
        Some(number) if as_number(number).is_some() => bad_input!(
            "there is no column {number}: the file has {}",
            units::plural(names.len(), "column")
        ),
        Some(name) => unknown_name("column", name, names.iter().map(String::as_str))
            .then("a file without a header takes column numbers"),
    }
}
