//! The HTML report in real Chromium. Set SPGBENCH_SCREENSHOTS to a folder to keep pictures of it.

mod address;
mod causes;
mod depth;
mod driver;
mod folds;
mod fresh_run;
mod graphs;
mod lines;
mod place;
mod plots;
mod reach;
mod sweep;
mod tables;

use driver::Browser;
use serde_json::json;

use crate::profiles::{HOSTILE_NAMES, perf_script};
use crate::stored_run::{BASELINE, PROCINFO, StoredRun, comparison};

fn fixture_in_browser() -> Option<Browser> {
    Browser::showing(&StoredRun::of_engine())
}

fn run_in_layouts() -> StoredRun {
    let ratios = [0.95, 1.02, 0.91, 0.97, 0.94, 1.06, 0.93, 0.99, 0.96, 0.88];
    let timed = comparison("procinfo", "cpu", 0.93, 0.99);
    let run = StoredRun::of_servers().in_layouts(&ratios);
    run.set("/comparisons", json!([timed]))
}

#[test]
fn the_page_leads_with_the_answer_and_loads_nothing() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    assert_eq!(
        browser.eval("texts('main > *')[0].includes('procinfo')"),
        true
    );
    assert_eq!(browser.eval("all('#ratios .dot').length"), 2);
    assert_eq!(
        browser.eval("performance.getEntriesByType('resource').length"),
        0
    );
}

#[test]
fn a_functions_name_stays_text_on_the_page() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let profile = perf_script(&HOSTILE_NAMES.map(|name| (name, 1)));
    browser.sandbox.write("p", profile);
    browser.show("p");
    assert_eq!(browser.eval("all('script:not([type])').length"), 1);
    let frames = browser.eval("texts('.flame button')");
    assert!(
        frames
            .as_array()
            .unwrap()
            .contains(&HOSTILE_NAMES[0].into())
    );
}

#[test]
fn the_page_says_what_each_variant_is_and_names_its_svgs() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let build = "build --opt procinfo --rows 3000 --runs 2 --out run";
    browser.sandbox.run(build).exits(0);
    browser.open("run/report.html");
    let said = browser.text(".variants td:nth-child(2)");
    assert!(said.contains("baseline again, to show the noise"), "{said}");
    assert!(said.contains("look choose up once per row"), "{said}");
    let named = browser.eval("texts('.variants code').sort()");
    let mut svgs = browser.sandbox.listing("run");
    svgs.retain(|file| file.ends_with(".svg"));
    assert_eq!((named, svgs.len()), (json!(svgs), 7));

    browser.open("run/procinfo.diff.svg");
    let legend = browser.text("#subtitle");
    assert!(legend.starts_with("Blue is less"), "{legend}");
}

#[test]
fn a_server_is_described_by_its_code_and_by_the_settings_that_differ() {
    let settings = |memory| json!({"maintenance_work_mem": memory, "fsync": "off"});
    let source = json!({"commit": "0123456789abcdef", "subject": "Sort <first>", "layouts": 1, "patches": []});
    let run = StoredRun::of_servers()
        .variant(BASELINE, "server/settings", settings("64MB"))
        .variant(PROCINFO, "server/settings", settings("1GB"))
        .variant(PROCINFO, "source", source);
    let Some(browser) = Browser::showing(&run) else {
        return;
    };
    assert_eq!(
        browser.text(".variants tr:last-child td:nth-child(2)"),
        "PostgreSQL 15.4; maintenance_work_mem = 1GB; commit 0123456789 (Sort <first>)"
    );
}

#[test]
fn a_comparison_leads_with_its_result_and_names_both_svgs() {
    let Some(browser) = Browser::start() else {
        return;
    };
    browser.compare(
        "main;f 6000\nmain;g 3000\nmain;h 1000\n",
        "main;f 2000\nmain;g 5000\nmain;h 3000\n",
    );
    let lead = browser.text("h1");
    let result = "change is in f: its share of self time fell from 60.00% to 20.00%.";
    assert!(lead.ends_with(result), "{lead}");
    assert!(
        browser
            .text(".note")
            .contains("as diff.svg, and inverted as diff-reverse.svg.")
    );
    browser.open("c/diff-reverse.svg");
    assert!(
        browser
            .text("#title")
            .ends_with("from old to new, inverted")
    );
}
