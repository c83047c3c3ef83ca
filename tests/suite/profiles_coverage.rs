//! What `show` and `compare` take from a file that holds more than one plain profile, and what they
//! say of the rest.

use serde_json::{Value, json};

use crate::common::{Sandbox, named, number};
use crate::profiles::{assert_all_read_the_same, perf_script, shown};

fn with_file(content: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p", content);
    sandbox
}

fn json_of(content: &str, command: &str) -> Value {
    with_file(content).run(&format!("{command} --json")).json()
}

/// In each, `split` has 75% of the cycles, and `pick` has 90% of the page faults.
const TWO_EVENTS: [&str; 5] = [
    concat!(
        "pg 7 1.000100: 9 page-faults:u: 4b10 pick (pg)\n",
        "pg 7 1.000200: 3 cycles:u: 4a10 split (pg)\n",
        "pg 7 1.000300: 1 page-faults:u: 4a10 split (pg)\n",
        "pg 7 1.000400: 1 cycles:u: 4b10 pick (pg)\n",
    ),
    concat!(
        "# Samples: 40  of event 'cycles:u'\n# Overhead  Symbol\n",
        "  75.00%  [.] split\n  25.00%  [.] pick\n\n",
        "# Samples: 10  of event 'page-faults:u'\n# Overhead  Symbol\n",
        "  90.00%  [.] pick\n  10.00%  [.] split\n",
    ),
    concat!(
        "# Samples: 50  of events 'anon group { cycles:u, page-faults:u }'\n",
        "# Children  Self  Symbol\n",
        "  100.00%  95.00%  25.00%  90.00%  [.] pick\n",
        "   75.00%  10.00%  75.00%  10.00%  [.] split\n",
    ),
    concat!(
        "# Event 'cycles:u'\n# Baseline  Delta  Symbol\n  75.00%  -1.00%  [.] split\n",
        "# Event 'page-faults:u'\n# Baseline  Delta  Symbol\n  90.00%  +1.00%  [.] pick\n",
    ),
    concat!(
        "@ cycles:u [4 samples]\n\n75.00%  [3]  split @ /bin/pg\n\n25.00%  [1]  pick @ /bin/pg\n\n",
        "@ page-faults:u [10 samples]\n\n90.00%  [9]  pick @ /bin/pg\n\n10.00%  [1]  split @ /bin/pg\n",
    ),
];

fn hottest(shown: &Value) -> (&str, f64) {
    let top = &shown["symbols"][0];
    (
        top["symbol"].as_str().unwrap(),
        number(&top["self_percent"]),
    )
}

#[test]
fn the_event_is_named_and_another_can_be_chosen() {
    for content in TWO_EVENTS {
        let first = json_of(content, "show p");
        assert_eq!(hottest(&first), ("split", 75.0), "{content}");
        assert_eq!(first["event"], "cycles:u");
        assert_eq!(first["other_events"], json!(["page-faults:u"]));
        let chosen = json_of(content, "show p --event page-faults");
        assert_eq!(hottest(&chosen), ("pick", 90.0), "{content}");
        assert_eq!(chosen["event"], "page-faults:u");
    }
}

#[test]
fn the_samples_of_other_events_are_counted_in_every_format() {
    let note = "only cycles:u is shown, and not page-faults:u (2 samples)";
    let sandbox = with_file(TWO_EVENTS[0]);
    assert!(sandbox.run("show p").exits(0).out.contains(note));
    let folded = sandbox.run("show p --format folded").exits(0);
    assert_eq!(folded.out, "pick 1\nsplit 3\n");
    assert!(folded.err.contains(note));
}

#[test]
fn an_event_that_is_missing_or_ambiguous_is_refused() {
    let two_modes = TWO_EVENTS[0].replace("page-faults:u", "cycles:k");
    for (content, name, message) in [
        (
            TWO_EVENTS[0],
            "branches",
            "there are: cycles:u, page-faults:u",
        ),
        (&two_modes, "cycles", "could mean cycles:k or cycles:u"),
        ("main;split 3\n", "cycles", "names no event"),
    ] {
        let ran = with_file(content).run(&format!("show p --event {name}"));
        ran.exits(2).says(message);
    }
}

#[test]
fn one_type_of_core_can_be_chosen() {
    let script = concat!(
        "pg 7 1.000100: 1 cpu_atom/cycles/P: 4a10 pick (pg)\n",
        "pg 7 1.000200: 3 cpu_core/cycles/P: 4b10 split (pg)\n",
    );
    let both = json_of(script, "show p --event cycles");
    assert_eq!(hottest(&both), ("split", 75.0));
    assert_eq!(both["event"], "cycles:P");
    let one = json_of(script, "show p --event cpu_atom/cycles/P");
    assert_eq!(hottest(&one), ("pick", 100.0));
}

#[test]
fn two_events_of_one_recording_are_not_compared_with_each_other() {
    let ran = with_file(TWO_EVENTS[1]).run("compare p");
    ran.exits(2).says("holds one profile");
}

#[test]
fn compare_reads_one_event_on_both_sides_or_warns() {
    let sandbox = with_file(TWO_EVENTS[1]);
    sandbox.write(
        "faults",
        "# Samples: 9  of event 'page-faults'\n 50.00%  [.] pick\n",
    );
    let compared = sandbox.run("compare faults p --json").json();
    let pick = named(&compared["symbols"], "symbol", "pick");
    assert_eq!(pick["after_percent"], 90.0);
    assert_eq!(compared["after_coverage"]["event"], "page-faults:u");
    let warning = "warning: the event is cycles:u in p, and page-faults in faults";
    sandbox.run("compare p faults").exits(0).says(warning);
    let chosen = sandbox.run("compare p p --event page-faults --json").json();
    assert_eq!(chosen["event"], "page-faults:u");
}

#[test]
fn skipped_lines_and_lost_samples_are_counted() {
    let script = perf_script(&[("split", 3)]);
    let lost = "pg 77 [001] 10.000002: PERF_RECORD_LOST lost 12\n";
    for (content, lines, first_line, lost_samples) in [
        (format!("{script}?? garbled\n{lost}{script}"), 1, 5, 12),
        ("a;b 3\na;c\na;d 1\na;e\n".into(), 2, 2, 0),
        (
            "# Total Lost Samples: 7\n 9.50% pg [.] a\n 4.00% pg\n".into(),
            1,
            3,
            7,
        ),
        (
            "Gains:\n 9.5% text\n 3.0% inet\n\n 75.00% pg [.] a\n".into(),
            2,
            2,
            0,
        ),
    ] {
        let expected = json!({
            "samples": 0, "lost_samples": lost_samples, "lines": lines, "first_line": first_line
        });
        assert_eq!(
            json_of(&content, "show p")["skipped"],
            expected,
            "{content}"
        );
    }
    for whole in [&script, "50% of it is new.\n\n 9.50% pg [.] a\n"] {
        assert_eq!(json_of(whole, "show p")["skipped"], Value::Null);
    }
}

#[test]
fn a_table_by_source_line_keeps_every_row() {
    let rows = "  40.00%  split.c:12\n  30.00%  memset-vec.S:236\n  20.00%  do_fault+166\n  \
                6.00%  ??:0\n  4.00%  pg[4a10]\n";
    let expected = "split.c:12=40.0 memset-vec.S:236=30.0 do_fault+166=20.0 ??:0=6.0 pg[4a10]=4.0";
    let table = format!("# Overhead  Source:Line\n{rows}\nThat is\n2.5% too slow.\n");
    assert_eq!(shown(rows), expected);
    assert_eq!(shown(&table), expected);
    with_file(&table)
        .run("show p")
        .says("by Source:Line, not by function");
}

#[test]
fn the_lines_of_a_function_are_summed() {
    assert_all_read_the_same(&[
        "# Overhead  Source:Line  Symbol\n 50.00%  s.c:1  [.] split\n \
         25.00%  s.c:2  [.] split\n 25.00%  p.c:1  [.] pick\n",
        "50.00% [.] split s.c:1\n25.00% [.] split s.c:2\n25.00% [.] pick p.c:1\n",
    ]);
}

#[test]
fn a_row_of_many_percentages_without_a_header_is_refused() {
    with_file("  90.00%  85.00%  20.00%  10.00%  pg  [.] split\n")
        .run("show p")
        .exits(2)
        .says("line 1: nothing says which");
}

const PMCSTAT: &str = "\
@ cpu_clk_unhalted.thread_p [20 samples]

75.00%  [15]       split @ /usr/local/bin/postgres
 66.67%  [10]        insert
  100.0%  [10]         main
 20.00%  [3]         main

25.00%  [5]        0x4a10 @ /lib/libc.so.7
 100.0%  [5]         insert @ /usr/local/bin/postgres
  100.0%  [5]          0x4b00
";

#[test]
fn the_callers_of_pmcstat_become_stacks() {
    let expected = "[unknown in postgres];insert;[unknown in libc.so.7] 5\n\
                    main;insert;split 10\nmain;split 3\nsplit 2\n";
    let quoted: String = PMCSTAT.lines().map(|line| format!("> {line}\n")).collect();
    for content in [PMCSTAT, &quoted] {
        assert_eq!(
            with_file(content).run("show p --format folded").out,
            expected
        );
    }
}

#[test]
fn an_excerpt_of_pmcstat_is_not_rescaled() {
    let lines: Vec<&str> = PMCSTAT.lines().collect();
    for excerpt in [&lines[..6], &lines[2..6]] {
        assert_eq!(shown(&excerpt.join("\n")), "split=75.0");
    }
}

#[test]
fn pmcstat_without_its_indentation_is_refused() {
    let flat: Vec<&str> = PMCSTAT.lines().map(str::trim).collect();
    with_file(&flat.join("\n"))
        .run("show p")
        .exits(2)
        .says("indentation");
}

#[test]
fn code_without_symbols_is_summed_by_module() {
    for content in [
        concat!(
            "pg 7 1.000100: 2 cycles: 4a10 [unknown] (/bin/pg (deleted))\n",
            "pg 7 1.000200: 1 cycles: 4a10 [unknown] (/lib/libz.so.1)\n",
            "pg 7 1.000300: 1 cycles: 4b20 [unknown] (/bin/pg)\n",
        ),
        concat!(
            "# Overhead  Command  Shared Object  Symbol\n 50.00%  postgres  pg  [.] 0x4a10\n",
            " 25.00%  postgres  libz.so.1  [.] 0x4a10\n 25.00%  postgres  pg  [.] 0x4b20\n",
        ),
        "# Overhead  Symbol  Shared Object\n 75.00%  [.] 0x4a10  pg\n 25.00%  [.] 0x4a10  libz.so.1\n",
        "samples  %  image name  symbol name\n\
         300  75.0000  pg  (no symbols)\n100  25.0000  libz.so.1  (no symbols)\n",
    ] {
        let expected = "[unknown in pg]=75.0 [unknown in libz.so.1]=25.0";
        assert_eq!(shown(content), expected, "{content}");
    }
}

#[test]
fn compare_keeps_a_mails_labels() {
    let header = "# Samples: 9  of event 'cycles'\n# Overhead  Symbol\n";
    for [before, after] in [
        [
            " 75.00% pg [.] split\n".into(),
            " 25.00% pg [.] split\n".into(),
        ],
        [75, 25].map(|share| format!("{header}  {share}.00%  [.] split\n")),
        [[3, 1], [1, 3]].map(|[split, pick]| format!("a;split {split}\na;pick {pick}\n")),
        [[3, 1], [1, 3]].map(|[split, pick]| perf_script(&[("split", split), ("pick", pick)])),
    ] {
        let mail = format!("Hi,\n\nmaster:\n\n{before}\nWith v2:\n\n{after}\nRegards,\nAnn\n");
        let compared = json_of(&mail, "compare p");
        assert_eq!(
            [&compared["before"], &compared["after"]],
            ["master", "With v2"]
        );
        let split = named(&compared["symbols"], "symbol", "split");
        let shares = [&split["before_percent"], &split["after_percent"]];
        assert_eq!(shares, [75.0, 25.0], "{mail}");
    }
}

#[test]
fn profiles_that_labels_do_not_tell_apart_are_numbered() {
    let compared = json_of("top:\n 7.50% [.] a\n\ntop:\n 9.50% [.] a\n", "compare p");
    assert_eq!([&compared["before"], &compared["after"]], ["p #1", "p #2"]);
}

#[test]
fn each_labelled_profile_keeps_its_own_tables_and_its_own_losses() {
    let table = |event: &str, function: &str| {
        format!(
            "# Samples: 100 of event '{event}/cycles/'\n# Event count (approx.): 100\n \
             100.00%  [.] {function}\n"
        )
    };
    let mail = format!(
        "master:\n{}\npatched:\n# Total Lost Samples: 900\n{}{}",
        table("cpu_core", "f"),
        table("cpu_atom", "g"),
        table("cpu_core", "f")
    );
    let compared = json_of(&mail, "compare p");
    assert_eq!(
        compared["before_coverage"],
        json!({"event": "cpu_core/cycles/"})
    );
    assert_eq!(
        compared["after_coverage"]["other_events"],
        json!(["cpu_atom/cycles/"])
    );
    assert_eq!(compared["after_coverage"]["skipped"]["lost_samples"], 900);
}

#[test]
fn a_remark_between_descending_rows_starts_no_profile() {
    let mail = "master:\n 50.00%  [.] f\n-- snip --\n 5.00%  [.] g\n\npatched:\n 40.00%  [.] f\n";
    assert_eq!(json_of(mail, "compare p")["after"], "patched");
}

#[test]
fn a_table_of_lines_is_not_compared_with_one_of_functions() {
    let sandbox = with_file("# Overhead  Source:Line\n 100.00%  a.c:7\n");
    sandbox.write("q", " 100.00%  [.] f\n");
    sandbox.run("compare p q").exits(2).says("same --sort");
}
