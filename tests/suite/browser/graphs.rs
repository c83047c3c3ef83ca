//! The flamegraphs, on the page and as SVG.

use serde_json::json;

use super::driver::Browser;
use super::fixture_in_browser;
use crate::profiles::perf_script;

const COLOURED: &str =
    "[...new Set(all('.flame .grew, .flame .shrank').map((box) => box.textContent))]";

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
fn noise_gets_no_colour_on_the_page_or_in_the_svg() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    let coloured_in_svg = |after: &str| {
        let compare = format!("compare run:baseline run:{after} --out {after}");
        browser.sandbox.run(&compare).exits(0);
        browser.open(&format!("{after}/diff-reverse.svg"));
        browser.eval(
            "[...new Set(all('#frames rect:not([fill=\"rgb(250,250,250)\"])')
               .map((rect) => rect.previousSibling.textContent.split(' ')[0]))]",
        )
    };
    assert_eq!(
        browser.eval(COLOURED),
        json!(["\u{25BC} index_get_proc_info"])
    );
    browser.select("after", "control");
    assert_eq!(browser.eval(COLOURED), json!([]));
    assert_eq!(coloured_in_svg("procinfo"), json!(["index_get_proc_info"]));
    assert_eq!(coloured_in_svg("control"), json!([]));
}

#[test]
fn a_table_against_stacks_is_coloured_only_where_a_function_changed() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let table = " 50.00%  postgres  postgres  [.] same\n 40.00%  postgres  postgres  [.] grew\n";
    let stacks = "main;a;same 25\nmain;b;same 25\nmain;grew 45\nmain;unlisted 5\n";
    browser.compare(table, stacks);
    assert_eq!(browser.eval(COLOURED), json!(["\u{25B2} grew"]));
    assert!(
        browser
            .text("#pair-notes")
            .contains("A table has no stacks")
    );
}

#[test]
fn matches_are_counted_within_the_zoom_which_has_a_path_back() {
    let Some(browser) = Browser::start() else {
        return;
    };
    browser.compare(
        "main;a;b;hit 10\nmain;a;b 20\nmain;hit 70\n",
        "main;a;b;hit 40\nmain;c 60\n",
    );
    let legend = browser.text("#legend");
    browser.search("hit");
    let captions = || browser.text("figcaption");
    assert!(captions().starts_with("old: 100.00%, of which 80.00% match"));
    browser.click_frame("b");
    assert_eq!(
        captions(),
        "old: 30.00%, of which 10.00% match | new: 40.00%, of which 40.00% match"
    );
    assert_eq!(
        browser.text(".zoom-path button"),
        "whole profile | main | a | b"
    );
    assert!(legend.contains("self time") && browser.text("#legend") == legend);
    browser.click("//nav/button[.='a']");
    assert_eq!(browser.text(".flame > :first-child"), "a | a");
}

#[test]
fn a_much_faster_side_can_be_drawn_at_its_own_scale() {
    let Some(browser) = Browser::start() else {
        return;
    };
    browser.compare(&perf_script(&[("f", 1); 200]), &perf_script(&[("f", 1); 4]));
    let widths = || browser.eval("all('.flame > :first-child').map((box) => box.style.width)");
    assert_eq!(widths(), json!(["100%", "2%"]));
    browser.click("//*[@id='own-scale']");
    assert_eq!(widths(), json!(["100%", "100%"]));
}
