//! Callgrind's and pprof's files, the stacks of other systems, and the formats that we only name.

use crate::common::{Sandbox, named, number};
use crate::profiles::{HOSTILE_NAMES, perf_script, shown};

const CALLGRIND: &str = "# callgrind format
positions: line
events: Ir Dr

fl=(1) sort.c
fn=(1) build
10 100 1
cfn=(2) compare
calls=30 20
+2 300 9

fn=(2)
20 200 9
cfn=(3) compare'2
calls=5 20
* 100

fn=(3)
20 100
";

#[test]
fn callgrinds_file_gives_counts_callers_and_lines() {
    assert_eq!(shown(CALLGRIND), "compare=75.0 build=25.0");
    let sandbox = Sandbox::new();
    sandbox.write("a", CALLGRIND);
    let work = &sandbox.run("show a --json").json()["work"]["functions"];
    let compare = named(work, "symbol", "compare");
    assert_eq!(
        [&compare["calls"], &compare["total_instructions"]],
        [35, 300]
    );
    sandbox
        .run("show a --callers compare")
        .exits(0)
        .says("sort.c:12");
    let lines = &sandbox.run("show a --lines build --json").json()["listings"][0]["lines"];
    assert_eq!(lines[1]["variants"][0]["calls"], 30);
    let reads = sandbox.run("show a --event Dr --json").json();
    assert_eq!(number(&reads["symbols"][0]["self_percent"]), 90.0);

    sandbox.write(
        "cut",
        CALLGRIND.replace("Ir Dr\n", "Ir Dr\nsummary: 5000\n"),
    );
    sandbox.run("show cut").exits(2).says("it is cut short");
    sandbox.write("bad", CALLGRIND.replace("fn=(3)\n", "fn=(4)\n"));
    sandbox
        .run("show bad")
        .exits(2)
        .says("bad, line 18: the name (4) was never given");
}

#[test]
fn what_is_written_for_pprof_and_callgrind_reads_back_the_same() {
    let sandbox = Sandbox::new();
    let mut leaves = vec![("(1) odd", 4000), ("plain", 9000)];
    leaves.extend(HOSTILE_NAMES.map(|name| (name, 1000)));
    sandbox.write("p", perf_script(&leaves));
    let shares = |file: &str| {
        let symbols = sandbox.run(&format!("show {file} --json")).json()["symbols"].take();
        let share =
            |it: &serde_json::Value| format!("{} {:.1}", it["symbol"], number(&it["self_percent"]));
        Vec::from_iter(symbols.as_array().unwrap().iter().map(share))
    };
    for format in ["pprof", "callgrind"] {
        sandbox
            .run(&format!("show p --format {format} > {format}"))
            .exits(0);
        assert_eq!(shares(format), shares("p"), "{format}");
    }
    sandbox.sh("head -c 40 pprof > cut && gzip -k p").exits(0);
    sandbox
        .run("show cut")
        .exits(2)
        .says("cut cannot be unpacked");
    sandbox.run("show p.gz").exits(2).says("unpack it");
}

#[test]
fn the_stacks_of_macos_and_dtrace_are_read() {
    let sample = "Analysis of sampling postgres (pid 7) every 1 millisecond

Call graph:
    10 Thread_1   DispatchQueue_1: com.apple.main-thread  (serial)
      10 btbuild  (in postgres) + 90  [0x1000]
        8 qsort_tuple  (in postgres) + 12  [0x2000]

Total number in stack (recursive counted multiple, when >=5):
";
    assert_eq!(shown(sample), "qsort_tuple=80.0 btbuild=20.0");
    let dtrace = "CPU     ID                    FUNCTION:NAME
  0  64091                        :tick-60s

              postgres`btbuild+0x10
                1

              postgres`qsort_tuple+0x4f
              postgres`btbuild+0x5a
                3
";
    assert_eq!(shown(dtrace), "qsort_tuple=75.0 btbuild=25.0");
}

#[test]
fn prose_that_looks_like_a_header_hides_no_table() {
    let mail = "events: cycles\nCall graph:\n 60.00%  postgres  postgres  [.] btbuild\n";
    assert_eq!(shown(mail), "btbuild=60.0");
}

#[test]
fn mangled_names_are_made_readable() {
    let profile = perf_script(&[("_ZN4hnsw6searchEi", 3), ("_RNvCs1_4tree6insert", 1)]);
    assert_eq!(shown(&profile), "hnsw::search(int)=75.0 tree::insert=25.0");
}

#[test]
fn a_known_format_is_named_with_its_converter() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p",
        "Attaching 1 probe...\n\n@[\n    btbuild+12\n    main+5\n]: 3\n",
    );
    sandbox
        .run("show p")
        .exits(2)
        .says("stackcollapse-bpftrace.pl");
}

#[test]
fn a_profile_without_frames_says_why() {
    let sandbox = Sandbox::new();
    for (frames, why) in [
        ("\n\n", "-F leaves out ip and sym"),
        ("\n\t4a10 [unknown] (/bin/pg)\n\n", "debug symbols"),
        (" 4a10 btbuild+0x1c (/bin/pg)\n", "perf record -g"),
    ] {
        sandbox.write(
            "p",
            format!("pg 77 [001] 10.000001: 1000 cycles:u: {frames}").repeat(3),
        );
        sandbox.run("show p").exits(0).says(why);
    }
}
