//! Keeping passwords out of messages and records.

use std::sync::LazyLock;

use regex::Regex;

static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^:/\s]*:(?<secret>.*)@").expect("a valid pattern"));

/// A URL whose scheme was forgotten.
static IN_BARE_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(^|[\s="'])[\w.-]+:(?<secret>[^/\s]\S*)@"#).expect("a valid pattern")
});

static IN_KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?ix)
        (password | client_secret | scram_client_key | scram_server_key) \s* = \s*
        (?<secret> '(\\.|[^'])*('|$) | "[^"]*"\S* | (\\.|\S)+ )"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Hides the passwords and keys in a command line or a message.
pub fn redact(text: &str) -> String {
    // All patterns read the original, since a secret of one form can look like the other.
    let mut secrets: Vec<_> = IN_URL
        .captures_iter(text)
        .chain(IN_BARE_URL.captures_iter(text))
        .chain(IN_KEYWORD.captures_iter(text))
        .filter_map(|found| found.name("secret"))
        .collect();
    secrets.sort_by_key(|secret| secret.start());
    let mut shown = String::new();
    let mut done = 0;
    for secret in secrets {
        if secret.start() >= done {
            shown += &text[done..secret.start()];
            shown += "***";
        }
        done = done.max(secret.end());
    }
    shown + &text[done..]
}

/// libpq's complaint about `address`, less the parts that it quotes if they could be secret.
pub fn without_quoted_secrets(complaint: &str, address: &str) -> String {
    let quotes_a_url = address.contains("://") && !complaint.contains("invalid URI query param");
    if !quotes_a_url && !IN_KEYWORD.is_match(address) {
        return complaint.into();
    }
    let complaint = complaint.replace("\"=\"", "=");
    match (complaint.split_once('"'), complaint.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{before}\"***\"{after}"),
        _ => complaint,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_secret_is_hidden() {
        for (text, shown) in [
            ("postgres://ann:p@s/s@db/shop", "postgres://ann:***@db/shop"),
            ("postgres://ann@corp:pw@db", "postgres://ann@corp:***@db"),
            ("postgres://db:1/x?password=p@ss", "postgres://db:***"),
            ("postgres://ann@db:1/shop", "postgres://ann@db:1/shop"),
            (r"password = 'a \' b' user=ann", "password = *** user=ann"),
            ("--server ann:pw@db:1/shop", "--server ann:***@db:1/shop"),
            ("password='never closed", "password=***"),
            ("password=\"a b\" user=ann", "password=*** user=ann"),
            ("sslpassword=x user=ann", "sslpassword=*** user=ann"),
            ("oauth_client_secret=x", "oauth_client_secret=***"),
            ("scram_client_key=eA==", "scram_client_key=***"),
        ] {
            assert_eq!(redact(text), shown);
        }
    }
}
