//! Whether two variants build the same index, page for page.

use std::path::Path;

use serde_json::Value;
use spgbench::testing::engine::PAGE_SIZE;
use spgbench::testing::os::Stop;
use spgbench::testing::postgres::{IndexInfo, indexes, page_digest};

use crate::common::{Ran, Sandbox, mentions, variant};
use crate::postgres::{NEWEST, Server, bindir};

/// The rows come in order, so that GiST has no ties to break at random.
const TABLE: &str = "CREATE TABLE t AS SELECT k, ARRAY[k % 50, k] AS list, int4range(k, k + 1) AS span, \
                     'w' || k AS word FROM generate_series(1, 3000) k;";

fn of_files(data: &Path, indexes: &[IndexInfo]) -> u64 {
    page_digest::of_files(data, indexes, Stop::default()).unwrap()
}

impl Server {
    /// Builds the index `i` anew.
    fn digest_after(&mut self, sql: &str) -> u64 {
        self.run(&format!("DROP INDEX IF EXISTS i; {sql}"));
        self.run("CHECKPOINT");
        let built = [indexes::named(&mut self.session, "i").unwrap()];
        of_files(&self.cluster.data(), &built)
    }

    #[track_caller]
    fn assert_digest_follows_rows(&mut self, key: &str) {
        let sql = format!("CREATE INDEX i ON t USING {key}");
        let without_one_row = self.digest_after(&format!("{sql} WHERE k < 3000"));
        let whole = self.digest_after(&sql);
        assert_ne!(whole, without_one_row, "{key}");
        assert_eq!(self.digest_after(&sql), whole, "{key}");
    }
}

const KEYS: [&str; 6] = [
    "btree (k)",
    "hash (k)",
    "gin (list)",
    "gist (span)",
    "spgist (word)",
    "brin (k)",
];

#[test]
fn every_method_has_one_digest_for_equal_builds_and_another_without_one_row() {
    // Before version 12, GiST's pages hold real LSNs in their special space.
    for mut server in ["9.6.3", NEWEST].into_iter().filter_map(Server::start) {
        server.run(TABLE);
        for key in KEYS {
            server.assert_digest_follows_rows(key);
        }
    }
}

#[test]
fn extensions_and_pageinspect_give_steady_digests_too() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(&format!("{TABLE} CREATE EXTENSION bloom"));
    server.assert_digest_follows_rows("bloom (k)");
    let with_new_oids = "DROP EXTENSION IF EXISTS citext; CREATE EXTENSION citext; \
                         CREATE INDEX i ON t USING hash ((word::citext))";
    assert_eq!(
        server.digest_after(with_new_oids),
        server.digest_after(with_new_oids)
    );
    // More pages than one query reads.
    let from_file =
        server.digest_after("CREATE INDEX i ON t (repeat(word, 20)) WITH (fillfactor = 10)");
    let built = [indexes::named(&mut server.session, "i").unwrap()];
    assert!(indexes::total_pages(&built) > 256);
    let from_buffers = page_digest::through_pageinspect(&mut server.session, &built);
    assert_eq!(from_buffers.unwrap(), from_file);
}

#[test]
fn a_digest_covers_all_segments_and_the_range_map_but_no_free_space() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let whole = server.digest_after(&format!("{TABLE} CREATE INDEX i ON t USING brin (k)"));
    let bytes = std::fs::read(server.file("i")).unwrap();
    let index = [IndexInfo {
        file: Some("i".into()),
        ..indexes::named(&mut server.session, "i").unwrap()
    }];
    let sandbox = Sandbox::new();
    let in_segments = |changed: usize| {
        let mut bytes = bytes.clone();
        bytes[changed] ^= 1;
        for (name, page) in ["i", "i.1", "i.2"].iter().zip(bytes.chunks(PAGE_SIZE)) {
            sandbox.write(name, page);
        }
        of_files(&sandbox.path(""), &index)
    };
    // The pages are the metapage, the range map and the summaries.
    assert_eq!(in_segments(2 * PAGE_SIZE + 4000), whole);
    assert_ne!(in_segments(PAGE_SIZE + 24), whole);
    assert_ne!(in_segments(3 * PAGE_SIZE - 12), whole);
}

fn build(sandbox: &Sandbox, sql: &str, server: &str, flags: &str) -> (Ran, Value) {
    let ran = sandbox.write("w.sql", sql).run(&format!(
        "build w.sql --server 'a={server}' --server 'b={server}' {flags} \
         --runs 2 --no-profile --yes --full --out run --overwrite"
    ));
    (ran.exits(0), sandbox.json("run/run.json"))
}

#[test]
fn equal_builds_are_called_identical_on_any_kind_of_table() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    for tables in [
        "CREATE TABLE t (k int) PARTITION BY RANGE (k);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1000);
         CREATE UNLOGGED TABLE high PARTITION OF t DEFAULT",
        "CREATE TEMPORARY TABLE t (k int)",
    ] {
        let sql = format!(
            "{tables}; INSERT INTO t SELECT generate_series(1, 2000); CREATE INDEX ON t USING hash (k)"
        );
        let (ran, run) = build(&sandbox, &sql, &bindir, "");
        ran.says("the indexes are identical")
            .says("The index of b is identical to that of a");
        assert_eq!(run["comparisons"][0]["identical"], true);
        sandbox.run("gate run --require-identical").exits(0);
    }
}

#[test]
fn one_row_of_an_unlogged_partition_makes_a_steady_difference() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sql = "CREATE TABLE t (k int) PARTITION BY RANGE (k);
               CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1500);
               CREATE UNLOGGED TABLE high PARTITION OF t DEFAULT;
               INSERT INTO t SELECT generate_series(1, 2000);
               CREATE FUNCTION moved(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
                   RETURN $1 + ($1 / 2000) * current_setting('geqo_threshold')::int; END $$;
               CREATE INDEX ON t (moved(k))";
    let (ran, run) = build(&sandbox, sql, &bindir, "--set b:geqo_threshold=99");
    ran.says("the indexes differ, though each side's rebuilds agree")
        .says("The index of b differs from that of a, and not by chance");
    assert_eq!(run["comparisons"][0]["identical"], false);
    sandbox.run("gate run --require-identical").exits(3);
}

#[test]
fn builds_that_choose_at_random_are_called_neither() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sql = "CREATE TABLE t AS SELECT point(1, 1) p FROM generate_series(1, 3000);
               CREATE INDEX ON t USING spgist (p)";
    let (ran, run) = build(&sandbox, sql, &bindir, "");
    ran.says("The pages of a and of b change from one build to the next");
    assert!(run["comparisons"][0].get("identical").is_none());
    sandbox.run("gate run --require-identical").exits(4);
}

#[test]
fn a_running_server_is_read_only_if_its_cache_has_room() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.cluster.settings.push("shared_buffers=2MB".into());
    server.restart();
    let (sandbox, url) = (Sandbox::new(), server.url());
    let sql = |rows| {
        format!("CREATE TABLE t AS SELECT generate_series(1, {rows}) k; CREATE INDEX ON t (k)")
    };
    let (_, run) = build(&sandbox, &sql(3000), &url, "");
    assert_eq!(run["comparisons"][0]["identical"], true);
    let (_, run) = build(&sandbox, &sql(30_000), &url, "");
    assert!(variant(&run, "a")["index"].get("digest").is_none());
    assert!(mentions(&run["notes"], "over 512 kB would crowd"));
}
