//! Chromium, driven through WebDriver.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::common::{Sandbox, program, wait_until};
use crate::stored_run::StoredRun;

const QUIET: [&str; 7] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

pub struct Browser {
    driver: Child,
    session: String,
    pub sandbox: Sandbox,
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
    pub fn start() -> Option<Browser> {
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

    pub fn showing(run: &StoredRun) -> Option<Browser> {
        let browser = Browser::start()?;
        run.write(&browser.sandbox, "run");
        browser.show("run");
        Some(browser)
    }

    pub fn send(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body).unwrap()
    }

    /// Opens the page that `show` makes of a file or folder in the sandbox.
    pub fn show(&self, source: &str) {
        let command = format!("show {source} --format html > page.html");
        self.sandbox.run(&command).exits(0);
        let url = format!("file://{}", self.sandbox.path("page.html").display());
        self.send("url", json!({"url": url}));
    }

    pub fn eval(&self, expression: &str) -> Value {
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
    pub fn act(&self, xpath: &str, action: &str, body: Value) {
        let found = self.send("element", json!({"using": "xpath", "value": xpath}));
        let id = found.as_object().unwrap().values().next().unwrap();
        self.send(&format!("element/{}/{action}", id.as_str().unwrap()), body);
    }

    pub fn click(&self, xpath: &str) {
        self.act(xpath, "click", json!({}));
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.send(
            "goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    pub fn emulate(&self, width: u32, scheme: &str) {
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
