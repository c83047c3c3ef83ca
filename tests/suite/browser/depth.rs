//! The page's lines of source, and its timeline.

use serde_json::json;

use super::driver::Browser;
use crate::common::number;
use crate::lines::Module;
use crate::postgres::{DEBIAN, NEWEST, bindir};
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
    let captions = browser.eval("texts('.lines .file')").to_string();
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

    browser.click("//summary[.='Timeline of the first build']");
    let shows_a_worker = "texts('.stretch-graph .flame button').includes('parallel worker')";
    let seconds = number(&run["variants"][0]["timeline"]["leader"]["seconds"]);
    drag(&browser, 0.05, seconds / 2.0);
    assert_eq!(browser.eval(shows_a_worker), true);
    browser.send("refresh", json!({}));
    assert_eq!(browser.eval(shows_a_worker), true);

    let address = browser.eval("location.hash");
    browser.open(&format!("page.html{}", address.as_str().unwrap()));
    browser.holds("inSight(all('.timeline figcaption')[0])");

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

#[test]
#[ignore = "slow"]
fn timelines_share_one_scale_and_a_waits_label_has_its_own_background() {
    let Some((browser, bindir)) = Browser::start().zip(bindir(DEBIAN)) else {
        return;
    };
    let workload = "CREATE TABLE t AS SELECT 1 AS k;
        CREATE FUNCTION nap(k int, seconds float8) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
            BEGIN PERFORM pg_sleep(seconds); RETURN k; END $$;
        CREATE INDEX ON t (k);";
    let sandbox = browser
        .sandbox
        .write("w.sql", workload)
        .write("q.sql", "SELECT k FROM t;");
    let build = format!(
        "build w.sql --server {bindir} --queries q.sql --runs 1 --no-profile --out run \
         --index 'long=CREATE INDEX ON t (nap(k, 0.6))' --index 'short=CREATE INDEX ON t (nap(k, 0.1))'"
    );
    sandbox.run(&build).exits(0);
    browser.open("run/report.html");
    browser.unfold_all();
    let pixels_a_second = |nth: usize, name: &str| {
        let leader = format!("all('.processes')[{nth}].querySelector('.other')");
        let width = number(&browser.eval(&format!("{leader}.getBoundingClientRect().width")));
        let timeline = sandbox.json(&format!("run/{name}.timeline.json"));
        let spans = timeline["processes"][0]["spans"].as_array().unwrap();
        let last = spans.last().unwrap();
        width / (number(&last["from"]) + number(&last["seconds"]) - number(&spans[0]["from"]))
    };
    let ratio = pixels_a_second(0, "long") / pixels_a_second(1, "short");
    assert!((ratio - 1.0).abs() < 0.05, "{ratio}");

    browser.emulate(1300, "dark");
    let colours = |selector: &str| {
        browser.eval(&format!(
            "['color', 'backgroundColor'].map((key) => getComputedStyle(all('{selector}')[0])[key])"
        ))
    };
    assert_eq!(colours(".wait span"), colours("body"));
}
