//! Addresses mean what they mean to psql, and a server that stays silent cannot hold us.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use spgbench::testing::error::Result;
use spgbench::testing::os::{Process, Stop};
use spgbench::testing::postgres::{Address, OnStop, Session};

use crate::common::{Ran, Sandbox, program, wait_until};
use crate::postgres::{NEWEST, Server, bindir, is_child, this_test};

/// Answers with the server's name, the user, the database, and whether TLS is in use.
const WHO: &str = "SELECT concat_ws(' ', '=>', current_setting('cluster_name'), user, \
    current_database(), CASE WHEN ssl THEN 'tls' ELSE 'plain' END) \
    FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

const ACCESS: &str = "
    local     all postgres     trust
    local     all all          scram-sha-256
    hostssl   all ann,latin    127.0.0.1/32 scram-sha-256
    hostnossl all plain        127.0.0.1/32 trust
    hostssl   all carol        127.0.0.1/32 cert
    host      all open         127.0.0.1/32 trust
";

/// Version 1 certificates, with the host in the common name alone, as the manual's recipe gives.
const CERTIFICATES: &str = r#"
    set -e
    request() {
        openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
            -subj "/CN=$2" -keyout $1.key -out $1.csr
    }
    echo basicConstraints=critical,CA:true > authority.cnf
    for name in root stranger; do
        request $name $name
        openssl x509 -req -in $name.csr -signkey $name.key -extfile authority.cnf -out $name.crt
    done
    request server localhost
    request carol carol
    for name in server carol; do
        openssl x509 -req -in $name.csr -CA root.crt -CAkey root.key -CAcreateserial -out $name.crt
    done
    openssl pkey -in carol.key -aes256 -passout pass:s3key -out locked.key
"#;

/// A server with TLS and passwords, and a read-only one on a socket.
struct Network {
    sandbox: Sandbox,
    main: Server,
    other: Server,
    port: u16,
}

impl Network {
    fn start() -> Option<Network> {
        program("openssl")?;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut network = Network {
            sandbox: Sandbox::new(),
            main: Server::start(NEWEST)?,
            other: Server::start(NEWEST)?,
            port: listener.local_addr().unwrap().port(),
        };
        network.write_files();
        network.main.run(
            "CREATE ROLE ann LOGIN CREATEDB PASSWORD 's3:cr@e/t'; CREATE ROLE plain LOGIN;
             CREATE ROLE carol LOGIN; CREATE ROLE open LOGIN; CREATE ROLE \"o'b c\" LOGIN
             PASSWORD 'x'; CREATE ROLE latin LOGIN",
        );
        network.set_latin_password();
        let home = network.main.cluster.home().display().to_string();
        network.main.cluster.settings.extend([
            "cluster_name=main".into(),
            "listen_addresses=127.0.0.1".into(),
            format!("unix_socket_directories={home},/tmp"),
            format!("port={}", network.port),
            "ssl=on".into(),
            "ssl_ca_file=root.crt".into(),
        ]);
        network.other.cluster.settings.extend([
            "cluster_name=other".into(),
            "default_transaction_read_only=on".into(),
        ]);
        drop(listener);
        network.main.restart();
        network.other.restart();
        Some(network)
    }

    fn write_files(&self) {
        let (sandbox, port) = (&self.sandbox, self.port);
        sandbox.sh(CERTIFICATES).exits(0);
        sandbox.write("pg_hba.conf", ACCESS);
        let services = "[main]\nhost=localhost\nport={port}\nuser=open\n\
                        [other]\nhost={other}\nport=5432\nuser=postgres\n";
        sandbox.write(".pg_service.conf", self.fill(services));
        let mut passwords = format!("localhost:{port}:postgres:ann:s3\\:cr@e/t\n").into_bytes();
        passwords.extend(b"*:*:*:latin:caf\xe9\n");
        sandbox.write("passwords", passwords);
        let data = self.main.cluster.data();
        let install = format!(
            "chmod 600 passwords *.key && cp server.* root.crt pg_hba.conf {0} \
             && chown -R --reference={0} {0}",
            data.display()
        );
        sandbox.sh(&install).exits(0);
    }

    /// SQL cannot carry a byte that is not UTF-8, but psql hashes the password before it sends it.
    fn set_latin_password(&self) {
        let line = r"printf 'caf\xe9\ncaf\xe9\n' | setsid {psql} -X -h {main} -p 5432 \
                     -U postgres -d postgres -c '\password latin'";
        self.sandbox.sh(&self.fill(line)).exits(0);
    }

    fn fill(&self, text: &str) -> String {
        let folder = |server: &Server| server.cluster.home().display().to_string();
        text.replace("{port}", &self.port.to_string())
            .replace("{main}", &folder(&self.main))
            .replace("{other}", &folder(&self.other))
            .replace("{nowhere}", self.sandbox.path("tmp").to_str().unwrap())
            .replace("{psql}", &(bindir(NEWEST).unwrap() + "/psql"))
            .replace("{ann}", "postgresql://ann:s3%3Acr%40e%2Ft@localhost")
    }

    /// Runs with no `PG*` variables but `variables`, the port and the database.
    fn run(&self, variables: &str, command: &mut Command) -> Ran {
        let home = self.sandbox.path("");
        command.current_dir(&home).env_clear().env("HOME", &home);
        command.env("PGPORT", self.port.to_string());
        command.env("PGDATABASE", "postgres");
        for variable in self.fill(variables).split_whitespace() {
            let (name, value) = variable.split_once('=').unwrap();
            command.env(name, value.replace('~', " "));
        }
        command.output().unwrap().into()
    }

    fn psql(&self, variables: &str, address: &str) -> Ran {
        let mut psql = Command::new(self.fill("{psql}"));
        psql.args(["-XAtw", "-c", WHO, "-d", &self.fill(address)]);
        self.run(variables, &mut psql)
    }

    /// Runs the calling test again in a process of its own, where `is_child` takes over.
    fn child(&self, variables: &str, address: &str) -> Ran {
        let variables = format!("{variables} CHILD_INPUT={}", address.replace(' ', "~"));
        self.run(&variables, &mut this_test()).exits(0)
    }
}

fn ask(address: &Address, sql: &str) -> Result<String> {
    let mut session = Session::connect(address, "test", OnStop::CarryOn)?;
    session.row(sql)
}

/// Variables | address | `=>` and the answer to `WHO`, or else part of the error.
const CASES: &str = r"
    | {ann} | => main ann postgres tls
    | host = localhost user = open | => main open postgres tls
    | host={main} user='o\'b c' password=x | => main o'b c postgres plain
    | user=postgres | => main postgres postgres plain
    | hostaddr=127.0.0.1 user=open | => main open postgres tls
    | host=localhost user=open keepalives=1 keepalives_idle=30 | => main open postgres tls
    | host=localhost user=open keepalives=often | invalid integer value
    | host=localhost user=open colour=red | invalid connection option
    PGHOST=localhost PGUSER=ann PGPASSWORD=s3:cr@e/t | dbname=postgres | => main ann postgres tls
    PGPASSFILE=passwords | host=localhost user=ann | => main ann postgres tls
    PGPASSFILE=passwords | host=localhost user=latin | => main latin postgres tls
    PGPASSFILE=passwords | user=ann | => main ann postgres plain
    | host=localhost user=ann | no password supplied
    | host=localhost user=ann password=s3wrong | password authentication failed

    | service=main | => main open postgres tls
    PGSERVICE=other PGHOST=localhost | dbname=postgres | => other postgres postgres plain
    PGSERVICE=other | service=main user=plain | => main plain postgres plain
    PGSERVICE=absent | host=localhost user=open | not found

    | host={nowhere},{main} user=postgres | => main postgres postgres plain
    PGUSER=postgres | host={other},{main} port=5432,{port} | => other postgres postgres plain
    PGUSER=postgres PGPORT=5432,{port} | host={other},{main} target_session_attrs=read-write \
        | => main postgres postgres plain
    | service=other target_session_attrs=read-write | session is read-only

    | host=localhost user=plain | => main plain postgres plain
    | host=localhost user=plain sslmode=require | no pg_hba.conf entry
    | {ann}?sslmode=allow | => main ann postgres tls
    PGSSLMODE=disable | {ann} | no pg_hba.conf entry
    | {ann}?sslmode=requir | invalid sslmode
    | {ann}?sslmode=verify-full&sslrootcert=root.crt | => main ann postgres tls
    | {ann}?sslmode=verify-full | root certificate file
    | {ann}?sslmode=verify-ca&sslrootcert=stranger.crt | certificate verify failed
    | {ann}?sslmode=require&sslrootcert=stranger.crt | certificate verify failed
    | host=127.0.0.1 user=open sslmode=verify-full sslrootcert=root.crt | does not match
    | host=127.0.0.1 user=open sslmode=verify-ca sslrootcert=root.crt | => main open postgres tls
    | {ann}?sslrootcert=system | certificate verify failed
    | {ann}?sslrootcert=system&sslmode=require | weak sslmode
    SSL_CERT_FILE=root.crt | {ann}?sslrootcert=system | => main ann postgres tls
    SSL_CERT_FILE=root.crt | host=127.0.0.1 user=open sslrootcert=system | does not match
    PGSSLCERT=carol.crt | host=localhost user=carol sslkey=carol.key | => main carol postgres tls
    PGSSLCERT=carol.crt | host=localhost user=carol sslkey=locked.key sslpassword=s3key \
        | => main carol postgres tls

    | {ann}?channel_binding=require | => main ann postgres tls
    | {ann}?channel_binding=requir | invalid channel_binding
    | host=localhost user=open channel_binding=require | without channel binding
    | host=localhost user=open require_auth=scram-sha-256 | did not complete authentication
    | {ann}?gssencmode=require | GSSAPI
";

#[test]
fn an_address_means_what_it_means_to_psql() {
    if is_child(|address| ask(&Address::parse(address)?, WHO)) {
        return;
    }
    let Some(network) = Network::start() else {
        return;
    };
    let cases = CASES.replace("\\\n", "");
    for case in cases.lines().filter(|line| !line.trim().is_empty()) {
        let cells: Vec<&str> = case.split('|').map(str::trim).collect();
        let (variables, address, expected) = (cells[0], cells[1], cells[2]);
        let clients = [
            ("psql", network.psql(variables, address)),
            ("spgbench", network.child(variables, address)),
        ];
        for (client, ran) in clients {
            let is_as_expected = match ran.out.lines().find(|line| line.starts_with("=>")) {
                Some(answer) => answer == expected,
                None => ran.err.contains(expected),
            };
            assert!(is_as_expected, "{client}: {case}\n{ran:?}");
        }
    }
}

#[test]
fn oauth_is_refused() {
    let error = Address::parse("host=db oauth_issuer=x oauth_client_id=y").unwrap_err();
    assert!(error.to_string().contains("OAuth is not supported"));
}

#[test]
fn another_database_is_reached_with_the_password_of_the_named_one() {
    if is_child(|address| ask(&Address::parse(address)?.in_database("template1"), WHO)) {
        return;
    }
    let Some(network) = Network::start() else {
        return;
    };
    let ran = network.child("PGPASSFILE=passwords", "host=localhost user=ann");
    ran.says("=> main ann template1 tls");
}

#[test]
fn every_connection_of_a_balanced_address_reaches_one_server() {
    let Some(network) = Network::start() else {
        return;
    };
    let text = "host={main},{other} port={port},5432 user=postgres load_balance_hosts=random";
    let address = Address::parse(&network.fill(text)).unwrap();
    let name = |address: &Address| ask(address, "SHOW cluster_name").unwrap();
    let first = name(&address);
    for _ in 0..10 {
        assert_eq!(name(&address.in_database("template1")), first);
        assert_eq!(name(&address), first);
    }
}

#[test]
fn the_client_encoding_is_always_utf8() {
    if is_child(|address| ask(&Address::parse(address)?, "SHOW client_encoding")) {
        return;
    }
    let Some(network) = Network::start() else {
        return;
    };
    let variables = "PGCLIENTENCODING=LATIN1 PGOPTIONS=-cclient_encoding=LATIN2";
    let ran = network.child(variables, "service=main client_encoding=LATIN3");
    ran.says("UTF8");
}

#[test]
fn no_variable_reaches_a_temporary_cluster() {
    let from_client = "SELECT '=> ' || string_agg(name, ' ' ORDER BY name) || '.' \
                       FROM pg_settings WHERE source = 'client'";
    let private = |folder: &str| Address::private(folder.as_ref(), None, "postgres");
    if is_child(|folder| ask(&private(folder), from_client)) {
        return;
    }
    let Some(server) = Server::start(NEWEST) else {
        return;
    };
    let names = "SERVICE SERVICEFILE USER PASSWORD PASSFILE CHANNELBINDING CONNECT_TIMEOUT \
        DATABASE HOST HOSTADDR PORT CLIENTENCODING OPTIONS APPNAME SSLMODE SSLNEGOTIATION \
        SSLCERTMODE REQUIREPEER REQUIREAUTH MINPROTOCOLVERSION MAXPROTOCOLVERSION \
        SSLMINPROTOCOLVERSION SSLMAXPROTOCOLVERSION GSSENCMODE TARGETSESSIONATTRS \
        LOADBALANCEHOSTS TZ DATESTYLE GEQO";
    let mut child = this_test();
    for name in names.split_whitespace() {
        child.env(format!("PG{name}"), "/nonsense");
    }
    child.env("PGSSLROOTCERT", "system");
    child.env("CHILD_INPUT", server.cluster.home());
    Ran::from(child.output().unwrap()).says("=> application_name client_encoding.");
}

#[test]
fn no_password_is_shown_or_stored() {
    let Some(network) = Network::start() else {
        return;
    };
    for (target, code) in [
        ("'{ann}:{port}/postgres?sslpassword=s3key'", 0),
        ("postgresql://ann:s3:cr@e/t@localhost:{port}/postgres", 0),
        ("'postgresql://ann@localhost:{port}/?password=s3wrong'", 1),
        ("'{ann}:{port}?sslmode=require&sslrootcert=stranger.crt'", 1),
        ("'host={nowhere} password=x s3wrong'", 2),
        ("{ann}:{port} {ann}:{port} {ann}:{port}", 2),
    ] {
        let ran = network.sandbox.run(&format!(
            "build --rows 300 --runs 1 --no-profile --out run --overwrite --server {}",
            network.fill(target)
        ));
        let ran = ran.exits(code);
        let everything = ran.out + &ran.err + &network.sandbox.sh("cat run/*").out;
        for part in ["s3%", "s3:", "s3wrong", "s3key", "cr%40", "cr@"] {
            assert!(!everything.contains(part), "{everything}");
        }
    }
}

/// A socket in the sandbox that nothing answers on, and its address.
fn silent_server(sandbox: &Sandbox, timeout: u32) -> (UnixListener, String) {
    let listener = UnixListener::bind(sandbox.path(".s.PGSQL.5432")).unwrap();
    let folder = sandbox.path("").display().to_string();
    let address = format!("host={folder} port=5432 connect_timeout={timeout}");
    (listener, address)
}

/// Lets one client in, as a pooler without a server does, and then only listens.
fn admit_and_ignore(listener: UnixListener) {
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        client.read_exact(&mut [0; 8]).unwrap();
        let authenticated_and_ready = b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I";
        client.write_all(authenticated_and_ready).unwrap();
        let _ = client.read_to_end(&mut Vec::new());
    });
}

#[test]
fn connect_timeout_ends_the_wait_for_a_silent_server() {
    for admits in [false, true] {
        let sandbox = Sandbox::new();
        let (listener, address) = silent_server(&sandbox, 1);
        if admits {
            admit_and_ignore(listener.try_clone().unwrap());
        }
        let error = ask(&Address::parse(&address).unwrap(), WHO).unwrap_err();
        assert!(error.to_string().contains("timeout expired"), "{error}");
    }
}

#[test]
fn a_timeout_or_a_signal_ends_the_wait_for_a_silent_server() {
    let sandbox = Sandbox::new();
    let (listener, address) = silent_server(&sandbox, 0);
    let arguments = format!("build --rows 300 --server '{address}'");
    let child = sandbox.start(&arguments);
    listener.set_nonblocking(true).unwrap();
    let mut client = None;
    wait_until("it connects", || {
        client = listener.accept().ok();
        client.is_some()
    });
    Process::from(&child).signal(Signal::SIGTERM);
    let signalled = Ran::from(child.wait_with_output().unwrap());
    signalled.exits(1).says("interrupted");
    let timed_out = sandbox.run(&format!("{arguments} --timeout 1"));
    timed_out.exits(1).says("stopped by --timeout");
}

#[test]
fn cleaning_up_does_not_wait_for_ever_after_a_stop() {
    let clean_up = |address: &str| {
        Stop::install(Some(Duration::ZERO))?;
        ask(&Address::parse(address)?, WHO)
    };
    if is_child(clean_up) {
        return;
    }
    let sandbox = Sandbox::new();
    let (listener, address) = silent_server(&sandbox, 0);
    admit_and_ignore(listener);
    let output = this_test().env("CHILD_INPUT", address).output().unwrap();
    Ran::from(output).says("the server did not answer in time");
}
