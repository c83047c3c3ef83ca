//! Where an address, a click and Back leave the reader and the focus.

use serde_json::json;

use super::driver::Browser;
use super::fresh_run::{WARNING, sent_alone, with_a_warning};

const IN_THE_LIST: &str = "//*[@id='functions']//button[.='spg_do_insert']";

#[track_caller]
fn assert_is_at(browser: &Browser, id: &str) {
    assert_eq!(browser.eval("document.activeElement.id"), id);
    browser.holds("inSight(document.activeElement)");
}

#[test]
fn a_copied_address_lands_on_what_was_chosen_last_with_the_warnings_in_sight() {
    let Some(browser) = with_a_warning() else {
        return;
    };
    let steps = [
        (IN_THE_LIST, "lines-title"),
        ("//th/button[.='function']", "functions-title"),
        (
            "//*[@class='flame']/button[starts-with(@title, 'spg_do_insert:')]",
            "explorer-title",
        ),
    ];
    let mut copied = Vec::new();
    for (clicked, place) in steps {
        browser.click(clicked);
        copied.push((
            browser.eval("location.hash").as_str().unwrap().to_string(),
            place,
        ));
    }
    for (width, (address, place)) in [390, 1300, 1300].into_iter().zip(&copied) {
        browser.emulate(width, "light");
        browser.open(&format!("report.html{address}"));
        assert_is_at(&browser, place);
        browser.holds("scrollY > 0 && inSight(all('.warning')[0])");
        assert!(browser.text(".warning").ends_with(WARNING));
    }

    // An address that is pasted over an open page does not load it again.
    browser.eval(&format!("location.hash = {}", json!(copied[1].0)));
    browser.comes_to_hold("inSight(all('#functions td')[0])");
    browser.click("//button[.='Dismiss']");
    browser.eval("all('#functions')[0].scrollIntoView()");
    browser.holds("!inSight(all('.warning')[0])");
}

#[test]
fn the_focus_follows_a_click_to_the_lines_and_back_returns_to_the_table() {
    let Some(browser) = sent_alone() else {
        return;
    };
    let cause = "spg_do_insert -> memset";
    for (clicked, name) in [
        (&*format!("//a[.='{cause}']"), cause),
        (IN_THE_LIST, "spg_do_insert"),
    ] {
        browser.click(clicked);
        assert_is_at(&browser, "lines-title");
        browser.go("back");
        browser.comes_to_hold(&format!(
            "document.activeElement.textContent == '{name}' && inSight(document.activeElement)"
        ));
    }
    browser.go("forward");
    browser.comes_to_hold(
        "document.activeElement.id == 'lines-title' && inSight(document.activeElement)",
    );
}

#[test]
fn sorting_returns_to_the_top_of_the_list() {
    let Some(browser) = sent_alone() else {
        return;
    };
    browser.click("//summary[.='All functions']");
    // However few functions were sampled, they do not fit.
    browser.eval("all('.tall')[0].style.maxHeight = '8rem'");
    browser.holds("(all('.tall')[0].scrollTop = 1e6, all('.tall')[0].scrollTop > 0)");
    // The driver's own click would scroll to the heading.
    browser.eval("all('#functions th button')[0].click()");
    assert_eq!(browser.text("[aria-sort]"), "function");
    assert_eq!(browser.eval("all('.tall')[0].scrollTop"), 0);
}
