//! `show` and `compare` on other tools' profiles, and the sampler of other processes.

use std::process::{Command, Stdio};

use spgbench::testing::os::Process;
use spgbench::testing::profile::{BinaryCache, BuildProcesses, Recording, SERVER_HZ, Sampler};

use crate::common::{Sandbox, named, number, skip, wait_until};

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
            "pg 77 [001] 10.000001: {period} cpu-clock:u: \n\
             \t4a10 {leaf}+0x1c (/bin/pg)\n\t4b00 main+0x5 (/bin/pg)\n\n"
        )
    };
    leaves.iter().map(sample).collect()
}

/// The functions with self time, as `name=percent`.
pub fn shown(content: &str) -> String {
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

/// Each is another form of one profile.
#[track_caller]
pub fn assert_all_read_the_same(forms: &[&str]) {
    for content in forms {
        assert_eq!(shown(content), "split=75.0 pick=25.0", "{content}");
    }
}

#[test]
fn folded_stacks_are_read() {
    assert_all_read_the_same(&[
        "main;scan;split 3\nmain;pick.isra.0 1\nmain;split 0\n",
        "split 75\npick 25\n",
        "\u{FEFF}main;split 3\r\nmain;pick 1\r\n",
    ]);
}

#[test]
fn perf_script_is_weighed_by_period_with_clones_summed() {
    let script = perf_script(&[("split", 300), ("pick", 50), ("pick.cold", 50)]);
    assert_all_read_the_same(&[&script]);
}

#[test]
fn perf_script_is_read_from_a_quoted_mail() {
    let script = perf_script(&[("split", 3), ("pick", 1)]).replace('\t', "    ");
    let quoted: String = script.lines().map(|line| format!("> {line}\n")).collect();
    assert_all_read_the_same(&[&quoted]);
}

#[test]
fn perf_script_is_read_with_any_fields() {
    assert_all_read_the_same(&[
        concat!(
            "  my proc 7 1.000100: 3 cycles: 4a10 split+0x1 (pg)\n",
            "  my proc 7 1.000200: 1 cycles: 4a10 pick (pg)\n",
        ),
        concat!(
            "perf 0 0.000000: PERF_RECORD_COMM: perf:7/7\n",
            "kworker/0:1 7 1.000100: 3 cycles: 4a10 split (pg)\n",
            "kworker/0:1 7 1.000200: 1 cycles: 4a10 pick (pg)\n",
        ),
        concat!(
            "pg 7 1.000100: 3 cycles:\n",
            "\t4a10 split+0x1 (inlined)\n",
            "  split.c:12\n",
            "\t4c00 main+0x9 (pg)\n",
            "\n",
            "pg 7 1.000200: 1 cycles:\n",
            "\t4b10 pick+0x2 (pg)\n",
            "  pick.c:3\n",
        ),
        concat!(
            "pg 7 1.000100: 3 cycles: 4a10 split (pg)\n",
            "pg 7 1.000150: 9 page-faults: 4a10 other (pg)\n",
            "pg 7 1.000200: 1 cycles: 4a10 pick (pg)\n",
        ),
    ]);
}

#[test]
fn one_event_on_two_types_of_core_is_one_profile() {
    assert_all_read_the_same(&[
        concat!(
            "pg 7 1.000100: 1 cpu_atom/cycles/P: 4a10 pick (pg)\n",
            "pg 7 1.000200: 3 cpu_core/cycles/P: 4b10 split (pg)\n",
            "pg 7 1.000300: 9 cpu_core/branches/P: 4b10 other (pg)\n",
        ),
        concat!(
            "# Samples: 10  of event 'cpu_atom/cycles/P'\n# Event count (approx.): 100\n",
            "  70.00%  pg  pg  [.] pick\n  30.00%  pg  pg  [.] split\n\n",
            "# Samples: 30  of event 'cpu_core/cycles/P'\n# Event count (approx.): 300\n",
            "  90.00%  pg  pg  [.] split\n  10.00%  pg  pg  [.] pick\n",
        ),
    ]);
}

#[test]
fn a_colon_in_a_process_name_is_part_of_it() {
    let script = perf_script(&[("split", 3), ("pick", 1)]);
    for name in [
        "sshd: me ",
        "job 1: x ",
        "pg 9.6: wal ",
        "pool 2 w: ",
        ":77 ",
    ] {
        assert_all_read_the_same(&[&script.replacen("pg ", name, 1)]);
    }
}

#[test]
fn inlined_leaves_count_for_the_function_at_their_address() {
    assert_all_read_the_same(&[
        concat!(
            "pg 7 1.000100: 3 cycles:\n\t4a10 min+0x1\n  c.h:2 (inlined)\n\t4a10 split+0x1 (pg)\n",
            "  split.c:9\n\npg 7 1.000200: 1 cycles:\n\t4b10 pick+0x1 (pg)\n  pick.c:3\n",
        ),
        concat!(
            "pg 7 1.000100: 3 cycles:\n\t4a10 min+0x1 (inlined)\n\t4a10 clamp+0x1 (inlined)\n",
            "\t4a10 split+0x1 (pg)\n\t4c00 main+0x1 (pg)\n\n",
            "pg 7 1.000200: 1 cycles:\n\t4b10 min+0x1 (inlined)\n\t4b10 pick+0x1 (inlined)\n",
            "\t4c00 main+0x1 (pg)\n",
        ),
    ]);
}

#[test]
fn of_a_group_the_first_event_counts() {
    assert_all_read_the_same(&[
        concat!(
            "# Samples: 2K of events 'anon group { cycles, branches }'\n",
            "# Children  Self  Command  Shared Object  Symbol\n",
            "  100.00%  90.00%   25.00%  40.00%  pg  pg  [.] pick\n",
            "   75.00%  60.00%   75.00%  60.00%  pg  pg  [.] split\n",
        ),
        concat!(
            "# Children  Self  Symbol\n",
            "  100.00%  90.00%   25.00%  40.00%  [.] pick\n",
            "   75.00%  60.00%   75.00%  60.00%  [.] split\n",
        ),
        concat!(
            "# Samples: 2K of events 'cycles, branches'\n",
            "   75.00%  60.00%  pg  pg  [.] split\n   25.00%  20.00%  pg  pg  [.] pick\n",
        ),
    ]);
}

#[test]
fn a_list_of_gains_beside_a_table_is_no_profile() {
    let table = "  75.00%  pg  pg  [.] split\n  25.00%  pg  pg  [.] pick\n";
    for gains in [
        "  9.5%  text\n  3.0%  inet\n",
        "  95.5%  text\n  80.0%  inet\n",
    ] {
        assert_all_read_the_same(&[&format!("It gains:\n{gains}\nBefore:\n{table}")]);
    }
}

#[test]
fn self_times_that_cannot_add_up_are_refused() {
    Sandbox::new()
        .write(
            "p",
            "  99.00%  pg  pg  [.] main\n  75.00%  pg  pg  [.] split\n",
        )
        .run("show p")
        .exits(2)
        .says("add up to 174%");
}

#[test]
fn the_tables_of_perf_are_read() {
    assert_all_read_the_same(&[
        concat!(
            "# Overhead  Command  Shared Object  Symbol\n",
            "  75.00%  pg  pg  [.] split\n",
            "    |--60.00%--scan\n",
            "  25.00%  pg  [kernel]  [k] pick\n",
        ),
        concat!(
            "# Children  Self  Symbol\n",
            " 100.00%  0.00%  [.] main\n",
            "  80.00%  25.00%  [.] pick\n",
            "  75.00%  75.00%  [.] split\n",
        ),
        concat!(
            "+  90,00%  25,00%  pg  [.] pick    ▒\n",
            "   - 65.00% pick   ▒\n",
            "+  75,00%  75,00%  pg  [.] split   ◆\n",
        ),
        concat!(
            "# Overhead;Samples;Symbol;Shared Object\n",
            " 75.00% ;3 ;[.] split ;pg\n",
            " 25.00% ;1 ;[.] pick;pg\n",
        ),
        concat!(
            "# Baseline  Delta Abs  Symbol\n",
            "  25.00%  -1.00%  [.] pick\n",
            "          +3.00%  [.] fresh\n",
            "  75.00%  -2.00%  [.] split\n",
        ),
        concat!(
            "  samples  pcnt function  DSO\n",
            "  300.00 75.0% split  /bin/pg\n",
            "  100.00 25.0% pick  /bin/pg\n",
        ),
        "# Overhead  Symbol\n  75.00%  10.00%  [.] split\n  25.00%  20.00%  [.] pick\n",
    ]);
}

#[test]
fn tables_are_read_from_mails_and_web_pages() {
    assert_all_read_the_same(&[
        concat!(
            "It is 40% slower.\n",
            "\n",
            ">> 75.00% pg pg [.]\n",
            ">> split\n",
            ">> 25.00%\u{a0}pg libc.so.6\n",
            ">> [.] pick\n",
            "\n",
            "50% of it is new.\n",
        ),
        "\u{1b}[31m 75.00%\u{1b}[m pg [.] \u{1b}[1msp\u{1b}[mlit\n&gt; 25.00% pg [.] pick\n",
        "| Overhead | Symbol |\n|---|---|\n| 75.00% | `split` |\n| 25.00% | `pick` |\n",
        "The top two:\n\n75.0% split\n25.0% postgres pick\n",
        "75.0%  split  postgres\n25.0%  pick  libc.so.6\n",
        "JD> 75.00% pg [.] split\n2026-01-01T10:00:00Z 25.00% pg [.] pick\n",
        "Overhead is in one function:\n 90.00% 75.00% pg [.] split\n 30.00% 25.00% pg [.] pick\n",
        "master:\n75.00% pg [.] split\n|\n---scan\nmain\n\n25.00% pg [.] pick\n",
        "9.5% slower\n75% pg [.] spl=\nit\n25% pg [.] pick\n",
        "before:\n 75.00% pg [.] split\n 25.00% pg [.] pick\n\nafter:\n 90.00% pg [.] pick\n",
    ]);
}

#[test]
fn the_tables_of_oprofile_and_gprof_are_read() {
    assert_all_read_the_same(&[
        concat!(
            "samples  %  image name  app name  symbol name\n",
            "300  75.0000  pg  pg  split\n",
            "100  25.0000  libc-2.so  pg  pick\n",
        ),
        "samples  %  symbol name\n300  75.0000  split\n100  25.0000  pick\n",
        concat!(
            " time seconds seconds calls ms/call ms/call name\n",
            " 75.00  0.03  0.03  9  0.10  0.10  split\n",
            " 25.00  0.04  0.01   pick\n",
        ),
        concat!(
            "samples  %  symbol name\n",
            "300  75.0000  split\n",
            "  200  66.6667  split.c:12\n",
            "100  25.0000  pick\n",
        ),
    ]);
}

#[test]
fn a_file_without_a_profile_is_an_error() {
    for content in [
        "",
        "It got 35% slower in version 14\nand 12.5% larger in 15\n",
        "id,value\n1,2\n",
        "It is now\n12.5% slower\n",
        "# Overhead  Symbol\n",
        "\u{1}\u{2}",
    ] {
        Sandbox::new()
            .write("p", content)
            .run("show p")
            .exits(2)
            .says("holds no profile");
    }
}

#[test]
fn names_with_spaces_and_brackets_stay_whole() {
    let table = " 75.00%  pg  [.] std::vector<int, A<int> >::push_back\n 25.00%  pg  [k] 0x4a10\n";
    let expected = "std::vector<int, A<int> >::push_back=75.0 0x4a10=25.0";
    assert_eq!(shown(table), expected);
}

/// Holds `a`, with the server's names, and `b`, with the engine's.
fn two_profiles() -> Sandbox {
    let before = perf_script(&[("spgdoinsert", 6_000_000), ("gone", 6_000_000)]);
    let after = perf_script(&[("spg_do_insert", 4_000_000), ("fresh", 1_000_000)]);
    let sandbox = Sandbox::new();
    sandbox.write("a", before).write("b", after);
    sandbox
}

#[test]
fn compare_weighs_by_time_and_matches_the_engines_names() {
    let symbols = &two_profiles().run("compare a b --json").json()["symbols"];
    let insert = named(symbols, "symbol", "spgdoinsert");
    let keys = ["before_percent", "after_percent", "before_ms", "after_ms"];
    let figures = keys.map(|key| number(&insert[key]).round());
    assert_eq!(figures, [50.0, 80.0, 6.0, 4.0]);
    let change = |name| &named(symbols, "symbol", name)["change"];
    let changes = ["spgdoinsert", "gone", "fresh"].map(change);
    assert_eq!(changes, ["shrank", "vanished", "appeared"]);
}

#[test]
fn compare_draws_the_frames_of_both_sides_in_one_graph() {
    let sandbox = two_profiles();
    sandbox.run("compare a b --out diff").exits(0);
    for file in ["diff/diff.svg", "diff/diff-reverse.svg"] {
        let svg = sandbox.read(file);
        assert!(svg.contains("<title>fresh") && svg.contains("<title>gone"));
    }
}

#[test]
fn compare_takes_both_sides_from_perf_diff() {
    let sandbox = Sandbox::new();
    sandbox.write("two", "# Baseline  Delta  Symbol\n 20.00%  -5.00%  [.] f\n");
    let compared = sandbox.run("compare two --json").json();
    assert_eq!(compared["symbols"][0]["after_percent"], 15.0);
}

#[test]
fn compare_refuses_a_single_profile() {
    let ran = two_profiles().run("compare a");
    ran.exits(2).says("holds one profile");
}

fn hostile_profile() -> String {
    perf_script(&HOSTILE_NAMES.map(|name| (name, 1_000_000)))
}

fn hostile_profile_as(format: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("p", hostile_profile());
    let ran = sandbox.run(&format!("show p --format {format}"));
    ran.exits(0).out
}

#[test]
fn no_format_prints_a_names_control_characters() {
    let steers = |c: char| c.is_control() && !"\n\t".contains(c);
    for format in [
        "terminal", "markdown", "mail", "csv", "html", "firefox", "svg", "folded", "perf",
    ] {
        assert!(!hostile_profile_as(format).contains(steers), "{format}");
    }
}

#[test]
fn a_name_is_no_script() {
    for format in ["svg", "html", "markdown"] {
        let output = hostile_profile_as(format);
        assert!(!output.contains("<script>alert"), "{format}");
    }
}

#[test]
fn every_name_has_a_frame_in_a_well_formed_flamegraph() {
    let svg = hostile_profile_as("svg");
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        ..Default::default()
    };
    let document = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    let titles = document
        .descendants()
        .filter(|node| node.has_tag_name("title"));
    // The other two are `main` and the whole profile.
    assert_eq!(titles.count(), HOSTILE_NAMES.len() + 2);
}

#[test]
fn a_name_stays_in_its_markdown_cell() {
    let markdown = hostile_profile_as("markdown").replace("\\|", "");
    let rows = markdown.lines().filter(|line| line.starts_with('|'));
    let bars: Vec<usize> = rows.map(|row| row.matches('|').count()).collect();
    assert_eq!(bars, [5; HOSTILE_NAMES.len() + 2]);
}

#[test]
fn a_name_is_no_formula_in_csv() {
    assert!(hostile_profile_as("csv").contains("\"'=cmd 12\""));
}

#[test]
fn a_name_reaches_the_firefox_profile_unchanged() {
    let profile: serde_json::Value = serde_json::from_str(&hostile_profile_as("firefox")).unwrap();
    let strings = profile["threads"][0]["stringArray"].as_array().unwrap();
    assert!(strings.contains(&"a|b".into()));
}

#[test]
fn our_folded_stacks_and_tables_read_back_the_same() {
    for format in ["folded", "perf"] {
        let read_back = shown(&hostile_profile_as(format));
        assert_eq!(read_back, shown(&hostile_profile()), "{format}");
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

#[test]
fn a_helper_that_runs_already_is_sampled_and_one_that_has_ended_is_passed_over() {
    let shell_waiting_to = |work: &str| {
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("read; {work}")]);
        shell.stdin(Stdio::piped()).spawn().unwrap()
    };
    let mut backend = shell_waiting_to(":");
    let mut helper = shell_waiting_to("for ((i = 0; i < 30000; i++)); do :; done");
    let mut ended = shell_waiting_to(":");
    ended.wait().unwrap();
    let crew = BuildProcesses {
        helpers: [&ended, &helper].map(Process::from).into(),
        ..BuildProcesses::alone(Process::from(&backend))
    };
    let mut attached = Sampler::start(&crew, SERVER_HZ, &BinaryCache::default());
    drop(helper.stdin.take());
    wait_until("the helper ends", || {
        if let Ok(sampler) = &mut attached {
            sampler.drain();
        }
        helper.try_wait().unwrap().is_some()
    });
    backend.wait().unwrap();
    let sampler = match attached {
        Ok(sampler) => sampler,
        Err(refusal) => return skip(&format!("perf events: {refusal}")).unwrap_or_default(),
    };
    let mut recording = Recording::default();
    sampler.finish(None, &mut recording);
    let folded = recording.stacks.to_folded();
    assert!(folded.contains("helper process;"), "{folded}");
    assert!(!folded.contains("parallel worker"), "{folded}");
}
