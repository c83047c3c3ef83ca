//! The tables of functions.

use serde_json::{Value, json};

use super::driver::Browser;
use super::fixture_in_browser;
use super::fresh_run::sent_alone;
use crate::profiles::perf_script;

#[test]
fn the_explorer_searches_and_sorts() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    browser.click("//th/button[starts-with(., 'total in baseline')]");
    let totals = browser.eval("texts('#functions td:nth-child(5)').map(Number)");
    let totals: Vec<f64> = serde_json::from_value(totals).unwrap();
    assert!(totals.len() > 10 && totals.is_sorted_by(|a, b| a >= b));

    browser.act("//*[@id='search']", "value", json!({"text": "RANGE_deser"}));
    let marked = browser.eval("all('.flame').map((flame) => !!flame.querySelector('.match'))");
    assert_eq!(marked, json!([true]));
    let listed = browser.eval("texts('#functions td:first-child')");
    assert_eq!(listed, json!(["range_deserialize"]));
}

#[test]
fn a_search_ignores_a_trailing_space_and_opens_the_list() {
    let Some(browser) = sent_alone() else {
        return;
    };
    browser.search("spg_do_insert ");
    browser.holds("all('#search')[0].value.endsWith(' ') && all('.flame .match').length > 0");
    browser.holds("all('#functions td').some((it) => it.checkVisibility() && it.textContent == 'spg_do_insert')");
}

/// Every function has the change and the mark that `compare` gives it. Returns the marks.
fn assert_agrees_with_compare(browser: &Browser, arguments: &str) -> Vec<bool> {
    let compared = browser
        .sandbox
        .run(&format!("compare {arguments} --json"))
        .json();
    let symbols = compared["symbols"].as_array().unwrap();
    let listed = |table: &str| -> Vec<Vec<String>> {
        let rows = browser.eval(&format!("rows('{table}').filter((row) => row[1] != '')"));
        serde_json::from_value(rows).unwrap()
    };
    let (changed, all) = (listed("#changed"), listed("#functions"));
    assert_eq!(all.len(), symbols.len(), "{arguments}");
    let is_noise = |symbol: &Value| symbol["within_noise"] == true;
    for row in changed.iter().chain(&all) {
        let symbol = symbols
            .iter()
            .find(|found| found["symbol"] == row[0])
            .unwrap();
        assert_eq!(row[1].starts_with('~'), is_noise(symbol), "{row:?}");
        let amount = |side: &str| {
            let milliseconds = symbol[format!("{side}_ms")].as_f64();
            milliseconds
                .or(symbol[format!("{side}_percent")].as_f64())
                .unwrap()
        };
        let delta = amount("after") - amount("before");
        let shown: f64 = row[1].trim_start_matches("~ ").parse().unwrap();
        assert!(
            (shown - delta).abs() <= 0.0051 * delta.abs().max(1.0),
            "{row:?}"
        );
    }
    let largest = symbols
        .iter()
        .min_by_key(|symbol| is_noise(symbol))
        .unwrap();
    assert_eq!(largest["symbol"], changed[0][0]);
    symbols.iter().map(is_noise).collect()
}

#[test]
fn both_tables_follow_the_pair_and_mark_noise_as_compare_does() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    let mut marks = Vec::new();
    for (before, after) in [
        ("baseline", "control"),
        ("control", "procinfo"),
        ("procinfo", "baseline"),
    ] {
        browser.select("before", before);
        browser.select("after", after);
        marks.extend(assert_agrees_with_compare(
            &browser,
            &format!("run:{before} run:{after}"),
        ));
    }
    assert!(marks.contains(&true) && marks.contains(&false));
}

#[test]
fn the_page_draws_the_line_of_noise_where_compare_does() {
    let Some(browser) = Browser::start() else {
        return;
    };
    // Each function grows by one sample more than the last, so some lie close on either side.
    let names: Vec<String> = (0..60).map(|step| format!("f{step}")).collect();
    let profile = |growth: u32| {
        let samples = |(step, name)| vec![(name, 1); (40 + growth * step) as usize];
        let names = names.iter().map(String::as_str);
        perf_script(&(0..).zip(names).flat_map(samples).collect::<Vec<_>>())
    };
    browser.compare(&profile(0), &profile(1));
    let marks = assert_agrees_with_compare(&browser, "old new");
    assert!(marks.contains(&true) && marks.contains(&false));
}

#[test]
fn two_spellings_of_a_function_are_one_row_as_in_compare() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    let stacks = browser.sandbox.read("run/procinfo.folded");
    let respelled = stacks.replace("spg_do_insert", "spgdoinsert");
    browser.sandbox.write("run/procinfo.folded", respelled);
    browser.show("run");
    assert_agrees_with_compare(&browser, "run:baseline run:procinfo");
    browser.holds("!texts('#explorer button').includes('spgdoinsert')");
}

#[test]
fn a_list_that_is_cut_says_so_and_can_be_shown_whole() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let stacks: String = (1..=1200).map(|n| format!("f{n} {n}\n")).collect();
    browser.sandbox.write("p", stacks);
    browser.show("p");
    let note = browser.text("#functions-note");
    assert!(note.starts_with("Only the first 500 of 1,200"), "{note}");
    assert_eq!(browser.eval("rows('#functions').length"), 500);
    browser.click("//button[.='List all']");
    assert_eq!(browser.eval("rows('#functions').length"), 1200);
}
