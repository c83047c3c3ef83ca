//! The page's lines of source, and its timeline.

use serde_json::json;

use super::driver::Browser;
use crate::common::number;
use crate::lines::Module;
use crate::postgres::{NEWEST, bindir};
use crate::timeline::PARALLEL_THEN_ASLEEP;

#[test]
#[ignore = "slow"]
fn a_click_on_a_function_shows_its_lines_as_text() {
    let (Some(browser), Some(module)) = (Browser::start(), Module::compile("true")) else {
        return;
    };
    let variant = module.build();
    browser.show(module.sandbox.path("run").to_str().unwrap());
    assert_eq!(browser.eval("all('.lines').length"), 0);
    browser.click("//*[@id='functions']//button[.='churn']");
    let captions = browser.eval("texts('.lines caption')").to_string();
    assert!(captions.contains("inlined from stir"), "{captions}");
    let hot = "all('.lines .hot').find((row) => row.textContent.endsWith('/* <b>hot */'))";
    let cells = browser.eval(&format!(
        "[...{hot}.cells].map((it) => Number(it.textContent))"
    ));
    let share = number(&variant["profile"]["lines"][0]["self_percent"]) / 100.0;
    let milliseconds = 1000.0 * share * number(&variant["cpu_seconds"]);
    assert_eq!(cells[0], 5);
    assert!(
        (number(&cells[1]) / milliseconds - 1.0).abs() < 0.01,
        "{cells}"
    );
}

/// Between two times, in seconds.
fn drag(browser: &Browser, from: f64, to: f64) {
    let place = browser.eval(
        "(all('.overlay')[0].scrollIntoView({ block: 'center' }), \
         all('.overlay')[0].getBoundingClientRect().toJSON())",
    );
    let axis_seconds = number(&browser.eval("Number(all('.timeline')[0].dataset.axisSeconds)"));
    let move_to = |seconds: f64| {
        let x = number(&place["left"]) + seconds / axis_seconds * number(&place["width"]);
        json!({"type": "pointerMove", "x": x as i64, "y": number(&place["top"]) as i64 + 10})
    };
    let button = |kind: &str| json!({"type": kind, "button": 0});
    let steps = [
        move_to(from),
        button("pointerDown"),
        move_to(to),
        button("pointerUp"),
    ];
    let mouse = json!({"type": "pointer", "id": "mouse", "actions": steps});
    browser.send("actions", json!({"actions": [mouse]}));
}

#[test]
#[ignore = "slow"]
fn a_range_of_the_timeline_shows_its_own_flamegraph() {
    let Some((browser, bindir)) = Browser::start().zip(bindir(NEWEST)) else {
        return;
    };
    let sandbox = browser.sandbox.write("w.sql", PARALLEL_THEN_ASLEEP);
    let build = format!("build w.sql --server pg={bindir} --runs 1 --out run --json");
    let run = sandbox.run(&build).json();
    browser.show("run");
    let rows = browser.eval("texts('.lane > span').slice(0, 3)");
    assert_eq!(rows, json!(["phase", "leader", "worker 1"]));
    assert_eq!(
        browser.eval("texts('.wait').includes('Timeout: PgSleep')"),
        true
    );

    let shows_a_worker = "texts('.stretch-graph .flame button').includes('parallel worker')";
    let seconds = number(&run["variants"][0]["timeline"]["leader"]["seconds"]);
    drag(&browser, 0.05, seconds / 2.0);
    assert_eq!(browser.eval(shows_a_worker), true);
    browser.send("refresh", json!({}));
    assert_eq!(browser.eval(shows_a_worker), true);

    drag(&browser, seconds - 0.05, seconds - 0.5);
    assert_eq!(browser.eval(shows_a_worker), false);

    browser.click("//button[@class='phase'][.='building index: scanning table']");
    assert_eq!(browser.eval(shows_a_worker), true);
    browser.emulate(375, "light");
    assert_eq!(
        browser.eval("document.documentElement.scrollWidth <= 375"),
        true
    );
}
