//! Where a running server is. libpq reads the text, the service file, `PG*` and `.pgpass`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::conninfo::Conninfo;
use super::libpq::{self, Connection};
use super::own_server::OwnServer;
use super::secrets::{redact, without_quoted_secrets};
use super::url::with_login_escaped;
use crate::error::{Error, Result, bad_input};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_TIMEOUT_SECONDS: &str = "10";
/// Where distributions put the socket, and where PostgreSQL's own builds do.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

#[derive(Clone)]
pub struct Address {
    text: String,
    /// Names the server in messages.
    place: String,
    conninfo: Conninfo,
    timeout: Option<Duration>,
    /// In place of the one that the user named.
    database: Option<String>,
    /// The way to the server that answered first. All copies of the address share it, so that a
    /// list of hosts cannot spread one run over several servers.
    route: Arc<OnceLock<Conninfo>>,
    pub(super) own_server: Option<OwnServer>,
}

impl PartialEq for Address {
    fn eq(&self, other: &Address) -> bool {
        self.text == other.text && self.database == other.database
    }
}

/// Never shows the password.
impl std::fmt::Debug for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.place)
    }
}

impl serde::Serialize for Address {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&redact(&self.text))
    }
}

impl Address {
    pub fn looks_like(text: &str) -> bool {
        text.contains("://")
            || text
                .split_once('=')
                .is_some_and(|(key, _)| Address::is_keyword(key.trim()))
    }

    pub fn is_keyword(word: &str) -> bool {
        // We have no use for a replication connection, so that word is free to be a label.
        word != "replication" && libpq::keywords().iter().any(|known| known.name == word)
    }

    pub fn parse(text: &str) -> Result<Address> {
        Address::of_argument("--server", text)
    }

    pub fn of_argument(argument: &str, text: &str) -> Result<Address> {
        Address::resolve(text).map_err(|error| error.at(argument))
    }

    fn resolve(text: &str) -> Result<Address> {
        let mut conninfo = libpq::parse(&with_login_escaped(text)?)
            .map_err(|complaint| invalid(without_quoted_secrets(&complaint, text)))?;
        if let Some(service) = &*libpq::SERVICE
            && !conninfo.has("service")
        {
            conninfo.set("service", service.as_bytes());
        }
        let settings = Connection::unopened(&conninfo).map_err(invalid)?.settings();
        refuse_oauth(&settings)?;
        let port = checked_port(&settings)?;
        let host = match settings.get("host").or(settings.get("hostaddr")) {
            Some(host) => host,
            None => {
                let folder = socket_folder(&port);
                conninfo.set("host", folder);
                folder.into()
            }
        };
        if host == SOCKET_FOLDERS[0] && settings.get("password").is_none() {
            add_password_for_localhost(&mut conninfo)?;
        }
        let seconds = settings.get("connect_timeout");
        let seconds = seconds.as_deref().unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        conninfo.set("connect_timeout", seconds);
        Ok(Address {
            text: text.into(),
            place: format!("{host} port {port}"),
            conninfo,
            timeout: checked_timeout(seconds)?,
            database: None,
            route: Arc::default(),
            own_server: None,
        })
    }

    /// A temporary cluster's socket. The user's environment has no say in it.
    pub fn private(socket_folder: &Path, port: Option<u16>, user: &str) -> Address {
        let mut conninfo = Conninfo::default();
        for keyword in libpq::keywords() {
            if keyword.has_variable && keyword.name != "service" {
                conninfo.set(&keyword.name, keyword.default.unwrap_or_default());
            }
        }
        let port = port.unwrap_or(DEFAULT_PORT).to_string();
        conninfo.set("host", socket_folder.as_os_str().as_bytes());
        for (keyword, value) in [
            ("port", port.as_str()),
            ("user", user),
            ("dbname", "postgres"),
            // Without one, libpq would read the user's password file.
            ("password", "unused"),
            // These have no default, and may not be empty.
            ("connect_timeout", DEFAULT_TIMEOUT_SECONDS),
            ("sslcertmode", "disable"),
            ("min_protocol_version", "3.0"),
            ("max_protocol_version", "3.0"),
        ] {
            conninfo.set(keyword, value);
        }
        let place = format!("{} port {port}", socket_folder.display());
        Address {
            text: place.clone(),
            place,
            conninfo,
            timeout: None,
            database: None,
            route: Arc::default(),
            own_server: None,
        }
    }

    /// With this, a connection that is lost or refused says whether the machine was at fault.
    pub fn of_own_server(self, server: OwnServer) -> Address {
        Address {
            own_server: Some(server),
            ..self
        }
    }

    /// The same login on the same server, in another database. The password is the one for the
    /// database that the user named.
    pub fn in_database(&self, database: &str) -> Address {
        Address {
            database: Some(database.into()),
            ..self.clone()
        }
    }

    /// For a temporary cluster, which asks for no password.
    pub fn as_user(&self, user: &str) -> Address {
        let mut address = self.clone();
        address.conninfo.set("user", user);
        address
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Blocks until a server has let us in, or every host has failed.
    pub(super) fn open(&self, application: &str) -> Result<Connection, String> {
        let mut conninfo = self.conninfo.clone();
        conninfo.set("application_name", application);
        conninfo.set("client_encoding", "UTF8");
        let route = match self.route.get() {
            Some(route) => route,
            None => {
                let first = Connection::open(&conninfo)?;
                let route = self.route.get_or_init(|| first.route());
                if self.database.is_none() && *route == first.route() {
                    return Ok(first);
                }
                route
            }
        };
        conninfo.set_all(route);
        if let Some(database) = &self.database {
            conninfo.set("dbname", database);
        }
        Connection::open(&conninfo)
    }
}

fn invalid(complaint: String) -> Error {
    Error::Input(complaint.trim().into())
}

/// libpq would pass over these in silence if the server asked for something else.
fn refuse_oauth(settings: &Conninfo) -> Result<()> {
    for keyword in libpq::keywords() {
        if keyword.name.starts_with("oauth_") && settings.get(&keyword.name).is_some() {
            return Err(bad_input!(
                "{} is set, but OAuth is not supported; log in with a password or a certificate",
                keyword.name
            ));
        }
    }
    Ok(())
}

/// One port, or a list of them.
fn checked_port(settings: &Conninfo) -> Result<String> {
    let ports = settings.get("port").unwrap_or(DEFAULT_PORT.to_string());
    let is_valid = |port: &str| port.is_empty() || port.trim().parse::<u16>().is_ok();
    if !ports.split(',').all(is_valid) {
        // The port is not quoted: in a URL that lacks its `@`, it would be the password.
        return Err(bad_input!("the port is not a number"));
    }
    Ok(ports)
}

/// Zero or less means no limit.
fn checked_timeout(seconds: &str) -> Result<Option<Duration>> {
    match seconds.trim().parse::<i32>() {
        Ok(seconds @ 1..) => Ok(Some(Duration::from_secs(seconds as u64))),
        Ok(_) => Ok(None),
        Err(_) => Err(bad_input!("connect_timeout is not a whole number")),
    }
}

fn socket_folder(port: &str) -> &'static str {
    let socket = format!(".s.PGSQL.{port}");
    SOCKET_FOLDERS
        .into_iter()
        .find(|folder| Path::new(folder).join(&socket).exists())
        .unwrap_or(SOCKET_FOLDERS[0])
}

/// In a password file, `localhost` also stands for the default socket. Our libpq applies that to
/// /tmp, and a distribution's psql to its own folder.
fn add_password_for_localhost(conninfo: &mut Conninfo) -> Result<()> {
    let mut as_localhost = conninfo.clone();
    as_localhost.set("host", "localhost");
    let connection = Connection::unopened(&as_localhost).map_err(invalid)?;
    conninfo.set("password", connection.password());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_and_keywords_give_the_same_address() {
        for text in [
            "postgresql://ann:p%40s%25s%2Fw@db.example:6000/shop",
            "postgres://ann:p@s%s/w@db.example:6000/shop?sslmode=require",
            "postgres://db.example:6000?dbname=shop&user=ann&password=p@s%25s/w",
            "host = db.example port=6000 user=ann password='p@s%s/w' dbname=shop",
        ] {
            let address = Address::parse(text).unwrap();
            let values = ["host", "port", "user", "password", "dbname"]
                .map(|keyword| address.conninfo.get(keyword).unwrap());
            assert_eq!(values, ["db.example", "6000", "ann", "p@s%s/w", "shop"]);
        }
    }

    #[test]
    fn no_complaint_quotes_a_password() {
        for text in [
            "host=db password=top s3cret",
            "host=db password=top s3cret=x",
            "host=db password='s3cret",
            "postgresql://ann:s3cret/shop",
            "postgresql://ann:s3cret%zz/shop",
            "postgresql://ann:s3cret@[::1/shop",
            "postgresql://db/shop?password=s3cret%zz",
            "postgresql://db/shop?password=top&s3cret",
            "postgresql://ann:12/s3cret@db",
            "mysql://ann:s3cret@db",
        ] {
            let error = Address::parse(text).unwrap_err();
            assert_eq!(error.exit_code(), 2, "{text}");
            assert!(!error.to_string().contains("s3cret"), "{error}");
        }
    }

    #[test]
    fn an_address_is_stored_without_its_password() {
        let address = Address::parse("postgresql://ann:s3cret@db/shop").unwrap();
        let stored = serde_json::to_value(&address).unwrap();
        assert_eq!(stored, "postgresql://ann:***@db/shop");
    }

    #[test]
    fn a_password_file_knows_the_distributions_socket_as_localhost() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "localhost:*:*:ann:s3cret\n").unwrap();
        let text = format!("user=ann port=1 passfile={}", file.path().display());
        let conninfo = Address::parse(&text).unwrap().conninfo;
        assert_eq!(conninfo.get("host").unwrap(), SOCKET_FOLDERS[0]);
        assert_eq!(conninfo.get("password").unwrap(), "s3cret");
    }
}
