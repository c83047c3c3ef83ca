//! Names and text written as SQL.

/// A name as SQL, quoted unless it is plain.
pub fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    if is_plain {
        name.to_string()
    } else {
        quoted_identifier(name)
    }
}

/// A whole name as a report shows it.
pub fn without_public(name: &str) -> &str {
    name.strip_prefix("public.").unwrap_or(name)
}

pub fn quoted_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text as SQL, whatever `standard_conforming_strings` says.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

pub fn text_array<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    let literals: Vec<String> = texts.into_iter().map(|text| literal(text)).collect();
    format!("ARRAY[{}]::text[]", literals.join(", "))
}
