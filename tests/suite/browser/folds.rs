//! What a page shows first, and what it folds away.

use super::fresh_run::{sent_alone, with_a_warning};

#[test]
fn two_screens_hold_the_verdict_the_causes_and_the_graph_and_the_rest_is_folded() {
    let Some(browser) = with_a_warning() else {
        return;
    };
    for width in [1300, 390] {
        browser.emulate(width, "light");
        for part in ["h1", ".warning", "#ratios", ".abridged a", ".flame button"] {
            browser.holds(&format!(
                "all('{part}')[0].checkVisibility()
                   && all('{part}')[0].getBoundingClientRect().bottom + 100 < 2 * innerHeight"
            ));
        }
    }
    let shown = |selector: &str| {
        let count = format!("all('{selector}').filter((it) => it.checkVisibility()).length");
        browser.eval(&count).as_u64().unwrap()
    };
    assert_eq!(shown("table"), 1);

    // Each toggle with a cause has a row before `all` has its third.
    assert_eq!(shown(".abridged a"), 6);
    browser.holds("all('.folded').every((row) => row.cells[0].textContent == '')");
    browser.click("//*[@class='abridged']//summary");
    assert!(shown(".abridged a") > 6);

    browser.click("//summary[.='The variants']");
    browser.comes_to_hold("history.state.openFolds?.filter(Boolean).length == 2");
    browser.go("refresh");
    assert_eq!(shown(".variants"), 1);
}

#[test]
fn a_page_that_is_sent_alone_links_only_to_itself() {
    let Some(browser) = sent_alone() else {
        return;
    };
    assert_eq!(
        browser.eval("[...new Set(all('a').map((link) => link.pathname))]"),
        browser.eval("[location.pathname]")
    );
}
