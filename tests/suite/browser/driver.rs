//! Chromium, driven through WebDriver.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::common::{Sandbox, program, wait_until};
use crate::stored_run::StoredRun;

pub const TAB: char = '\u{E004}';
pub const ENTER: char = '\u{E007}';
pub const RIGHT: char = '\u{E014}';
pub const DOWN: char = '\u{E015}';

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
        let spawn = |sandbox: &Sandbox| {
            Command::new(&driver)
                .arg("--port=0")
                .stdout(File::create(sandbox.path("driver.log")).unwrap())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        let mut browser = Browser {
            driver: spawn(&sandbox),
            session: String::new(),
            sandbox,
        };
        let started = Regex::new(r"started successfully on port (\d+)\.").unwrap();
        let log = || browser.sandbox.read("driver.log");
        wait_until("the driver listens", || {
            // It exits if the port that it got for IPv6 is taken for IPv4.
            if browser.driver.try_wait().unwrap().is_some() {
                browser.driver = spawn(&browser.sandbox);
            }
            started.is_match(&log())
        });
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
        self.open("page.html");
    }

    /// A file in the sandbox, which may be followed by a view. It is loaded afresh.
    pub fn open(&self, file: &str) {
        let url = format!("file://{}", self.sandbox.path(file).display());
        self.send("url", json!({"url": "about:blank"}));
        self.send("url", json!({"url": url}));
    }

    /// Opens the page that `compare` makes of two files with this content.
    pub fn compare(&self, before: &str, after: &str) {
        self.sandbox.write("old", before).write("new", after);
        self.sandbox.run("compare old new --out c").exits(0);
        self.open("c/compare.html");
    }

    /// "back", "forward" or "refresh".
    pub fn go(&self, whither: &str) {
        self.send(whither, json!({}));
    }

    pub fn select(&self, id: &str, option: &str) {
        self.click(&format!("//select[@id='{id}']/option[.='{option}']"));
    }

    pub fn search(&self, text: &str) {
        self.act("//*[@id='search']", "value", json!({"text": text}));
    }

    pub fn click_frame(&self, name: &str) {
        self.click(&format!(
            "//*[@class='flame']/button[starts-with(@title, '{name}:')]"
        ));
    }

    /// Real keys, wherever the focus is.
    pub fn press(&self, keys: &[char]) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let actions: Vec<Value> = keys.iter().flat_map(stroke).collect();
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": actions});
        self.send("actions", json!({"actions": [keyboard]}));
    }

    #[track_caller]
    pub fn holds(&self, condition: &str) {
        assert_eq!(self.eval(condition), true, "{condition}");
    }

    /// For what a browser does a moment later, such as scrolling back.
    pub fn comes_to_hold(&self, condition: &str) {
        wait_until(condition, || self.eval(condition) == true);
    }

    pub fn unfold_all(&self) {
        self.eval("all('details').forEach((fold) => fold.open = true)");
    }

    pub fn text(&self, selector: &str) -> String {
        let text = self.eval(&format!("texts('{selector}').join(' | ')"));
        text.as_str().unwrap().into()
    }

    pub fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const all = (selector) => [...document.querySelectorAll(selector)];
             const texts = (selector) => all(selector).map((found) => found.textContent);
             const rows = (table) => all(table + ' tbody tr').map((row) =>
               [...row.cells].map((cell) => cell.textContent));
             const middle = (found) => {{
               const box = found.getBoundingClientRect();
               return (box.left + box.right) / 2;
             }};
             const inSight = (found) => {{
               const {{ left, top, height }} = found.getBoundingClientRect();
               return found.contains(document.elementFromPoint(left + 5, top + Math.min(height / 2, 10)));
             }};
             return {expression};"
        );
        self.send("execute/sync", json!({"script": script, "args": []}))
    }

    /// A real click or real keys, on the first element that an XPath finds. A fold around it is
    /// opened first.
    pub fn act(&self, xpath: &str, action: &str, body: Value) {
        let found = self.send("element", json!({"using": "xpath", "value": xpath}));
        let closed_fold = "return arguments[0].closest('details:not([open])')?.firstElementChild";
        let summary = self.send(
            "execute/sync",
            json!({"script": closed_fold, "args": [found]}),
        );
        if !summary.is_null() && summary != found {
            self.act_on(&summary, "click", json!({}));
        }
        self.act_on(&found, action, body);
    }

    fn act_on(&self, found: &Value, action: &str, body: Value) {
        // At the window's edge, it could lie under the controls that stay in sight.
        let centre = "arguments[0].scrollIntoView({block: 'center'})";
        self.send("execute/sync", json!({"script": centre, "args": [found]}));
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
