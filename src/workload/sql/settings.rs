//! The settings that a statement changes.

use super::lexer::Lexeme;
use super::statement::Statement;
use super::token::{Token, Tokens, after, after_any, begins, dotted_name, tokens};

/// What pg_dump sets, and some servers do not know.
const DUMP_SETTINGS: [&str; 7] = [
    "default_table_access_method",
    "default_toast_compression",
    "default_with_oids",
    "idle_in_transaction_session_timeout",
    "lock_timeout",
    "row_security",
    "transaction_timeout",
];
/// How many strings within strings are searched.
const DEEPEST_STRING: usize = 4;

struct SettingChange {
    /// In lower case.
    name: String,
    /// `None` where it is computed.
    value: Option<String>,
}

impl Statement {
    /// Whether it is a `SET` that pg_dump writes and that another version may not know.
    pub fn is_dump_setting(&self) -> bool {
        self.assignment()
            .is_some_and(|set| DUMP_SETTINGS.contains(&set.name.as_str()))
    }

    /// The dotted names that it may set, which `pg_settings` does not always list.
    pub fn custom_settings(&self) -> Vec<String> {
        let holds_code = self.starts_with(&["DO"]) || self.starts_with(&["CREATE"]);
        let depth = if holds_code { DEEPEST_STRING } else { 0 };
        let mut names = Vec::new();
        collect_custom_settings(&self.text, depth, &mut names);
        names
    }

    /// The library of `LOAD 'library'`.
    pub fn loaded_library(&self) -> Option<String> {
        if !self.starts_with(&["LOAD"]) {
            return None;
        }
        self.tokens().get(1)?.string()
    }

    /// The value that it gives this setting, if that is all that it does.
    pub fn value_set_for(&self, setting: &str) -> Option<String> {
        self.assignment().filter(|set| set.name == setting)?.value
    }

    fn assignment(&self) -> Option<SettingChange> {
        if self.starts_with(&["SET"]) {
            return set_command(&self.tokens());
        }
        if !self.starts_with(&["SELECT"]) {
            return None;
        }
        let tokens = self.tokens();
        let call = after(&tokens, &["SELECT", "PG_CATALOG", "."]).unwrap_or(&tokens[1..]);
        set_config_call(call)
    }
}

fn collect_custom_settings(sql: &str, depth: usize, names: &mut Vec<String>) {
    let tokens: Vec<Token> = tokens(sql).collect();
    for (at, token) in tokens.iter().enumerate() {
        let rest = &tokens[at..];
        if let Some(set) = set_command(rest).or_else(|| set_config_call(rest))
            && set.name.contains('.')
            && !names.contains(&set.name)
        {
            names.push(set.name);
        }
        if depth > 0
            && let Some(code) = token.string()
        {
            collect_custom_settings(&code, depth - 1, names);
        }
    }
}

fn set_command(tokens: &Tokens) -> Option<SettingChange> {
    let mut rest = after(tokens, &["SET"])?;
    if let Some(after_scope) = after_any(rest, &["SESSION", "LOCAL"])
        && !begins(after_scope, &["."])
    {
        rest = after_scope;
    }
    if let Some([encoding]) = after(rest, &["NAMES"]) {
        return Some(SettingChange {
            name: "client_encoding".into(),
            value: encoding.string(),
        });
    }
    let (name, rest) = dotted_name(rest);
    let value = after_any(rest, &["=", "TO"])?.first();
    Some(SettingChange {
        name: name.join(".").to_ascii_lowercase(),
        value: value.and_then(|value| value.string().or_else(|| value.name())),
    })
}

fn set_config_call(tokens: &Tokens) -> Option<SettingChange> {
    let (name, rest) = after(tokens, &["SET_CONFIG", "("])?.split_first()?;
    let value = match after(rest, &[","]) {
        Some([value, comma, ..]) if value.lexeme == Lexeme::Literal && comma.is(",") => {
            value.string()
        }
        _ => None,
    };
    Some(SettingChange {
        name: name.string()?.to_ascii_lowercase(),
        value,
    })
}
