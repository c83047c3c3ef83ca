//! The flamegraphs, on the page and as SVG.

use serde_json::json;

use super::driver::Browser;
use super::fixture_in_browser;
use crate::profiles::perf_script;

const COLOURED: &str =
    "[...new Set(all('.flame .grew, .flame .shrank').map((box) => box.textContent))]";

/// The coloured frames of the page's graph, each as `-name` for less and `+name` for more.
pub fn colours_on_page(browser: &Browser) -> Vec<String> {
    let frames = browser.eval(
        "[...new Set(all('#graphs .grew, #graphs .shrank').map((box) =>
           (box.classList.contains('grew') ? '+' : '-') + box.title.split(': total')[0]))].sort()",
    );
    serde_json::from_value(frames).unwrap()
}

/// The same for an SVG, of the frames that are wide enough for the page. It leaves the SVG open.
pub fn colours_in_svg(browser: &Browser, file: &str) -> Vec<String> {
    browser.open(file);
    let frames = browser.eval(
        "[...new Set(all('#frames rect:not([fill=\"rgb(250,250,250)\"])')
           .filter((rect) => parseFloat(rect.getAttribute('width')) >= 0.15).map((rect) => {
             const [red, , blue] = rect.getAttribute('fill').match(/\\d+/g).map(Number);
             return (red > blue ? '+' : '-') + rect.previousSibling.textContent.split(': ')[0];
           }))].sort()",
    );
    serde_json::from_value(frames).unwrap()
}

#[test]
fn two_graphs_side_by_side_zoom_together() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    browser.click("//*[@id='difference']");
    browser.click_frame("get_quadrant");
    let roots = browser.eval("texts('.flame > :first-child')");
    assert_eq!(roots, json!(["get_quadrant", "get_quadrant"]));
}

#[test]
fn a_win_is_blue_in_its_old_frame_its_new_frame_and_their_callers() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let profile =
        |sort, samples| perf_script(&[vec![(sort, 1); samples], vec![("scan", 1); 400]].concat());
    browser.compare(&profile("qsort", 600), &profile("radix", 240));
    let expected = ["-main", "-qsort", "-radix"];
    assert_eq!(colours_on_page(&browser), expected);
    assert_eq!(
        browser.text(".flame .gone, .flame .new"),
        "\u{25BC} qsort | \u{25BC} radix"
    );
    browser.click("//*[@id='inverted']");
    browser.holds("all('.flame button')[1].title.startsWith('qsort')");
    assert_eq!(colours_on_page(&browser), expected);
    for file in ["c/diff.svg", "c/diff-reverse.svg"] {
        assert_eq!(colours_in_svg(&browser, file), expected);
    }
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
        "old: 30.00%, of which 10.00% match \u{2192} new: 40.00%, of which 40.00% match"
    );
    assert_eq!(
        browser.text(".zoom-path button"),
        "whole profile | main | a | b"
    );
    assert!(legend.contains("Width is shares") && browser.text("#legend") == legend);
    browser.click("//nav/button[.='a']");
    assert_eq!(browser.text(".flame > :first-child"), "\u{25B2} a");
}

#[test]
fn a_much_faster_side_can_be_drawn_at_its_own_scale() {
    let Some(browser) = Browser::start() else {
        return;
    };
    browser.compare(&perf_script(&[("f", 1); 200]), &perf_script(&[("f", 1); 4]));
    browser.click("//*[@id='difference']");
    let widths = || browser.eval("all('.flame > :first-child').map((box) => box.style.width)");
    assert_eq!(widths(), json!(["100%", "2%"]));
    browser.click("//*[@id='own-scale']");
    assert_eq!(widths(), json!(["100%", "100%"]));
}
