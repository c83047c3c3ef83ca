//! Whether the first cause is the place that was changed.

use serde_json::Value;
use spgbench::testing::stats::median;

use crate::common::{BINARY, beside_a_hog, build, build_command, comparison, output, seconds};
use crate::shared::GitRepository;
use crate::source::{
    BUILD_FILE, LABELS_FILE, add_dead_code, branch, build_from, repository, take_out_labels,
    take_out_procinfo,
};

const MAIN_JOB: &str = "--opt=all";
const RANGES_FILE: &str = "src/backend/utils/adt/rangetypes.c";
const CHOOSE_FILE: &str = "src/backend/utils/adt/rangetypes_spgist.c";

/// Each toggle, and the call that it removes. The first name is also the one function it edits.
const TOGGLES: [[&str; 3]; 3] = [
    ["memset", "spg_do_insert", "memset"],
    ["procinfo", "spg_do_insert", "index_get_proc_info"],
    ["labels", "spg_extract_node_labels", "memory_context_alloc"],
];

fn causes<'a>(run: &'a Value, variant: &str) -> &'a [Value] {
    comparison(run, variant, "cpu")["causes"]
        .as_array()
        .unwrap()
}

/// The function whose source has the change.
fn function(cause: &Value) -> &str {
    let key = if cause["scope"] == "calls" {
        "caller"
    } else {
        "symbol"
    };
    cause[key].as_str().unwrap()
}

pub fn in_the_engine() {
    let run = |nth: u32| match nth % 2 {
        0 => build(MAIN_JOB),
        _ => beside_a_hog(|| build(MAIN_JOB)),
    };
    let runs: Vec<Value> = (0..20).map(run).collect();
    for [toggle, caller, callee] in TOGGLES {
        let is_right = |cause: &Value| function(cause) == caller && cause["symbol"] == callee;
        let right = runs
            .iter()
            .filter(|run| causes(run, toggle).first().is_some_and(is_right));
        let all = runs.iter().flat_map(|run| causes(run, toggle));
        println!(
            "{toggle}: the first cause is right in {} of 20 (target 20), and {} causes are in \
             untouched functions (target 0)",
            right.count(),
            all.filter(|cause| function(cause) != caller).count()
        );
    }
    let of_control = runs.iter().flat_map(|run| causes(run, "control"));
    println!("control: {} causes (target 0)", of_control.count());
}

/// The peer is the binary that `SPGBENCH_PEER` names, such as one built before a change.
pub fn cost() {
    let Some(peer) = std::env::var_os("SPGBENCH_PEER") else {
        return println!("skipped: SPGBENCH_PEER names no other spgbench");
    };
    let time = |binary: &std::ffi::OsStr| seconds(|| drop(output(build_command(binary, MAIN_JOB))));
    let pairs: Vec<[f64; 2]> = (0..5)
        .map(|_| [time(&peer), time(BINARY.as_ref())])
        .collect();
    println!(
        "the main job takes {:.1} s, which is {:.2} times the peer's (target 1.2)",
        median(pairs.iter().map(|[_, own]| *own)),
        median(pairs.iter().map(|[peer, own]| own / peer))
    );
}

struct Edit {
    name: &'static str,
    /// The function that was edited.
    function: &'static str,
    make: fn(&GitRepository),
    /// The edit that is measured is the one that undoes `make`.
    is_undone: bool,
}

const fn edit(name: &'static str, function: &'static str, make: fn(&GitRepository)) -> Edit {
    Edit {
        name,
        function,
        make,
        is_undone: false,
    }
}

const NULL_CHECK: &str = "if (!IndexTupleHasNulls(node))";
const QUADRANT: &str = "static int16\ngetQuadrant(";

const EDITS: [Edit; 10] = [
    Edit {
        is_undone: true,
        ..edit("hoist", "spgdoinsert", take_out_procinfo)
    },
    Edit {
        is_undone: true,
        ..edit(
            "removed-allocation",
            "spgExtractNodeLabels",
            take_out_labels,
        )
    },
    edit("inlining", "getQuadrant", |tree| {
        let inlined = "static pg_attribute_always_inline int16\ngetQuadrant(";
        tree.edit(CHOOSE_FILE, QUADRANT, inlined);
    }),
    edit("rename", "getQuadrant", |tree| {
        let renamed = "#define getQuadrant quadrant_of\nstatic int16 getQuadrant(";
        tree.edit(CHOOSE_FILE, "static int16 getQuadrant(", renamed);
    }),
    edit("slower-loop", "spgExtractNodeLabels", |tree| {
        let again = format!("for (volatile int again = 0; again < 2; again++) {NULL_CHECK}");
        tree.edit(LABELS_FILE, NULL_CHECK, &again);
    }),
    edit("removed-loop", "spgExtractNodeLabels", |tree| {
        tree.edit(LABELS_FILE, NULL_CHECK, "if (false)");
    }),
    edit("direct-comparison", "range_cmp_bounds", |tree| {
        let call = "result = DatumGetInt32(FunctionCall2Coll(&typcache->rng_cmp_proc_finfo,";
        let direct = "if (typcache->rngelemtype->type_id == 23)\n\t\tresult = ((int32) b1->val > \
                      (int32) b2->val) - ((int32) b1->val < (int32) b2->val);\n\telse ";
        tree.edit(RANGES_FILE, call, &format!("{direct}{call}"));
    }),
    edit("lost-cache", "range_get_typcache", |tree| {
        tree.edit(
            RANGES_FILE,
            "typcache->type_id != rngtypid)\n\t{\n\t\ttypcache = lookup",
            "true)\n\t{\n\t\ttypcache = lookup",
        );
    }),
    edit("added-copy", "spg_range_quad_choose", |tree| {
        tree.edit(
            CHOOSE_FILE,
            "DatumGetRangeTypeP(in->datum)",
            "DatumGetRangeTypePCopy(in->datum)",
        );
    }),
    edit("work-per-row", "spgistBuildCallback", |tree| {
        let count = "buildstate->indtuples += 1;";
        let idle = "for (volatile int idle = 0; idle < 100; idle++) {}";
        tree.edit(BUILD_FILE, count, &format!("{idle}\n\t{count}"));
    }),
];

pub fn of_edits() {
    let tree = repository("15");
    // Causes come from the counts, so the clock gets as little time as it can.
    let causes_of = |variants: [&str; 2]| {
        let [before, after] = variants;
        let arguments =
            format!("range-series --rows 15000 --git {before} --git {after} --layouts 1 --runs 2");
        build_from(&tree, &arguments)["comparisons"][0]["causes"].take()
    };
    let mut right = 0;
    for edit in EDITS {
        branch(&tree, edit.name, || (edit.make)(&tree));
        let causes = causes_of(if edit.is_undone {
            [edit.name, "main"]
        } else {
            ["main", edit.name]
        });
        let first = &causes[0];
        // A function that is gone shows at its caller.
        let is_gone = first["symbol"] == edit.function && first["calls_after"] == 0;
        let is_right = !first.is_null() && (function(first) == edit.function || is_gone);
        right += u32::from(is_right);
        let (mark, count) = (
            if is_right { "right" } else { "WRONG" },
            causes.as_array().unwrap().len(),
        );
        println!("  {}: {mark}, first of {count}: {first}", edit.name);
    }
    println!("the edited place is the first cause in {right} of 10 (target 9)");
    branch(&tree, "dead-code", || add_dead_code(&tree));
    println!(
        "the causes of dead code (target none): {}",
        causes_of(["main", "dead-code"])
    );
}
