//! `show` and `compare` on other tools' profiles.

use crate::common::{Sandbox, in_project, named, number};

pub const HOSTILE_NAMES: [&str; 5] = [
    "</script><script>alert(1)</script>",
    "a|b",
    "<[u8; 4] as T>::f",
    "=cmd 12",
    "bell\u{7}\u{1b}]0;x",
];

pub fn perf_script(leaves: &[(&str, u32)]) -> String {
    let sample = |(leaf, period): &(&str, u32)| {
        format!(
            "pg 77 [001] 10.000001: {period} cpu-clock:u: \n\t4a10 {leaf}+0x1c (/bin/pg)\n\t4b00 main+0x5 (/bin/pg)\n\n"
        )
    };
    leaves.iter().map(sample).collect()
}

/// The functions with self time, as `name=percent`.
fn shown(content: &str) -> String {
    let symbols = Sandbox::new()
        .write("p", content)
        .run("show p --json")
        .json()["symbols"]
        .clone();
    let leaves = symbols
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["self_percent"] != 0.0);
    leaves
        .map(|entry| {
            format!(
                "{}={:.1}",
                entry["symbol"].as_str().unwrap(),
                number(&entry["self_percent"])
            )
        })
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_form_of_one_profile_reads_the_same() {
    for content in [
        "main;scan;split 3\nmain;pick.isra.0 1\nmain;split 0\n",
        "split 75\npick 25\n",
        &perf_script(&[("split", 300), ("pick", 50), ("pick.cold", 50)]),
        &perf_script(&[("split", 3), ("pick", 1)])
            .lines()
            .map(|line| format!("> {}\n", line.replace('\t', "    ")))
            .collect::<String>(),
        "  my proc 7 1.000100: 3 cycles: 4a10 split+0x1 (pg)\n  my proc 7 1.000200: 1 cycles: 4a10 pick (pg)\n",
        "# Overhead  Command  Shared Object  Symbol\n  75.00%  pg  pg  [.] split\n    |--60.00%--scan\n  25.00%  pg  [kernel]  [k] pick\n",
        "# Children  Self  Symbol\n 100.00%  0.00%  [.] main\n  80.00%  25.00%  [.] pick\n  75.00%  75.00%  [.] split\n",
        "+  90,00%  25,00%  pg  [.] pick    ▒\n   - 65.00% pick   ▒\n+  75,00%  75,00%  pg  [.] split   ◆\n",
        "# Overhead;Samples;Symbol;Shared Object\n 75.00% ;3 ;[.] split ;pg\n 25.00% ;1 ;[.] pick;pg\n",
        "# Baseline  Delta Abs  Symbol\n  25.00%  +9.00%  [.] pick\n          +3.00%  [.] fresh\n  75.00%  -2.00%  [.] split\n",
        "It is 40% slower.\n\n>> 75.00% pg pg [.]\n>> split\n>> 25.00%\u{a0}pg libc.so.6\n>> [.] pick\n\n50% of it is new.\n",
        "\u{1b}[31m 75.00%\u{1b}[m pg [.] \u{1b}[1msp\u{1b}[mlit\n&gt; 25.00% pg [.] pick\n",
        "| Overhead | Symbol |\n|---|---|\n| 75.00% | `split` |\n| 25.00% | `pick` |\n",
        "The top two:\n\n75.0% split\n25.0% postgres pick\n",
        "samples  %  image name  app name  symbol name\n300  75.0000  pg  pg  split\n100  25.0000  libc-2.so  pg  pick\n",
        "samples  %  symbol name\n300  75.0000  split\n100  25.0000  pick\n",
        " time seconds seconds calls ms/call ms/call name\n 75.00  0.03  0.03  9  0.10  0.10  split\n 25.00  0.04  0.01   pick\n",
        "75.0%  split  postgres\n25.0%  pick  libc.so.6\n",
        "  samples  pcnt function  DSO\n  300.00 75.0% split  /bin/pg\n  100.00 25.0% pick  /bin/pg\n",
        "JD> 75.00% pg [.] split\n2026-01-01T10:00:00Z 25.00% pg [.] pick\n",
        "9.5% slower\n75% pg [.] spl=\nit\n25% pg [.] pick\n",
        "samples  %  symbol name\n300  75.0000  split\n  200  66.6667  split.c:12\n100  25.0000  pick\n",
        "before:\n 75.00% pg [.] split\n 25.00% pg [.] pick\n\nafter:\n 90.00% pg [.] pick\n",
    ] {
        assert_eq!(shown(content), "split=75.0 pick=25.0", "{content}");
    }
}

#[test]
fn a_file_without_a_profile_is_an_error() {
    for content in [
        "",
        "It got 35% slower in version 14\nand 12.5% larger in 15\n",
        "id,value\n1,2\n",
        "It is now\n12.5% slower\n",
        "# Overhead  Symbol\n",
        "\0\u{1}\u{2}",
    ] {
        Sandbox::new()
            .write("p", content)
            .run("show p")
            .exits(2)
            .says("holds no profile");
    }
}

/// The collection of real pastes is kept outside the project; the forms above stand in for it.
#[test]
fn collected_pastes_give_their_expected_values() {
    let folder = in_project("../shared/cases/profiles");
    let Ok(expected) = std::fs::read_to_string(folder.join("expected.tsv")) else {
        return;
    };
    let mut last_file = "";
    for row in expected
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect::<Vec<_>>())
    {
        let symbols = Sandbox::new()
            .run(&format!("show {} --json", folder.join(row[0]).display()))
            .json()["symbols"]
            .clone();
        let entry = if std::mem::replace(&mut last_file, row[0]) == row[0] {
            named(&symbols, "symbol", row[1])
        } else {
            &symbols[0]
        };
        assert!(
            entry["symbol"] == row[1]
                && (number(&entry["self_percent"]) - row[2].parse::<f64>().unwrap()).abs() <= 0.01,
            "{row:?}: {entry}"
        );
    }
}

#[test]
fn compare_weighs_by_time_and_matches_the_engines_names() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "a",
            perf_script(&[("spgdoinsert", 6_000_000), ("gone", 6_000_000)]),
        )
        .write(
            "b",
            perf_script(&[("spg_do_insert", 4_000_000), ("fresh", 1_000_000)]),
        );
    let symbols = &sandbox.run("compare a b --out diff --json").json()["symbols"];
    let insert = named(symbols, "symbol", "spgdoinsert");
    assert_eq!(
        ["before_percent", "after_percent", "before_ms", "after_ms"]
            .map(|key| number(&insert[key]).round()),
        [50.0, 80.0, 6.0, 4.0]
    );
    assert_eq!(
        ["spgdoinsert", "gone", "fresh"].map(|name| &named(symbols, "symbol", name)["change"]),
        ["shrank", "vanished", "appeared"]
    );
    assert!(
        sandbox.read("diff/diff.svg").contains("<title>fresh")
            && sandbox
                .read("diff/diff-reverse.svg")
                .contains("<title>gone")
    );

    sandbox.write("two", "# Baseline  Delta  Symbol\n 20.00%  -5.00%  [.] f\n");
    assert_eq!(
        sandbox.run("compare two --json").json()["symbols"][0]["after_percent"],
        15.0
    );
    sandbox.run("compare a").exits(2).says("holds one profile");
}

#[test]
fn names_stay_text_in_every_output() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p",
        perf_script(&HOSTILE_NAMES.map(|name| (name, 1_000_000))),
    );
    let output = |format: &str| {
        sandbox
            .run(&format!("show p --format {format}"))
            .exits(0)
            .out
    };
    for format in [
        "terminal", "markdown", "mail", "csv", "html", "firefox", "svg", "folded", "perf",
    ] {
        assert!(
            !output(format).contains(|c: char| c.is_control() && !"\n\t".contains(c)),
            "{format}"
        );
    }
    let svg = output("svg");
    let document = roxmltree::Document::parse_with_options(
        &svg,
        roxmltree::ParsingOptions {
            allow_dtd: true,
            ..Default::default()
        },
    )
    .unwrap();
    assert_eq!(
        document
            .descendants()
            .filter(|node| node.has_tag_name("title"))
            .count(),
        HOSTILE_NAMES.len() + 2
    );
    assert!(
        !svg.contains("<script>alert")
            && !output("html").contains("<script>alert")
            && !output("markdown").contains("<script>")
    );
    assert!(
        output("markdown")
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|line| line.replace("\\|", "").matches('|').count() == 5)
    );
    assert!(output("csv").contains("\"'=cmd 12\""));
    assert!(
        serde_json::from_str::<serde_json::Value>(&output("firefox")).unwrap()["threads"][0]["stringArray"]
            .as_array()
            .unwrap()
            .contains(&"a|b".into())
    );
    for format in ["folded", "perf"] {
        assert_eq!(
            shown(&output(format)),
            shown(&sandbox.read("p")),
            "{format}"
        );
    }
}

#[test]
fn a_function_named_like_a_comment_is_drawn() {
    Sandbox::new()
        .write("p", " 10.05%  pg  [.] #\n")
        .run("show p --format svg")
        .exits(0)
        .says("#");
}
