//! The plots and their axes.

use serde_json::json;

use super::driver::Browser;
use super::run_in_layouts;
use crate::stored_run::{BASELINE, PROCINFO, StoredRun};

#[test]
fn each_layout_has_a_dot_at_its_place_on_a_round_axis() {
    let Some(browser) = Browser::showing(&run_in_layouts()) else {
        return;
    };
    let ticks = browser.eval("texts('#layouts .ticks span')");
    assert_eq!(ticks, json!(["-15%", "-10%", "-5%", "0%", "+5%", "+10%"]));
    let title = browser.eval("texts('#layouts .axis-title')");
    assert_eq!(title, json!(["Change in CPU time against baseline"]));
    browser.unfold_all();
    let dots = "all('#layouts .track.faster .layout')";
    assert_eq!(browser.eval(&format!("{dots}.length")), 10);
    let off_its_tick =
        format!("Math.abs(middle({dots}[0]) - middle(all('#layouts .ticks span')[2]))");
    assert_eq!(browser.eval(&format!("{off_its_tick} < 1")), true);
}

#[test]
fn the_plots_of_effects_and_phases_have_titles_and_round_ticks() {
    let phases =
        |sort: f64| json!([{"name": "scan", "seconds": 0.3}, {"name": "sort", "seconds": sort}]);
    let run = StoredRun::of_servers()
        .timed(0.78, 0.82)
        .variant(BASELINE, "seconds", json!(1.25))
        .variant(PROCINFO, "seconds", json!(1.0))
        .variant(BASELINE, "phases", phases(1.37))
        .variant(PROCINFO, "phases", phases(0.7));
    let Some(browser) = Browser::showing(&run) else {
        return;
    };
    let ticks = |plot| browser.text(&format!("#{plot} .ticks span"));
    assert_eq!(
        ticks("ratios"),
        "-40% | -20% | 0% | +20% | +40% | +60% | +80%"
    );
    assert_eq!(ticks("phases"), "0.0 | 0.5 | 1.0 | 1.5 | 2.0");
    assert_eq!(
        browser.text(".axis-title"),
        "Change in CPU time against baseline; left is faster | Time of one build, in s"
    );
    browser.unfold_all();
    for width in [1300, 360] {
        browser.emulate(width, "light");
        browser.holds(
            "Math.abs(middle(all('#ratios .dot')[0]) - middle(all('#ratios .ticks span')[1])) < 1",
        );
        browser.holds(
            "Math.abs(all('#phases .phase')[3].getBoundingClientRect().right
               - middle(all('#phases .ticks span')[2])) < 1",
        );
    }
}

#[test]
fn the_plot_of_growth_has_titles_and_round_ticks() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let scale = "scale --opt procinfo --rows 500,1000,2000 --runs 1 --forecast 10000000 --out s";
    browser.sandbox.run(scale).exits(0);
    browser.open("s/scale.svg");
    assert!(
        browser
            .text("text")
            .contains("Rows (logarithmic) | Time of one build")
    );
    let ticks = "texts('[text-anchor=end]')";
    browser.holds(&format!("{ticks}.length >= 2"));
    browser.holds(&format!(
        "{ticks}.every((tick) => /^(1|6|10|100) [a-z]+$/.test(tick))"
    ));
}

#[test]
fn a_huge_interval_is_said_in_words_and_does_not_stretch_the_plot() {
    let run = StoredRun::of_engine()
        .timed(0.0003, 3162.91)
        .set("/comparisons/0/ratio", json!(0.97));
    let Some(browser) = Browser::showing(&run) else {
        return;
    };
    assert!(browser.text("h1").contains("95% interval too wide to tell"));
    assert!(browser.text("td").contains("too wide to tell"));
    assert_eq!(browser.text("#ratios .ticks span:last-child"), "+200%");
    let gate = browser.sandbox.run("gate run --max-slowdown 1");
    gate.says("time -3.0% (too wide to tell)");
}
