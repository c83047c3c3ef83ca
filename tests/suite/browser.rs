//! The HTML report in real Chromium. Set SPGBENCH_SCREENSHOTS to a folder to keep pictures of it.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::common::{Sandbox, program, wait_until};
use crate::profiles::{HOSTILE_NAMES, perf_script};
use crate::stored_run::{StoredRun, comparison};
use crate::sweep::ON_ENGINE;

const QUIET: [&str; 7] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

struct Browser {
    driver: Child,
    session: String,
    sandbox: Sandbox,
}

fn post(url: &str, body: Value) -> Result<Value, ureq::Error> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    Ok(agent
        .post(url)
        .send_json(body)?
        .body_mut()
        .read_json::<Value>()?["value"]
        .take())
}

impl Browser {
    fn start() -> Option<Browser> {
        let (driver, chromium) = program("chromedriver").zip(program("chromium"))?;
        let sandbox = Sandbox::new();
        // The driver picks a port itself, so that no other test can take it first.
        let driver = Command::new(driver)
            .arg("--port=0")
            .stdout(File::create(sandbox.path("driver.log")).unwrap())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut browser = Browser {
            driver,
            session: String::new(),
            sandbox,
        };
        let started = Regex::new(r"started successfully on port (\d+)\.").unwrap();
        let log = || browser.sandbox.read("driver.log");
        wait_until("the driver listens", || started.is_match(&log()));
        let port = started.captures(&log()).unwrap()[1].to_string();
        browser.session = format!("http://127.0.0.1:{port}/session");
        let mut arguments = Vec::from(QUIET.map(String::from));
        let data = browser.sandbox.path("browser");
        arguments.push(format!("--user-data-dir={}", data.display()));
        if nix::unistd::geteuid().is_root() {
            arguments.push("--no-sandbox".into());
        }
        let options = json!({"goog:chromeOptions": {"binary": chromium, "args": arguments}});
        let wanted = json!({"capabilities": {"alwaysMatch": options}});
        let started = post(&browser.session, wanted).unwrap();
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        Some(browser)
    }

    fn showing(run: &StoredRun) -> Option<Browser> {
        let browser = Browser::start()?;
        run.write(&browser.sandbox, "run");
        browser.show("run");
        Some(browser)
    }

    fn send(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body).unwrap()
    }

    /// Opens the page that `show` makes of a file or folder in the sandbox.
    fn show(&self, source: &str) {
        let command = format!("show {source} --format html > page.html");
        self.sandbox.run(&command).exits(0);
        let url = format!("file://{}", self.sandbox.path("page.html").display());
        self.send("url", json!({"url": url}));
    }

    fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const all = (selector) => [...document.querySelectorAll(selector)];
             const texts = (selector) => all(selector).map((found) => found.textContent);
             const middle = (found) => {{
               const box = found.getBoundingClientRect();
               return (box.left + box.right) / 2;
             }};
             return {expression};"
        );
        self.send("execute/sync", json!({"script": script, "args": []}))
    }

    /// A real click or real keys, on the first element that an XPath finds.
    fn act(&self, xpath: &str, action: &str, body: Value) {
        let found = self.send("element", json!({"using": "xpath", "value": xpath}));
        let id = found.as_object().unwrap().values().next().unwrap();
        self.send(&format!("element/{}/{action}", id.as_str().unwrap()), body);
    }

    fn click(&self, xpath: &str) {
        self.act(xpath, "click", json!({}));
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.send(
            "goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    fn emulate(&self, width: u32, scheme: &str) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}),
        );
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        if let Ok(folder) = std::env::var("SPGBENCH_SCREENSHOTS") {
            let picture = self.devtools(
                "Page.captureScreenshot",
                json!({"captureBeyondViewport": true}),
            );
            let saved = Sandbox::new()
                .write("png", picture["data"].as_str().unwrap())
                .sh(&format!("base64 -d png > '{folder}/{scheme}-{width}.png'"));
            saved.exits(0);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let _ = agent.delete(&self.session).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}

fn fixture_in_browser() -> Option<Browser> {
    Browser::showing(&StoredRun::of_engine())
}

fn run_in_layouts() -> StoredRun {
    let ratios = [0.95, 1.02, 0.91, 0.97, 0.94, 1.06, 0.93, 0.99, 0.96, 0.88];
    let timed = comparison("procinfo", "cpu", 0.93, 0.99);
    let run = StoredRun::of_servers().in_layouts(&ratios);
    run.set("/comparisons", json!([timed]))
}

#[test]
fn the_page_leads_with_the_answer_and_loads_nothing() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    assert_eq!(
        browser.eval("texts('main > *')[0].includes('procinfo')"),
        true
    );
    assert_eq!(browser.eval("all('#ratios .dot').length"), 2);
    assert_eq!(
        browser.eval("performance.getEntriesByType('resource').length"),
        0
    );
}

#[test]
fn the_explorer_searches_and_sorts() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    browser.click("//th/button[starts-with(., 'total before')]");
    let totals = browser.eval("texts('#functions td:nth-child(5)').map(Number)");
    let totals: Vec<f64> = serde_json::from_value(totals).unwrap();
    assert!(totals.len() > 10 && totals.is_sorted_by(|a, b| a >= b));

    browser.act("//*[@id='search']", "value", json!({"text": "RANGE_deser"}));
    let marked = browser.eval("all('.flame').map((flame) => !!flame.querySelector('.match'))");
    assert_eq!(marked, json!([true, true]));
    let listed = browser.eval("texts('#functions td:first-child')");
    assert_eq!(listed, json!(["range_deserialize"]));
}

#[test]
fn the_flamegraphs_zoom_together_and_mark_differences() {
    let Some(browser) = fixture_in_browser() else {
        return;
    };
    browser.click("//*[@class='flame']/button[.='get_quadrant']");
    let roots = browser.eval("texts('.flame > :first-child')");
    assert_eq!(roots, json!(["get_quadrant", "get_quadrant"]));

    browser.click("//*[@id='unzoom']");
    browser.click("//*[@id='difference']");
    let shrank = "texts('.flame button').includes('\u{25BC} index_get_proc_info')";
    assert_eq!(browser.eval(shrank), true);
}

#[test]
fn the_page_fits_a_phone_and_follows_its_dark_scheme() {
    let Some(browser) = Browser::showing(&run_in_layouts()) else {
        return;
    };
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
fn each_layout_has_a_dot_at_its_place_on_a_round_axis() {
    let Some(browser) = Browser::showing(&run_in_layouts()) else {
        return;
    };
    let ticks = browser.eval("texts('#layouts .ticks span')");
    assert_eq!(ticks, json!(["-15%", "-10%", "-5%", "0%", "+5%", "+10%"]));
    let title = browser.eval("texts('#layouts .axis-title')");
    assert_eq!(title, json!(["Change in CPU time against baseline"]));
    let dots = "all('#layouts .track.faster .layout')";
    assert_eq!(browser.eval(&format!("{dots}.length")), 10);
    let off_its_tick = format!("Math.abs(middle({dots}[0]) - middle(all('.ticks span')[2]))");
    assert_eq!(browser.eval(&format!("{off_its_tick} < 1")), true);
}

#[test]
fn a_functions_name_stays_text_on_the_page() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let profile = perf_script(&HOSTILE_NAMES.map(|name| (name, 1)));
    browser.sandbox.write("p", profile);
    browser.show("p");
    assert_eq!(browser.eval("all('script').length"), 2);
    let frames = browser.eval("texts('.flame button')");
    assert!(
        frames
            .as_array()
            .unwrap()
            .contains(&HOSTILE_NAMES[0].into())
    );
}

#[test]
fn a_sweeps_heat_map_colours_its_differences_and_leads_to_each_cell() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let sandbox = &browser.sandbox;
    let mut sweep = sandbox.run(&format!("{ON_ENGINE} --out s --json")).json();
    for (at, cell) in sweep["cells"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .enumerate()
    {
        let [low, high] = [[1.9, 2.1], [1.1, 1.2], [0.7, 0.8], [0.99, 1.01]][at.min(3)];
        cell["comparisons"] = json!([comparison("<b>labels", "cpu", low, high)]);
    }
    sandbox.write("s/sweep.json", sweep.to_string());
    sandbox
        .sh("spgbench show s --format html > s/page.html")
        .exits(0);
    let url = format!("file://{}", sandbox.path("s/page.html").display());
    browser.send("url", json!({"url": url}));
    let colours = "new Set(all('.heat td').map((td) => getComputedStyle(td).backgroundColor)).size";
    assert_eq!(browser.eval(colours), 4);
    assert_eq!(
        browser.eval("[all('.heat td').length, all('h2 b').length]"),
        json!([6, 0])
    );
    browser.click("//table[@class='heat']//a[.='+100.0%']");
    let run = sweep["cells"][0]["run"].as_str().unwrap();
    assert_eq!(
        browser.eval(&format!("location.href.endsWith('{run}/report.html')")),
        true
    );
    assert_eq!(browser.eval("all('#ratios').length"), 1);
}
