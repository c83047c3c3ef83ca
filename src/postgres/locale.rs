//! A database's encoding and default collation, which decide what sorting text costs.

use serde::Deserialize;

use super::Version;
use super::connect::Session;
use crate::error::Result;
use crate::workload::sql::literal;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Locale {
    pub encoding: String,
    collate: String,
    ctype: String,
    provider: Provider,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Provider {
    Libc,
    Icu { name: String, rules: Option<String> },
    Builtin { name: String },
}

impl Default for Locale {
    fn default() -> Locale {
        Locale::c("UTF8")
    }
}

#[derive(Deserialize)]
struct DatabaseLocale {
    encoding: String,
    datcollate: String,
    datctype: String,
    provider: String,
    name: String,
    rules: Option<String>,
}

impl Locale {
    pub fn c(encoding: &str) -> Locale {
        Locale {
            encoding: encoding.into(),
            collate: "C".into(),
            ctype: "C".into(),
            provider: Provider::Libc,
        }
    }

    pub fn of_database(session: &mut Session) -> Result<Locale> {
        // As JSON, a column that this version lacks is null.
        let row: DatabaseLocale = session.row(
            "SELECT pg_encoding_to_char(encoding) AS encoding, datcollate, datctype,
                    j->>'datlocprovider' AS provider,
                    coalesce(j->>'datlocale', j->>'daticulocale') AS name, j->>'daticurules' AS rules
             FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()",
        )?;
        let name = row.name;
        Ok(Locale {
            encoding: row.encoding,
            collate: row.datcollate,
            ctype: row.datctype,
            provider: match row.provider.as_str() {
                "i" => Provider::Icu {
                    name,
                    rules: row.rules,
                },
                "b" => Provider::Builtin { name },
                _ => Provider::Libc,
            },
        })
    }

    pub fn collation_name(&self) -> &str {
        match &self.provider {
            Provider::Libc => &self.collate,
            Provider::Icu { name, .. } | Provider::Builtin { name } => name,
        }
    }

    /// What follows the name in `CREATE DATABASE`.
    pub fn options(&self, version: Version) -> String {
        let [encoding, collate, ctype] =
            [&self.encoding, &self.collate, &self.ctype].map(|text| literal(text));
        let provider = match &self.provider {
            Provider::Libc if version < 150_000 => String::new(),
            Provider::Libc => "LOCALE_PROVIDER libc".into(),
            Provider::Icu { name, rules } => format!(
                "LOCALE_PROVIDER icu ICU_LOCALE {} {}",
                literal(name),
                rules
                    .as_ref()
                    .map(|rules| format!("ICU_RULES {}", literal(rules)))
                    .unwrap_or_default()
            ),
            Provider::Builtin { name } => {
                format!("LOCALE_PROVIDER builtin BUILTIN_LOCALE {}", literal(name))
            }
        };
        format!(
            "TEMPLATE template0 ENCODING {encoding} LC_COLLATE {collate} LC_CTYPE {ctype} {provider}"
        )
    }
}
