//! Where a running server is, by libpq's conventions: URL or keywords, then `PG*`, then `.pgpass`.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::tls::Mode;
use crate::error::{Result, bad_input};

/// Each keyword that we honour, and the variable that stands in for it.
const KEYWORDS: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
const DEFAULT_PORT: u16 = 5432;
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

#[derive(Clone)]
pub struct Address {
    values: BTreeMap<String, String>,
    port: u16,
    pub(super) ssl: Mode,
}

/// Never shows the password.
impl std::fmt::Debug for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} port {}", self.host(), self.port)
    }
}

/// Hides the passwords in a command line or a message.
pub fn redact(text: &str) -> String {
    static IN_URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(://[^:/@\s]*:).*@").expect("a valid pattern"));
    static IN_KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(password\s*=\s*)('(\\.|[^'])*'|(\\.|[^\s])+)").expect("a valid pattern")
    });
    IN_KEYWORD
        .replace_all(&IN_URL.replace_all(text, "${1}***@"), "${1}***")
        .into_owned()
}

fn url_values(rest: &str) -> Vec<(String, String)> {
    // People leave `@`, `/` and `?` unescaped in passwords, so the last `@` before any parameter divides.
    let first_parameter = KEYWORDS
        .iter()
        .filter_map(|(key, _)| rest.find(&format!("?{key}=")))
        .min()
        .unwrap_or(rest.len());
    let (login, rest) = rest[..first_parameter]
        .rfind('@')
        .map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (place, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = place
        .rsplit_once(':')
        .filter(|_| !place.ends_with(']'))
        .unwrap_or((place, ""));
    let fixed = [
        ("user", user),
        ("password", password),
        ("host", host.trim_matches(['[', ']'])),
        ("port", port),
        ("dbname", database),
    ];
    let parameters = query
        .split('&')
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    fixed
        .into_iter()
        .chain(parameters)
        .map(|(key, value)| {
            (
                key.into(),
                percent_decode_str(value).decode_utf8_lossy().into(),
            )
        })
        .collect()
}

impl Address {
    pub fn looks_like(text: &str) -> bool {
        text.contains("://")
            || text
                .split_once('=')
                .is_some_and(|(key, _)| Address::is_keyword(key.trim()))
    }

    pub fn is_keyword(word: &str) -> bool {
        KEYWORDS.iter().any(|(key, _)| *key == word)
    }

    pub fn parse(text: &str) -> Result<Address> {
        let given = match text.split_once("://") {
            Some(("postgres" | "postgresql", rest)) => url_values(rest),
            Some(_) => return Err(bad_input!("--server: a URL starts with postgresql://")),
            None => {
                let pair = |word: String| {
                    word.split_once('=')
                        .map(|(key, value)| (key.to_string(), value.to_string()))
                };
                let pairs =
                    shlex::split(text).and_then(|words| words.into_iter().map(pair).collect());
                pairs.ok_or_else(|| {
                    bad_input!(
                        "--server: write connection settings as KEY=VALUE, with spaces between them"
                    )
                })?
            }
        };
        let inherited = KEYWORDS
            .iter()
            .filter_map(|(key, variable)| Some((key.to_string(), std::env::var(variable).ok()?)));
        let values: BTreeMap<String, String> = inherited
            .chain(given)
            .filter(|(_, value)| !value.is_empty())
            .collect();
        if let Some(unknown) = values.keys().find(|key| !Address::is_keyword(key)) {
            return Err(bad_input!(
                "--server: the connection setting {unknown:?} is not supported"
            ));
        }
        // The port is not quoted: in a URL that lacks its `@`, it would be the password.
        let port = values
            .get("port")
            .map_or(Ok(DEFAULT_PORT), |port| port.parse())
            .map_err(|_| bad_input!("--server: the port is not a number"))?;
        Ok(Address {
            port,
            ssl: values
                .get("sslmode")
                .map_or(Ok(Mode::Prefer), |mode| Mode::named(mode))?,
            values,
        })
    }

    /// A temporary cluster's socket. The user's environment has no say in it.
    pub fn private(socket_folder: &Path, port: Option<u16>, user: &str) -> Address {
        let values = [
            ("host", &*socket_folder.to_string_lossy()),
            ("user", user),
            ("dbname", "postgres"),
        ];
        Address {
            values: values.map(|(key, value)| (key.into(), value.into())).into(),
            port: port.unwrap_or(DEFAULT_PORT),
            ssl: Mode::Disable,
        }
    }

    /// The same login in another database. A password is looked up for the database that the user named.
    pub fn in_database(&self, database: &str) -> Address {
        let mut address = self.clone();
        address.values.extend(
            self.password()
                .map(|password| ("password".into(), password)),
        );
        address.values.insert("dbname".into(), database.into());
        address
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// The file that `key` names, or else the one in the home folder if it exists.
    pub(super) fn file(&self, key: &str, in_home: &str) -> Option<PathBuf> {
        self.get(key)
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(in_home)).filter(|path| path.exists()))
    }

    fn host(&self) -> &str {
        let has_socket = |folder: &&str| {
            Path::new(folder)
                .join(format!(".s.PGSQL.{}", self.port))
                .exists()
        };
        self.get("host")
            .or(self.get("hostaddr"))
            .or(SOCKET_FOLDERS.into_iter().find(has_socket))
            .unwrap_or(SOCKET_FOLDERS[0])
    }

    pub(super) fn is_socket(&self) -> bool {
        self.host().starts_with('/')
    }

    fn user(&self) -> String {
        let own = || {
            nix::unistd::User::from_uid(nix::unistd::geteuid())
                .ok()
                .flatten()
                .map(|user| user.name)
        };
        self.get("user")
            .map(String::from)
            .or_else(own)
            .unwrap_or_default()
    }

    fn database(&self) -> String {
        self.get("dbname").map_or_else(|| self.user(), String::from)
    }

    fn password(&self) -> Option<String> {
        self.get("password").map(String::from).or_else(|| {
            // libpq ignores a password file that others can read.
            let file = self.file("passfile", ".pgpass").filter(|file| {
                file.metadata()
                    .is_ok_and(|file| file.permissions().mode() & 0o077 == 0)
            })?;
            let host = if SOCKET_FOLDERS.contains(&self.host()) {
                "localhost"
            } else {
                self.host()
            };
            find_password(
                &std::fs::read_to_string(file).ok()?,
                [host, &self.port.to_string(), &self.database(), &self.user()],
            )
        })
    }

    pub(super) fn config(&self, application: &str) -> postgres::Config {
        let mut config = postgres::Config::new();
        let timeout = self
            .get("connect_timeout")
            .and_then(|seconds| seconds.parse().ok())
            .filter(|seconds| *seconds > 0);
        config
            .host(self.host())
            .port(self.port)
            .user(&self.user())
            .dbname(&self.database())
            .application_name(application);
        config.connect_timeout(Duration::from_secs(timeout.unwrap_or(10)));
        self.password().map(|password| config.password(password));
        self.get("options").map(|options| config.options(options));
        self.get("hostaddr")
            .and_then(|address| address.parse().ok())
            .map(|address| config.hostaddr(address));
        (self.get("channel_binding") == Some("require"))
            .then(|| config.channel_binding(postgres::config::ChannelBinding::Require));
        config
    }
}

fn find_password(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines()
        .filter(|line| !line.starts_with('#'))
        .find_map(|line| {
            let protected = line.replace("\\\\", "\u{1}").replace("\\:", "\u{2}");
            let fields: Vec<String> = protected
                .split(':')
                .map(|field| field.replace('\u{1}', "\\").replace('\u{2}', ":"))
                .collect();
            fields
                .iter()
                .zip(wanted)
                .all(|(field, wanted)| field == "*" || field == wanted)
                .then(|| fields.get(4).cloned())?
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_and_keywords_give_the_same_address() {
        for text in [
            "postgresql://ann:p%40ss%2Fw@db.example:6000/shop?sslmode=require",
            "postgres://ann:p@ss/w@db.example:6000/shop?sslmode=require",
            "host=db.example port=6000 user=ann password='p@ss/w' dbname=shop sslmode=require",
        ] {
            let address = Address::parse(text).unwrap();
            assert_eq!(
                (address.host(), address.port, address.ssl),
                ("db.example", 6000, Mode::Require)
            );
            assert_eq!(
                [
                    address.user(),
                    address.password().unwrap(),
                    address.database()
                ],
                ["ann", "p@ss/w", "shop"]
            );
            assert!(
                !redact(text).contains("ss/w") && !redact(text).contains("ss%2F"),
                "{}",
                redact(text)
            );
        }
    }

    #[test]
    fn the_first_matching_line_of_a_password_file_counts() {
        let file = "# comment\nother:*:*:*:no\ndb:5432:*:ann:a\\:b\\\\c\n*:*:*:*:late\n";
        assert_eq!(
            find_password(file, ["db", "5432", "shop", "ann"]).unwrap(),
            "a:b\\c"
        );
    }
}
