//! The panel of a function's lines.

use super::fresh_run::sent_alone;

#[test]
fn the_lines_follow_the_function_or_frame_that_was_chosen_last() {
    let Some(browser) = sent_alone() else {
        return;
    };
    let assert_shows =
        |name: &str| assert_eq!(browser.text("#lines-title"), format!("Lines of {name}"));
    browser.click("//*[@id='functions']//button[.='spg_do_insert']");
    assert_shows("spg_do_insert");
    browser.click_frame("index_build");
    assert_shows("index_build");
    browser.click("//*[@id='functions']//button[.='spg_do_insert']");
    assert_shows("spg_do_insert");

    // An inverted graph has a function's callers under it.
    browser.open("report.html#inverted=true&zoom=spg_do_insert");
    browser.click_frame("spgbuild");
    assert_shows("spgbuild");
}

#[test]
fn the_lines_keep_their_file_in_sight_are_shaded_by_heat_and_fit_a_phone() {
    let Some(browser) = sent_alone() else {
        return;
    };
    for width in [1300, 360] {
        browser.emulate(width, "light");
        browser.open("report.html#fn=spg_do_insert");
        browser.eval(
            "(all('#lines-tables')[0].style.maxHeight = '12rem', all('#lines-tables')[0].scrollTop = 100)",
        );
        browser
            .holds("all('#lines-tables')[0].scrollTop == 100 && inSight(all('.lines .file')[0])");
        browser.holds("texts('.lines .file')[0].endsWith('.rs')");
        browser.holds("all('#lines-tables').every((box) => box.scrollWidth <= box.clientWidth)");
        browser.holds("all('td.source').every((cell) => cell.offsetWidth > 220)");
    }

    // On white, more orange is less blue. The order holds across inlined files too.
    let blues = browser.eval(
        "all('.lines .hot').sort((a, b) => a.dataset.heat - b.dataset.heat)
           .map((row) => parseFloat(getComputedStyle(row).backgroundColor.split(' ').at(-1)))",
    );
    let blues: Vec<f64> = serde_json::from_value(blues).unwrap();
    assert!(blues.is_sorted_by(|a, b| a >= b), "{blues:?}");
    assert!(blues.first() > blues.last(), "{blues:?}");
}
