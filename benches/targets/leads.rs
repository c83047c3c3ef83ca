//! Whether the leads hold the optimizations that people found by hand, and what following one gains.

use serde_json::Value;

use crate::common::{build, comparison, number, scratch, server_folder};
use crate::shared::NEWEST;
use crate::source::{
    branch, build_from, described, repository, take_out_labels, take_out_procinfo,
};

const TRIGRAMS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/workloads/examples/trigrams.sql"
);
const INTEGERS: &str = "CREATE TABLE t AS SELECT hashint4(i) k FROM generate_series(1, 1000000) i;
                        CREATE INDEX ON t (k);";
const GIN_FILE: &str = "src/backend/access/gin/ginutil.c";
const TRIGRAM_FILE: &str = "contrib/pg_trgm/trgm_op.c";

/// A caller and its callee.
type CallSite = [&'static str; 2];

const GIN_COMPARISON: CallSite = ["ginCompareEntries", "FunctionCall2Coll"];
/// The same call as GCC 12 compiles it.
const INLINED_COMPARISON: CallSite = ["ginCompareAttEntries", "FunctionCall2Coll"];
const TRIGRAM_SORT: CallSite = ["generate_trgm", "pg_qsort"];

fn leads(run: &Value) -> &[Value] {
    run["variants"][0]["leads"].as_array().unwrap()
}

fn rank_and_share(run: &Value, [caller, callee]: CallSite) -> String {
    let all = leads(run);
    match all
        .iter()
        .position(|it| it["caller"] == caller && it["callee"] == callee)
    {
        Some(at) => format!(
            "{caller} -> {callee} is lead {} of {}, with {:.1}%",
            at + 1,
            all.len(),
            number(&all[at]["share_percent"])
        ),
        None => format!("{caller} -> {callee} is NO lead"),
    }
}

pub fn published() {
    let report = |name: &str, run: Value, sites: &[CallSite]| {
        for site in sites {
            println!("{name}: {}", rank_and_share(&run, *site));
        }
    };
    let on = |version: &str, workload: &str| {
        build(&format!(
            "{workload} --server {} --runs 1",
            server_folder(version)
        ))
    };
    let in_engine = [
        ["spg_do_insert", "memset"],
        ["spg_do_insert", "index_get_proc_info"],
        ["spg_extract_node_labels", "memory_context_alloc"],
    ];
    report("the engine", build("range-series --runs 1"), &in_engine);

    let tree = repository("15");
    branch(&tree, "neither", || {
        take_out_procinfo(&tree);
        take_out_labels(&tree);
    });
    let taken_out = [
        ["spgdoinsert", "index_getprocinfo"],
        ["spgExtractNodeLabels", "palloc"],
    ];
    let run = build_from(&tree, "range-series --rows 15000 --git neither --runs 1");
    report("15 without them", run, &taken_out);
    let tid_sort = [["qsort_ssup", "comparison_shim"]];
    report("9.5.4", on("9.5.4", "int-concurrently"), &tid_sort);
    report(NEWEST, on(NEWEST, TRIGRAMS), &[GIN_COMPARISON]);

    let file = scratch("integers.sql");
    std::fs::write(&file, INTEGERS).unwrap();
    let run = on(NEWEST, &file.display().to_string());
    println!(
        "a btree on integers has these leads (target at most 1): {:?}",
        leads(&run)
    );
}

pub fn followed() {
    let tree = repository("18");
    branch(&tree, "direct", || {
        tree.edit(
            GIN_FILE,
            "#include \"utils/rel.h\"",
            "#include \"utils/fmgroids.h\"\n#include \"utils/rel.h\"",
        );
        let general = "/* both not null, so safe";
        let direct = "if (ginstate->compareFn[attnum - 1].fn_oid == F_BTINT4CMP)\n\
                      \t\treturn (DatumGetInt32(a) > DatumGetInt32(b)) - (DatumGetInt32(a) < DatumGetInt32(b));";
        tree.edit(GIN_FILE, general, &format!("{direct}\n\n\t{general}"));
    });
    branch(&tree, "sort", || {
        let comparator = "static int\ncomp_trgm(";
        let sort = "typedef struct { trgm bytes; } Trigram;\n#define ST_SORT sort_signed\n\
                    #define ST_ELEMENT_TYPE Trigram\n#define ST_COMPARE(a, b) CMPTRGM_SIGNED(a, b)\n\
                    #define ST_SCOPE static\n#define ST_DEFINE\n#include \"lib/sort_template.h\"";
        tree.edit(TRIGRAM_FILE, comparator, &format!("{sort}\n\n{comparator}"));
        let general = "qsort(GETARR(trg), len, sizeof(trgm), comp_trgm);";
        let special =
            "if (CMPTRGM == CMPTRGM_SIGNED)\n\t\t\tsort_signed((Trigram *) GETARR(trg), len);";
        tree.edit(
            TRIGRAM_FILE,
            general,
            &format!("{special}\n\t\telse\n\t\t\t{general}"),
        );
    });
    let run = build_from(
        &tree,
        &format!("{TRIGRAMS} --git main --git direct --git sort --layouts 24"),
    );
    for (name, site) in [("direct", INLINED_COMPARISON), ("sort", TRIGRAM_SORT)] {
        let timed = comparison(&run, name, "cpu");
        println!(
            "{}; following it gives {}, and identical indexes: {}",
            rank_and_share(&run, site),
            described(timed),
            timed["identical"]
        );
    }
}
