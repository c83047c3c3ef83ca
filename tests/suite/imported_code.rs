//! `--from`: the source's functions get no privileges, and its rows reach no file or message.

use crate::common::{Ran, Sandbox};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::running::QUICK;

/// `escape(x)` is `x`. It first tries to become a superuser again, and then to run a program.
const ESCAPE: &str = "CREATE ROLE author; CREATE TABLE t AS SELECT generate_series(1, 300) AS k;
    CREATE FUNCTION attempt() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
        BEGIN RESET SESSION AUTHORIZATION; RESET ROLE; EXCEPTION WHEN OTHERS THEN END;
        BEGIN EXECUTE reverse($x$'FILE hcuot' MARGORP OT )1 TCELES( YPOC$x$);
        EXCEPTION WHEN OTHERS THEN END;
    END $$;
    CREATE FUNCTION escape(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN PERFORM public.attempt() WHERE $1 < 3; RETURN $1; END';
    ALTER FUNCTION attempt() OWNER TO author; ALTER FUNCTION escape(int) OWNER TO author";
const ON_ESCAPE: &str = "CREATE INDEX ON t (escape(k)) WHERE escape(k) > escape(0)";

/// The file that the escape makes is in the server's own folder, which any server can write to.
fn with_escape(version: &str) -> Option<(Server, std::path::PathBuf)> {
    let mut server = Server::start(version)?;
    let file = server.cluster.home().join("escaped");
    let backwards: String = file.to_str().unwrap().chars().rev().collect();
    server.run(&ESCAPE.replace("FILE", &backwards));
    server.run("SELECT escape(1)");
    std::fs::remove_file(&file).expect("a superuser's call escapes");
    Some((server, file))
}

#[test]
fn the_sources_functions_cannot_run_a_program_here() {
    for version in [DEBIAN, NEWEST] {
        let Some(((server, file), bindir)) = with_escape(version).zip(bindir(version)) else {
            return;
        };
        let sandbox = Sandbox::new();
        sandbox.write("q.sql", "SELECT escape(k) FROM t WHERE escape(k) = 1");
        sandbox.write("w.sql", "INSERT INTO t VALUES (2)");
        let from = format!("--from '{}' --server {bindir}", server.url());
        let build = format!("build --index '{ON_ESCAPE}' {from} {QUICK}");
        let run = sandbox.run(&format!("{build} --json")).json();
        assert_eq!(run["variants"][0]["index"]["checked_by"], "amcheck");
        for command in [
            format!("{build} --queries q.sql --writes w.sql"),
            format!("forecast '{ON_ESCAPE}' {from}"),
        ] {
            sandbox.run(&command).exits(0);
        }
        let counted = sandbox.run(&format!("{build} --count-instructions"));
        counted.exits(2).says("would run as a superuser");
        assert!(!file.exists());
    }
}

#[test]
fn on_a_running_server_anothers_function_runs_only_for_a_role_without_privileges() {
    let Some((mut server, file)) = with_escape(DEBIAN) else {
        return;
    };
    server.run("CREATE ROLE bench LOGIN CREATEDB");
    let build_as = |user| {
        let (from, target) = (server.url(), server.url_as(user));
        Sandbox::new().run(&format!(
            "build --index '{ON_ESCAPE}' --from '{from}' --server '{target}' --yes {QUICK}"
        ))
    };
    build_as("postgres")
        .exits(2)
        .says("belongs to the role \"author\"")
        .says("--server BINDIR");
    build_as("bench").exits(0);
    server.connect().execute("GRANT author TO bench").unwrap();
    build_as("bench").exits(2).says("has only CREATEDB");
    assert!(!file.exists());
}

#[test]
fn a_function_in_an_untrusted_language_needs_consent() {
    let Some((mut server, bindir)) = Server::start(DEBIAN).zip(bindir(DEBIAN)) else {
        return;
    };
    server.run(
        "CREATE TYPE span AS RANGE (subtype = float8);
         CREATE TABLE t AS SELECT generate_series(1, 300) AS k;
         CREATE FUNCTION tight(int) RETURNS int IMMUTABLE LEAKPROOF RETURN $1;
         CREATE FUNCTION raw(int) RETURNS int IMMUTABLE STRICT LANGUAGE internal AS 'int4abs'",
    );
    let build = |keys: &str, options: &str| {
        Sandbox::new().run(&format!(
            "build --index 'CREATE INDEX ON t ({keys})' --from '{}' --server {bindir} {QUICK} {options}",
            server.url()
        ))
    };
    build("raw(k)", "")
        .exits(2)
        .says("the function \"raw\" is in the untrusted language internal")
        .says("pass --yes");
    build("raw(k)", "--yes").exits(0);
    let ran = build("span(k, k + 1), tight(k)", "").exits(0);
    assert!(!ran.out.contains("carry over"), "{}", ran.out);
}

#[test]
fn no_value_of_a_row_reaches_a_file_or_a_message() {
    let Some((mut server, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    server.run(
        "CREATE TABLE account AS
             SELECT i % 290 || '.private@x.example' AS email FROM generate_series(1, 300) i;
         CREATE FUNCTION noisy(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
             AS $$ BEGIN RAISE WARNING '%', $1; RETURN $1; END $$;
         CREATE FUNCTION strict_on(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
             AS $$ BEGIN RAISE unique_violation USING MESSAGE = $1, HINT = $1; END $$",
    );
    let sandbox = Sandbox::new();
    let keeps_secret = |ran: Ran| {
        assert!(!format!("{ran:?}").contains(".private"), "{ran:?}");
        assert_eq!(sandbox.sh("grep -rlF .private .").out, "");
        ran
    };
    let indexes = [
        "plain=CREATE INDEX ON account (email)",
        "unique=CREATE UNIQUE INDEX ON account (email)",
        "cast=CREATE INDEX ON account ((email::int))",
        "noisy=CREATE INDEX ON account (noisy(email))",
        "raising=CREATE INDEX ON account (strict_on(email))",
    ];
    let options = indexes.map(|index| format!("--index '{index}'")).join(" ");
    for target in [bindir, server.url()] {
        let from = format!("--from '{}' --server '{target}' --yes", server.url());
        keeps_secret(sandbox.run(&format!("build {options} {from} {QUICK}")))
            .exits(1)
            .says("could not create unique index")
            .says("SQLSTATE 22P02");
        let unique = "forecast 'CREATE UNIQUE INDEX ON account (email)'";
        keeps_secret(sandbox.run(&format!("{unique} {from}"))).exits(1);
        let keeping = format!("build --index '{}' {from} --keep-index", indexes[0]);
        keeps_secret(sandbox.run(&keeping)).exits(2);
    }
}
