//! Shapes, and `spgbench hunt` on real servers.

use std::io::{BufRead, BufReader};

use insta::assert_snapshot;
use nix::sys::signal::Signal;
use serde_json::Value;
use spgbench::testing::config::{KeyType, TableShape, WorkloadInputs};
use spgbench::testing::os::Process;

use crate::common::{Ran, Sandbox};
use crate::postgres::{NEWEST, Server, bindir};
use crate::running::QUICK;
use crate::snapshots::shape;

/// Makes the shape's table anew, and answers a question about it.
fn ask(server: &mut Server, words: &str, question: &str) -> String {
    let shape = TableShape::parse(&format!("rows=1000 {words}")).unwrap();
    server.run("DROP TABLE IF EXISTS t; DROP FUNCTION IF EXISTS draw(bigint, int)");
    let script = WorkloadInputs::default().shaped(shape).script().unwrap();
    for statement in script.statements.iter().filter(|it| !it.builds_index()) {
        let made = server.session.execute(&statement.text);
        made.unwrap_or_else(|error| panic!("{words}: {error}"));
    }
    server.value(question)
}

#[test]
fn every_type_takes_every_feature_and_gives_old_and_new_servers_the_same_rows() {
    let Some((mut old, mut new)) = Server::start("9.5.4").zip(Server::start(NEWEST)) else {
        return;
    };
    let digest =
        "SET extra_float_digits = 0; SELECT md5(string_agg(k::text, '' ORDER BY ctid)) FROM t";
    for key_type in KeyType::all() {
        let plain = format!("type={key_type}");
        let distinct = "SELECT count(DISTINCT k::text) FROM t";
        assert_eq!(ask(&mut new, &plain, distinct), "1000", "{plain}");
        let mut digests = vec![ask(&mut new, &plain, digest)];
        for feature in [
            "order=sawtooth",
            "distinct=7",
            "skew=3",
            "nulls=0.2",
            "width=40",
            "prefix=3",
            "clusters=4",
            "overlap=9",
            "seed=2",
        ] {
            let words = format!("{plain} {feature}");
            if TableShape::parse(&words).is_ok() {
                let rows = ask(&mut new, &words, digest);
                assert!(!digests.contains(&rows), "{words} changes nothing");
                if !matches!(key_type, KeyType::Vector(_)) {
                    assert_eq!(ask(&mut old, &words, digest), rows, "{words}");
                }
                digests.push(rows);
            }
        }
    }
}

#[test]
fn a_shape_is_what_its_words_say() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let descents =
        "SELECT count(*) FROM (SELECT k < lag(k) OVER (ORDER BY ctid) AS down FROM t) s WHERE down";
    let overlaps = "SELECT count(*) / 1000 FROM t a JOIN t b ON a.k && b.k AND a.ctid < b.ctid";
    for (words, question, expected) in [
        ("type=text order=sorted", descents, 0..=0),
        ("type=uuid order=sorted clusters=5", descents, 0..=0),
        ("type=inet order=reversed", descents, 999..=999),
        ("type=int order=sawtooth", descents, 19..=19),
        ("type=int order=nearly-sorted", descents, 10..=40),
        ("type=timestamp", descents, 450..=550),
        (
            "type=jsonb distinct=10",
            "SELECT count(DISTINCT k) FROM t",
            10..=10,
        ),
        (
            "type=int distinct=10 skew=4",
            "SELECT count(*) FROM t WHERE k = 0",
            500..=620,
        ),
        (
            "type=point nulls=0.3",
            "SELECT count(*) - count(k) FROM t",
            250..=350,
        ),
        (
            "type=text width=100 prefix=50",
            "SELECT min(length(k)) FROM t",
            150..=150,
        ),
        (
            "type=text prefix=50",
            "SELECT count(DISTINCT left(k, 50)) FROM t",
            1..=1,
        ),
        (
            "type=int clusters=8",
            "SELECT count(DISTINCT k / 20000000) FROM t",
            8..=16,
        ),
        ("type=int4range overlap=20", overlaps, 18..=21),
        ("type=box overlap=20", overlaps, 25..=45),
    ] {
        let answer: u32 = ask(&mut server, words, question).parse().unwrap();
        assert!(expected.contains(&answer), "{words}: {answer}");
    }
}

/// Hunts until a fault has been followed up, however long that takes on this machine.
fn hunt_for_fault(sandbox: &Sandbox, variants: &str) -> Value {
    let mut child = sandbox.start(&format!(
        "hunt --type int --rows 2000 --budget 9999 {variants} --out h"
    ));
    let mut lines = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    lines
        .find(|line| line.contains("confirming a loss in failures"))
        .unwrap();
    lines.find(|line| line.contains("screening")).unwrap();
    Process::from(&child).signal(Signal::SIGINT);
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("loss-1.sql");
    sandbox.assert_clean();
    sandbox.json("h/hunt.json")
}

#[test]
fn an_error_on_one_side_is_a_loss_that_build_repeats() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let variants = format!(
        "--server {server} --index 'any=CREATE INDEX ON t (k)' --index 'unique=CREATE UNIQUE INDEX ON t (k)'"
    );
    let mut hunt = hunt_for_fault(&sandbox, &variants);
    let loss = &hunt["losses"][0];
    assert_eq!(
        [
            &loss["shape"],
            &loss["variant"],
            &loss["metric"],
            &loss["workload"]
        ],
        [
            "type=integer rows=2000 distinct=10",
            "unique",
            "failure",
            "loss-1.sql"
        ]
    );
    let repeated = sandbox.run(&format!("build h/loss-1.sql {variants} {QUICK}"));
    repeated
        .exits(1)
        .says("unique failed: could not create unique index");
    sandbox.run("show h").exits(0).says("loss-1.sql");
    // Which shapes look suspicious is a matter of noise.
    hunt["unconfirmed"].take();
    // The hunt may try more shapes before the signal reaches it.
    hunt["losses"].as_array_mut().unwrap().truncate(1);
    let covered = hunt["covered"].as_object_mut().unwrap();
    covered.retain(|part, _| ["distinct", "order", "rows", "type"].contains(&part.as_str()));
    assert_snapshot!("json-hunt", shape(&hunt));
}

#[test]
#[ignore = "slow"]
fn a_build_that_never_ends_on_one_side_is_a_loss() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write(
        "setup.sql",
        "CREATE FUNCTION stuck(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
           IF $1 IS NULL THEN PERFORM pg_sleep(600); END IF; RETURN $1; END $$",
    );
    let indexes = "--index 'a=CREATE INDEX ON t (k)' --index 'b=CREATE INDEX ON t (k, stuck(k))'";
    let hunt = hunt_for_fault(
        &sandbox,
        &format!("--server {server} {indexes} --setup setup.sql"),
    );
    let loss = &hunt["losses"][0];
    assert_eq!(
        [&loss["shape"], &loss["variant"]],
        ["type=integer rows=2000 nulls=0.5", "b"]
    );
    assert!(loss["fault"].as_str().unwrap().starts_with("ran away"));
}

#[test]
fn bad_input_is_refused_before_anything_is_built() {
    let Some(server) = bindir(NEWEST) else { return };
    let two = format!("--server a={server} --server b={server}");
    let index = "--index 'CREATE INDEX ON t (k)'";
    for (arguments, cause) in [
        (
            format!("--type txet {index} {two}"),
            "did you mean \"text\"",
        ),
        (format!("--type text {two}"), "--index"),
        (
            format!("--type text {index} --server {server}"),
            "two or more",
        ),
        (
            format!("--type point {index} {two}"),
            "no default operator class",
        ),
        (
            format!("--type text --index 'CREATE INDEX ON t (v)' {two}"),
            "column \"v\"",
        ),
        (
            format!("--type text {index} {two} --server postgresql://db.invalid"),
            "not a URL",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .run(&format!("hunt {arguments} --out h"))
            .exits(2)
            .says(cause);
        assert!(!sandbox.path("h").exists());
    }
}
