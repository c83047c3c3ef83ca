//! The view lives in the page's address.

use serde_json::{Value, json};

use super::driver::Browser;
use super::fixture_in_browser;

/// The controls, and the figures under them.
fn seen(browser: &Browser) -> Value {
    browser.eval(
        "[all('#explorer select, #search').map((control) => control.value),
          all('#explorer [type=checkbox]').map((control) => control.checked),
          texts('figcaption, .zoom-path, [aria-sort], td [aria-current]'),
          rows('#changed'), rows('#functions')]",
    )
}

#[test]
fn the_view_survives_a_reload_a_copied_link_and_back() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    let steps: [&dyn Fn(); 6] = [
        &|| browser.select("after", "control"),
        &|| browser.click_frame("get_quadrant"),
        &|| browser.search("range"),
        &|| browser.click("//th/button[starts-with(., 'change')]"),
        &|| browser.click("//*[@id='inverted']"),
        &|| browser.click("//*[@id='functions']//button[.='range_deserialize']"),
    ];
    let mut earlier = Vec::new();
    for step in steps {
        earlier.push(seen(&browser));
        step();
        assert_ne!(earlier.last(), Some(&seen(&browser)));
    }
    let (last, address) = (seen(&browser), browser.eval("location.hash"));
    let address = address.as_str().unwrap();
    assert!(address.contains("fn=range_deserialize"), "{address}");
    browser.go("refresh");
    assert_eq!(seen(&browser), last);
    for view in earlier.iter().rev() {
        browser.go("back");
        assert_eq!(seen(&browser), *view);
    }
    browser.open(&format!("page.html{address}"));
    assert_eq!(seen(&browser), last);

    // Coming back from another page, a browser fills in the controls by itself.
    browser.send("url", json!({"url": "about:blank"}));
    browser.go("back");
    assert_eq!(seen(&browser), last);
}

#[test]
fn an_address_that_names_nothing_gives_the_first_view() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    let first = seen(&browser);
    browser.open("page.html#after=gone&before=%ZZ&zoom=no&zoom=such&sort=constructor&fn=x&odd");
    assert_eq!(seen(&browser), first);
}
