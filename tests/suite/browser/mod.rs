//! The HTML report in real Chromium. Set SPGBENCH_SCREENSHOTS to a folder to keep pictures of it.

mod driver;

use serde_json::json;

use crate::profiles::{HOSTILE_NAMES, perf_script};
use crate::stored_run::{StoredRun, comparison};
use crate::sweep::ON_ENGINE;
use driver::Browser;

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
    assert_eq!(marked, json!([true, true]));
    let listed = browser.eval("texts('#functions td:first-child')");
    assert_eq!(listed, json!(["range_deserialize"]));
}

#[test]
fn the_flamegraphs_zoom_together_and_mark_differences() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    browser.click("//*[@class='flame']/button[.='get_quadrant']");
    let roots = browser.eval("texts('.flame > :first-child')");
    assert_eq!(roots, json!(["get_quadrant", "get_quadrant"]));

    browser.click("//nav/button[.='whole profile']");
    let shrank = "texts('.flame button').includes('\u{25BC} index_get_proc_info')";
    assert_eq!(browser.eval(shrank), true);
}

#[test]
fn the_page_fits_a_phone_and_follows_its_dark_scheme() {
    let Some(browser) = Browser::showing(&run_in_layouts()) else {
        return;
    };
    let background = "getComputedStyle(document.body).backgroundColor";
    browser.emulate(1300, "light");
    let light = browser.eval(background);
    browser.emulate(375, "dark");
    assert_ne!(browser.eval(background), light);
    assert_eq!(
        browser.eval("document.documentElement.scrollWidth <= 375"),
        true
    );
}

#[test]
fn each_layout_has_a_dot_at_its_place_on_a_round_axis() {
    let Some(browser) = Browser::showing(&run_in_layouts()) else {
        return;
    };
    let ticks = browser.eval("texts('#layouts .ticks span')");
    assert_eq!(ticks, json!(["-15%", "-10%", "-5%", "0%", "+5%", "+10%"]));
    let title = browser.eval("texts('#layouts .axis-title')");
    assert_eq!(title, json!(["Change in CPU time against baseline"]));
    let dots = "all('#layouts .track.faster .layout')";
    assert_eq!(browser.eval(&format!("{dots}.length")), 10);
    let off_its_tick = format!("Math.abs(middle({dots}[0]) - middle(all('.ticks span')[2]))");
    assert_eq!(browser.eval(&format!("{off_its_tick} < 1")), true);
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
fn a_sweeps_heat_map_colours_its_differences_and_leads_to_each_cell() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let sandbox = &browser.sandbox;
    let mut sweep = sandbox.run(&format!("{ON_ENGINE} --out s --json")).json();
    for (at, cell) in sweep["cells"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .enumerate()
    {
        let [low, high] = [[1.9, 2.1], [1.1, 1.2], [0.7, 0.8], [0.99, 1.01]][at.min(3)];
        cell["comparisons"] = json!([comparison("<b>labels", "cpu", low, high)]);
    }
    sandbox.write("s/sweep.json", sweep.to_string());
    sandbox
        .sh("spgbench show s --format html > s/page.html")
        .exits(0);
    let url = format!("file://{}", sandbox.path("s/page.html").display());
    browser.send("url", json!({"url": url}));
    let colours = "new Set(all('.heat td').map((td) => getComputedStyle(td).backgroundColor)).size";
    assert_eq!(browser.eval(colours), 4);
    assert_eq!(
        browser.eval("[all('.heat td').length, all('h2 b').length]"),
        json!([6, 0])
    );
    browser.click("//table[@class='heat']//a[.='+100.0%']");
    let run = sweep["cells"][0]["run"].as_str().unwrap();
    assert_eq!(
        browser.eval(&format!("location.href.endsWith('{run}/report.html')")),
        true
    );
    assert_eq!(browser.eval("all('#ratios').length"), 1);
}
