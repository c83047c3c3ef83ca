//! Edited copies of the format 1 fixture, whose variants are baseline, control and procinfo.

use serde_json::{Value, json};

use crate::common::{Ran, Sandbox, in_project};

const FIXTURE: &str = "tests/fixtures/format-1";
pub const BASELINE: usize = 0;
pub const CONTROL: usize = 1;
pub const PROCINFO: usize = 2;

#[derive(Clone)]
pub struct StoredRun(Value);

impl StoredRun {
    pub fn of_engine() -> StoredRun {
        let text = std::fs::read_to_string(in_project(FIXTURE).join("run.json")).unwrap();
        StoredRun(serde_json::from_str(&text).unwrap())
    }

    /// The same figures, as if servers had given them and each had built another index.
    pub fn of_servers() -> StoredRun {
        let mut run = StoredRun::of_engine();
        let server = json!({
            "version": "15.4", "compiler": "gcc 12.2", "assertions": false, "settings": {},
        });
        for variant in [BASELINE, CONTROL, PROCINFO] {
            run = run
                .variant(variant, "server", server.clone())
                .variant(variant, "counters", json!({}))
                .variant(variant, "index/digest", json!(variant.to_string()));
        }
        run.variant(PROCINFO, "role", json!("server"))
    }

    pub fn at(&self, pointer: &str) -> &Value {
        self.0.pointer(pointer).unwrap()
    }

    /// Replaces or adds the key at a JSON pointer.
    pub fn set(mut self, pointer: &str, value: Value) -> StoredRun {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.0.pointer_mut(parent).unwrap()[key] = value;
        self
    }

    pub fn variant(self, variant: usize, key: &str, value: Value) -> StoredRun {
        self.set(&format!("/variants/{variant}/{key}"), value)
    }

    /// Leaves procinfo with this one comparison.
    pub fn timed(self, low: f64, high: f64) -> StoredRun {
        let control = comparison("control", "cpu", 1.5, 1.6);
        let procinfo = comparison("procinfo", "cpu", low, high);
        self.set("/comparisons", json!([procinfo, control]))
    }

    /// Gives a server's variant the digests of these builds.
    pub fn digested(self, variant: usize, digests: &[&str]) -> StoredRun {
        self.variant(variant, "index/digest", json!(digests.first()))
            .variant(variant, "index/rebuilt_digests", json!(digests))
    }

    /// Adds a comparison of procinfo's instructions.
    pub fn counted(mut self, ratio: f64) -> StoredRun {
        let counts = comparison("procinfo", "instructions", ratio - 1e-4, ratio + 1e-4);
        self.0["comparisons"].as_array_mut().unwrap().push(counts);
        self
    }

    /// Takes away all that was measured of a variant but its profile.
    pub fn unfinished(mut self, variant: usize) -> StoredRun {
        let old = self.0["variants"][variant].take();
        self.0["variants"][variant] = json!({
            "name": old["name"], "role": old["role"], "samples": [], "profile": old["profile"],
        });
        let comparisons = self.0["comparisons"].as_array_mut().unwrap();
        comparisons.retain(|pair| pair["variant"] != old["name"] && pair["against"] != old["name"]);
        self
    }

    pub fn failed(self, variant: usize) -> StoredRun {
        self.unfinished(variant)
            .variant(variant, "profile", Value::Null)
            .variant(variant, "error", json!("the server crashed"))
    }

    /// Gives procinfo one of these ratios in each layout, over two rounds.
    pub fn in_layouts(mut self, ratios: &[f64]) -> StoredRun {
        let mut legs = Vec::new();
        for (layout, ratio) in ratios.iter().enumerate() {
            for (round, seconds) in [[1.0, 1.0, ratio + 0.5], [3.0, 3.0, 3.0 * ratio - 0.5]]
                .into_iter()
                .enumerate()
            {
                legs.push(json!({"round": round, "layout": layout, "rows": 1, "seconds": seconds}));
            }
        }
        for variant in [BASELINE, CONTROL, PROCINFO] {
            self = self.variant(
                variant,
                "source",
                json!({"layouts": ratios.len(), "patches": []}),
            );
        }
        self.set("/legs", json!(legs))
    }

    pub fn write(&self, sandbox: &Sandbox, folder: &str) {
        std::fs::create_dir_all(sandbox.path(folder)).unwrap();
        for file in std::fs::read_dir(in_project(FIXTURE)).unwrap() {
            let file = file.unwrap();
            std::fs::copy(file.path(), sandbox.path(folder).join(file.file_name())).unwrap();
        }
        sandbox.write(&format!("{folder}/run.json"), self.0.to_string());
    }

    /// Runs a command in a folder where this run is `run`.
    pub fn command(&self, arguments: &str) -> Ran {
        let sandbox = Sandbox::new();
        self.write(&sandbox, "run");
        sandbox.run(arguments)
    }
}

pub fn comparison(variant: &str, metric: &str, low: f64, high: f64) -> Value {
    let verdict = spgbench::testing::record::Interval { low, high }.verdict();
    json!({
        "quantity": "build-time", "variant": variant, "against": "baseline", "metric": metric,
        "ratio": (low + high) / 2.0, "low": low, "high": high, "verdict": verdict,
    })
}
