use super::*;
use crate::profile::work::example::{ROWS, Stack, profile};

fn found(further: &[Stack]) -> Vec<String> {
    let leads = leads(&profile(&[&[("build", 1, 2000)], further].concat()), ROWS);
    let said = |lead: &Lead| format!("{} {} {}", lead.kind.name(), lead.caller, lead.callee);
    leads.iter().map(said).collect()
}

#[test]
fn each_kind_has_its_pattern_of_calls() {
    let cases: [(&[Stack], &str); 10] = [
        (
            &[("build;lookup_type_cache", 10, 60)],
            "lookup build lookup_type_cache",
        ),
        (
            &[("build;palloc", 10, 50), ("build;pfree", 10, 30)],
            "allocation build palloc",
        ),
        (
            &[("build;__memset_avx2_unaligned", 10, 12)],
            "small-copy build memset",
        ),
        (
            &[
                ("build;FunctionCall2Coll", 10, 25),
                ("build;FunctionCall2Coll;btint4cmp", 10, 7),
            ],
            "comparison build FunctionCall2Coll",
        ),
        (&[("build;qsort_arg", 1, 300)], "comparison build qsort_arg"),
        (
            &[("build;comparison_shim", 10, 20)],
            "comparison build comparison_shim",
        ),
        (
            &[("build;pg_detoast_datum", 10, 80)],
            "detoast build pg_detoast_datum",
        ),
        (&[("build;is_leaf", 50, 3)], "call-overhead build is_leaf"),
        (
            &[
                ("build;to_float", 5, 20),
                ("build;to_float;numeric_out", 5, 200),
                ("build;to_float;float8in", 5, 200),
            ],
            "conversion build to_float",
        ),
        (
            &[("build;MemoryContextReset", 10, 9)],
            "reset build MemoryContextReset",
        ),
    ];
    for (stacks, expected) in cases {
        assert_eq!(found(stacks), [expected]);
    }
}

#[test]
fn calls_that_do_real_work_or_are_rare_are_no_leads() {
    let cases: [&[Stack]; 6] = [
        &[("build;lookup_type_cache", 1, 60)],
        &[("build;palloc", 10, 50)],
        &[("build;memcpy", 10, 400)],
        &[
            ("build;FunctionCall2Coll", 10, 25),
            ("build;FunctionCall2Coll;penalty", 10, 90),
        ],
        &[("build;MemoryContextReset", 10, 200)],
        &[("build;is_leaf", 1, 3)],
    ];
    for stacks in cases {
        assert_eq!(found(stacks), [""; 0], "{stacks:?}");
    }
}

#[test]
fn an_allocations_share_includes_its_freeing() {
    let profile = profile(&[
        ("build", 1, 200),
        ("build;palloc", 10, 50),
        ("build;pfree", 10, 30),
    ]);
    let lead = &leads(&profile, ROWS)[0];
    assert_eq!((lead.calls_per_row, lead.share_percent), (10.0, 80.0));
}
