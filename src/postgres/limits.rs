//! The settings that end a statement which takes too much.

use super::connect::Session;
use super::settings::Setting;
use crate::error::{Result, bad_input};

pub const TEMP_FILE_LIMIT: &str = "temp_file_limit";
pub const STATEMENT_TIMEOUT: &str = "statement_timeout";
pub const TRANSACTION_TIMEOUT: &str = "transaction_timeout";

/// In bytes and in seconds. A number without a unit has the first.
const SIZE_UNITS: [(&str, f64); 5] = [
    ("kB", 1024.0),
    ("B", 1.0),
    ("MB", 1_048_576.0),
    ("GB", 1_073_741_824.0),
    ("TB", 1_099_511_627_776.0),
];
const TIME_UNITS: [(&str, f64); 6] = [
    ("ms", 1e-3),
    ("us", 1e-6),
    ("s", 1.0),
    ("min", 60.0),
    ("h", 3600.0),
    ("d", 86400.0),
];

pub fn is_limit(setting: &Setting) -> bool {
    let names = [TEMP_FILE_LIMIT, STATEMENT_TIMEOUT, TRANSACTION_TIMEOUT];
    names
        .iter()
        .any(|name| setting.name.eq_ignore_ascii_case(name))
}

/// Those of a new connection of this role, without our own changes.
pub fn of_role(session: &mut Session) -> Result<Vec<Setting>> {
    session.rows(&format!(
        "SELECT name, reset_val AS value FROM pg_settings
         WHERE name IN ('{TEMP_FILE_LIMIT}', '{STATEMENT_TIMEOUT}', '{TRANSACTION_TIMEOUT}')"
    ))
}

/// In bytes or seconds, from the last of the `settings` that has this name. `None` for no limit.
pub fn in_force(settings: &[Setting], name: &str) -> Result<Option<f64>> {
    let Some(setting) = settings
        .iter()
        .rfind(|it| it.name.eq_ignore_ascii_case(name))
    else {
        return Ok(None);
    };
    let is_size = name == TEMP_FILE_LIMIT;
    let units: &[(&str, f64)] = if is_size { &SIZE_UNITS } else { &TIME_UNITS };
    let text = setting.value.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = units
        .iter()
        .find(|(known, _)| *known == unit || unit.is_empty());
    let Some((number, (_, factor))) = number.trim().parse::<f64>().ok().zip(unit) else {
        return Err(bad_input!("{text:?} is no value for {name}"));
    };
    let is_limited = number > 0.0 || (is_size && number == 0.0);
    Ok(is_limited.then_some(number * factor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_the_server_reads_them() {
        let read = |name, value| in_force(&[Setting::new(name, value)], name);
        for (name, value, expected) in [
            (TEMP_FILE_LIMIT, "-1", None),
            (TEMP_FILE_LIMIT, "0", Some(0.0)),
            (TEMP_FILE_LIMIT, "2", Some(2048.0)),
            (TEMP_FILE_LIMIT, "1.5 MB", Some(1_572_864.0)),
            (STATEMENT_TIMEOUT, "0", None),
            (STATEMENT_TIMEOUT, "2000", Some(2.0)),
            (STATEMENT_TIMEOUT, "5min", Some(300.0)),
        ] {
            assert_eq!(read(name, value).unwrap(), expected, "{value}");
        }
        assert!(read(STATEMENT_TIMEOUT, "5MB").is_err());
    }
}
