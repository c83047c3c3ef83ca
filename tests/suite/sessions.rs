//! What a session does with statements, and with a server that stops answering.

use std::time::Duration;

use nix::sys::signal::Signal;
use spgbench::testing::os::{Process, Stop};
use spgbench::testing::postgres::{OnStop, RowFile, Session};

use crate::common::wait_until;
use crate::postgres::{NEWEST, Server};

const SET_LOCALLY: &str = "SELECT set_config('work_mem', '77kB', true) -- a comment";

fn on_server(test: impl FnOnce(Server)) {
    if let Some(server) = Server::start(NEWEST) {
        test(server);
    }
}

/// A session whose run is stopped a moment from now. Connecting must be over by then.
fn soon_stopped(server: &Server, on_stop: fn(Stop) -> OnStop) -> Session {
    let stop = Stop::only_after(Duration::from_secs(3));
    Session::connect(&server.cluster.address(), "test", on_stop(stop)).unwrap()
}

#[test]
fn a_refusal_has_its_code_and_leaves_the_session_usable() {
    on_server(|mut server| {
        let sql = "DO $$ BEGIN RAISE 'no' USING DETAIL = 'Because.', HINT = 'Do not.'; END $$";
        let error = server.session.execute(sql).unwrap_err();
        assert_eq!(error.sqlstate(), Some("P0001"));
        assert_eq!(error.to_string(), "no (SQLSTATE P0001). Because. Do not");
        assert_eq!(server.value("SELECT 1"), "1");
    });
}

#[test]
fn the_opening_holds_in_each_transaction_and_outlives_none() {
    on_server(|mut server| {
        let begin_with = |server: &mut Server, sql: &str| {
            server.session.begin_each_transaction_with(sql.into());
        };
        begin_with(&mut server, SET_LOCALLY);
        assert_eq!(
            server.session.rows::<String>("SHOW work_mem").unwrap(),
            ["77kB"]
        );
        assert!(!server.session.has_rows("").unwrap());

        assert!(!server.session.in_transaction());

        begin_with(&mut server, "SELECT 1 / 0");
        let error = server.session.execute("SELECT 1").unwrap_err();
        assert_eq!(error.sqlstate(), Some("22012"));
        begin_with(&mut server, "");
        assert_eq!(server.value("SHOW work_mem"), "4MB");
    });
}

#[test]
fn a_copy_that_nobody_serves_does_not_block_the_session() {
    on_server(|mut server| {
        let sql = "COPY (SELECT generate_series(1, 50000)) TO STDOUT; SELECT 7";
        assert_eq!(server.session.rows::<u32>(sql).unwrap(), [7]);
        server.run("CREATE TABLE t (k int); COPY t TO STDOUT");
        assert!(server.session.execute("COPY t FROM STDIN").is_err());
        assert_eq!(server.value("SELECT 1"), "1");
    });
}

#[test]
fn a_copy_between_sessions_arrives_whole_or_not_at_all() {
    on_server(|mut server| {
        server.run("CREATE TABLE t (k int)");
        let mut sender = server.connect();
        sender.begin_each_transaction_with(SET_LOCALLY.into());
        let mut copy = |cell: &str| {
            let sql = format!("COPY (SELECT {cell} FROM generate_series(1, 200000) g) TO STDOUT");
            let rows = RowFile::written_by(|file| sender.copy_out(&sql, file));
            let copied = rows.and_then(|rows| rows.load(&mut server.session, "COPY t FROM STDIN"));
            copied.map_err(|error| error.sqlstate().unwrap().to_string())
        };
        assert_eq!(copy("1 / (150000 - g)"), Err("22012".into()));
        assert_eq!(copy("'not a number'"), Err("22P02".into()));
        assert_eq!(copy("g"), Ok(()));
        assert_eq!(server.value("SELECT count(*) FROM t"), "200000");
    });
}

#[test]
fn notices_are_told_from_log_lines_on_old_and_new_servers() {
    for mut server in ["9.5.4", NEWEST].into_iter().filter_map(Server::start) {
        server.run("SET client_min_messages = log");
        server.run("DO $$ BEGIN RAISE LOG 'ours'; RAISE NOTICE 'theirs'; END $$");
        let notices = server.session.take_notices();
        let classes: Vec<_> = notices
            .iter()
            .map(|notice| (notice.text.as_str(), notice.is_for_user))
            .collect();
        assert_eq!(classes, [("ours", false), ("theirs", true)]);
    }
}

#[test]
fn a_stop_cancels_the_statement() {
    on_server(|mut server| {
        let mut session = soon_stopped(&server, OnStop::Cancel);
        let error = session.execute("SELECT pg_sleep(600)").unwrap_err();
        assert!(error.is_stop(), "{error}");
        let sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        assert_eq!(server.value(sleeping), "0");
    });
}

#[test]
fn a_stop_ends_the_wait_for_a_silent_backend() {
    on_server(|server| {
        let mut session = soon_stopped(&server, OnStop::Cancel);
        let backend = Process(session.pid);
        backend.signal(Signal::SIGSTOP);
        // It is too long for the socket's buffer, so even sending it has to wait.
        let outcome = session.execute(&" ".repeat(8 << 20));
        backend.signal(Signal::SIGCONT);
        assert!(outcome.unwrap_err().is_stop());
    });
}

#[test]
fn a_silent_backend_of_our_own_is_killed() {
    on_server(|server| {
        let mut session = soon_stopped(&server, OnStop::CancelThenKill);
        let backend = Process(session.pid);
        backend.signal(Signal::SIGSTOP);
        assert!(session.execute("SELECT 1").unwrap_err().is_stop());
        wait_until("the backend is gone", || backend.parent().is_none());
    });
}

#[test]
fn a_dead_backend_is_an_error_each_time() {
    on_server(|mut server| {
        Process(server.session.pid).signal(Signal::SIGKILL);
        for _ in 0..2 {
            let error = server.session.execute("SELECT 1").unwrap_err();
            assert!(error.to_string().contains("closed the conn"), "{error}");
        }
    });
}
