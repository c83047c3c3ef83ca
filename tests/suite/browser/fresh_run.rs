//! One run of the engine with all its toggles, which is made once for the tests that share it.

use std::sync::OnceLock;

use serde_json::json;

use super::driver::Browser;
use crate::common::Sandbox;

pub const WARNING: &str = "the machine was busy";

struct Pages {
    plain: String,
    warned: String,
}

fn pages() -> &'static Pages {
    static PAGES: OnceLock<Pages> = OnceLock::new();
    PAGES.get_or_init(|| {
        let sandbox = Sandbox::new();
        let mut run = sandbox
            .run("build --rows 5000 --runs 2 --samples 400 --out run --json")
            .json();
        run["warnings"] = json!([WARNING]);
        sandbox.write("run/run.json", run.to_string());
        Pages {
            plain: sandbox.read("run/report.html"),
            warned: sandbox.run("show run --format html").exits(0).out,
        }
    })
}

/// The run's `report.html`, without the files beside it.
pub fn sent_alone() -> Option<Browser> {
    Some(opened(Browser::start()?, &pages().plain))
}

/// The same page with one warning, whatever the machine gave rise to.
pub fn with_a_warning() -> Option<Browser> {
    Some(opened(Browser::start()?, &pages().warned))
}

fn opened(browser: Browser, page: &str) -> Browser {
    browser.sandbox.write("report.html", page);
    browser.emulate(1300, "light");
    browser.open("report.html");
    browser
}
