//! The HTML report in real Chromium. Set SPGBENCH_SCREENSHOTS to a folder to keep pictures of it.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::common::{Sandbox, in_project, program, wait_until};
use crate::profiles::{HOSTILE_NAMES, perf_script};

struct Browser {
    driver: Child,
    session: String,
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
    fn start(sandbox: &Sandbox) -> Option<Browser> {
        let (driver, chromium) = program("chromedriver").zip(program("chromium"))?;
        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let driver = Command::new(driver)
            .arg(format!("--port={port}"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut browser = Browser {
            driver,
            session: format!("http://127.0.0.1:{port}/session"),
        };
        wait_until("the driver listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let mut arguments: Vec<String> = quiet.split(' ').map(String::from).collect();
        arguments.push(format!(
            "--user-data-dir={}",
            sandbox.path("browser").display()
        ));
        arguments.extend(
            nix::unistd::geteuid()
                .is_root()
                .then(|| "--no-sandbox".into()),
        );
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"binary": chromium, "args": arguments}}}});
        browser.session += &format!(
            "/{}",
            post(&browser.session, wanted).unwrap()["sessionId"]
                .as_str()
                .unwrap()
        );
        Some(browser)
    }

    fn send(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body).unwrap()
    }

    fn open(&self, file: &std::path::Path) {
        self.send("url", json!({"url": format!("file://{}", file.display())}));
    }

    fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const all = (selector) => [...document.querySelectorAll(selector)]; return {expression};"
        );
        self.send("execute/sync", json!({"script": script, "args": []}))
    }

    /// A real click or real keys, on the first element that an XPath finds.
    fn act(&self, xpath: &str, action: &str, body: Value) {
        let found = self.send("element", json!({"using": "xpath", "value": xpath}));
        self.send(
            &format!(
                "element/{}/{action}",
                found
                    .as_object()
                    .unwrap()
                    .values()
                    .next()
                    .unwrap()
                    .as_str()
                    .unwrap()
            ),
            body,
        );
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

#[test]
fn the_report_zooms_searches_sorts_and_fits_a_phone() {
    let sandbox = Sandbox::new();
    let Some(browser) = Browser::start(&sandbox) else {
        return;
    };
    sandbox
        .run(&format!(
            "show {} --format html > report.html",
            in_project("tests/fixtures/format-1").display()
        ))
        .exits(0);
    browser.open(&sandbox.path("report.html"));
    assert_eq!(
        browser.eval("all('main > *')[0].textContent.includes('procinfo')"),
        true
    );
    assert_eq!(
        browser
            .eval("[all('#ratios .dot').length, performance.getEntriesByType('resource').length]"),
        json!([2, 0])
    );
    browser.emulate(1300, "light");
    let light = browser.eval("getComputedStyle(document.body).backgroundColor");

    browser.act("//*[@id='search']", "value", json!({"text": "RANGE_deser"}));
    assert_eq!(
        browser.eval("all('.flame').map((flame) => flame.querySelectorAll('.match').length > 0)"),
        json!([true, true])
    );
    assert_eq!(
        browser.eval("all('#functions td:first-child').map((cell) => cell.textContent)"),
        json!(["range_deserialize"])
    );
    browser.act(
        "//*[@id='search']",
        "value",
        json!({"text": "\u{E003}".repeat(11)}),
    );

    browser.act(
        "//*[@class='flame']/button[.='get_quadrant']",
        "click",
        json!({}),
    );
    assert_eq!(
        browser.eval("all('.flame > :first-child').map((top) => top.textContent)"),
        json!(["get_quadrant", "get_quadrant"])
    );
    browser.act("//*[@id='unzoom']", "click", json!({}));
    browser.act("//*[@id='difference']", "click", json!({}));
    assert_eq!(
        browser.eval("all('.flame button').some((frame) => frame.textContent == '\u{25BC} index_get_proc_info')"),
        true
    );

    browser.act(
        "//th/button[starts-with(., 'total before')]",
        "click",
        json!({}),
    );
    assert_eq!(browser.eval("all('#functions td:nth-child(5)').every((cell, at, cells) => !at || +cell.textContent <= +cells[at - 1].textContent)"), true);

    browser.emulate(375, "dark");
    assert_ne!(
        browser.eval("getComputedStyle(document.body).backgroundColor"),
        light
    );
    assert_eq!(
        browser.eval("document.documentElement.scrollWidth <= 375"),
        true
    );

    sandbox
        .write("p", perf_script(&HOSTILE_NAMES.map(|name| (name, 1))))
        .run("show p --format html > hostile.html")
        .exits(0);
    browser.open(&sandbox.path("hostile.html"));
    assert_eq!(browser.eval("all('script').length"), 2);
    assert!(
        browser
            .eval("all('.flame button').map((frame) => frame.textContent)")
            .as_array()
            .unwrap()
            .contains(&HOSTILE_NAMES[0].into())
    );
}
