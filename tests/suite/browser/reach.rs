//! The page on a phone, and without a mouse.

use serde_json::json;

use super::driver::{Browser, DOWN, ENTER, RIGHT, TAB};
use super::{fixture_in_browser, run_in_layouts};

#[test]
fn the_page_fits_a_phone_and_follows_its_dark_scheme() {
    let Some(browser) = Browser::showing(&run_in_layouts()) else {
        return;
    };
    browser.unfold_all();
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
fn on_a_phone_verdicts_and_changes_are_in_sight_beside_the_name() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    browser.unfold_all();
    browser.emulate(360, "light");
    let in_sight = |selector: &str| {
        browser.eval(&format!(
            "all('{selector}').filter((found) => found.checkVisibility()
               && found.getBoundingClientRect().right <= found.closest('.scroll').getBoundingClientRect().right)
               .map((found) => found.textContent)"
        ))
    };
    let verdicts = json!(["", "same", "unclear (try 4 runs)", "", "same", "fewer"]);
    assert_eq!(in_sight("td:first-child .beside-name"), verdicts);
    for table in ["#changed", "#functions"] {
        let changes = browser.eval(&format!("rows('{table}').map((row) => row[1])"));
        assert!(changes.as_array().unwrap().contains(&json!("-0.52")));
        assert_eq!(in_sight(&format!("{table} td:nth-child(2)")), changes);
    }
}

#[test]
fn the_keyboard_keeps_its_focus_and_passes_a_graph_in_one_step() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let stacks = "main;a;x 10\nmain;b;y 20\nmain;c 30\n";
    browser.compare(stacks, stacks);
    let press = |keys: &[char]| {
        browser.press(keys);
        browser.eval("document.activeElement.textContent")
    };
    browser.click("//*[@id='difference']");
    browser.click("//*[@id='own-scale']");
    assert_eq!(press(&[TAB, TAB, DOWN, DOWN, RIGHT]), "b");
    assert_eq!(press(&[ENTER]), "b");
    assert_eq!(browser.text(".flame > :first-child"), "b | b");
    browser.holds("document.activeElement == all('.flame > :first-child')[0]");

    // The second graph, and then the function's caller.
    assert_eq!(press(&[TAB, TAB]), "main");
    browser.unfold_all();
    browser.eval("all('#functions button')[0].focus()");
    assert_eq!(press(&[ENTER]), "function");
    assert_eq!(browser.text("[aria-sort=ascending]"), "function");
    assert_eq!(
        press(&[TAB, TAB, TAB, TAB, TAB, TAB, ENTER]),
        "Calls to and from a"
    );
    assert_eq!(browser.text("#functions [aria-current]"), "a");
}
