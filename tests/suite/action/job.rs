//! Runs the scripts of `action.yml` with the variables that it gives them, as a runner would. The
//! steps that use GitHub's own actions are passed over.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use yaml_rust2::{Yaml, YamlLoader};

use super::comment_api::{CommentApi, WRITING_TOKEN};
use crate::common::{BINARY, Ran, Sandbox, in_project};

pub fn action() -> Yaml {
    let text = std::fs::read_to_string(in_project("action.yml")).unwrap();
    YamlLoader::load_from_str(&text).unwrap().remove(0)
}

pub struct Job {
    pub sandbox: Sandbox,
    pub api: CommentApi,
    /// The value of each expression, such as `inputs.base`.
    pub context: BTreeMap<String, String>,
    pub event: &'static str,
}

impl Job {
    /// A pull request's job, which uses the action by the tag of a release. Programs that would
    /// change this machine only note how they were called.
    pub fn new() -> Job {
        let mut job = Job {
            sandbox: Sandbox::new(),
            api: CommentApi::start(),
            context: BTreeMap::new(),
            event: "pull_request",
        };
        for (name, input) in action()["inputs"].as_hash().unwrap() {
            let default = input["default"].as_str().unwrap_or_default();
            job.set(&format!("inputs.{}", name.as_str().unwrap()), default);
        }
        job.set("inputs.token", WRITING_TOKEN);
        job.set("github.action_ref", "v1.2.3");
        job.set("github.action_repository", "makers/spgbench");
        job.set("github.event.pull_request.number", "7");
        job.sandbox
            .sh("mkdir -p stubs checkout release/bin")
            .exits(0);
        let noted = format!(
            r#"echo "${{0##*/}} $*" >>{}"#,
            job.sandbox.path("calls").display()
        );
        job.script("stubs/apt-get", &noted);
        job.script("stubs/apt-cache", "echo listed");
        job.script("stubs/dpkg-query", "exit 1");
        job.script("stubs/sudo", r#"exec "$@""#);
        let install = format!(r#"mkdir -p "${{!#}}/bin" && ln -s {BINARY} "${{!#}}/bin""#);
        job.script("stubs/cargo", &format!("{noted}\n{install}"));
        job.script(
            "release/bin/spgbench",
            &format!("{noted}\nexec {BINARY} \"$@\""),
        );
        let tarball = "spgbench-$(uname -m)-unknown-linux-gnu-v1.2.3.tar.gz";
        let folder = "makers/spgbench/releases/download/v1.2.3";
        let publish = format!(
            "mkdir -p {folder} && tar -czf {folder}/{tarball} release && cd {folder} && \
             sha256sum {tarball} > {tarball}.sha256"
        );
        job.sandbox.sh(&publish).exits(0);
        job
    }

    fn script(&self, name: &str, body: &str) {
        self.sandbox.write(name, format!("#!/bin/bash\n{body}\n"));
        let runnable = PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(self.sandbox.path(name), runnable).unwrap();
    }

    pub fn set(&mut self, expression: &str, value: &str) {
        self.context.insert(expression.into(), value.into());
    }

    /// What the first step that failed did, or else the last. A step with a condition runs after a
    /// failure too, once the first has succeeded.
    pub fn run(&mut self) -> Ran {
        self.context.retain(|name, _| !name.starts_with("steps."));
        self.sandbox
            .write("summary", "")
            .write("path", "")
            .write("calls", "");
        let action = action();
        let steps = action["runs"]["steps"].as_vec().unwrap().iter();
        let mut steps = steps.filter(|step| step["run"].as_str().is_some());
        let mut result = self.run_step(steps.next().unwrap());
        let is_planned = result.code == Some(0);
        for step in steps.filter(|_| is_planned) {
            if result.code == Some(0) {
                result = self.run_step(step);
            } else if step["if"].as_str().is_some() {
                self.run_step(step).exits(1);
            }
        }
        result
    }

    fn run_step(&mut self, step: &Yaml) -> Ran {
        let sandbox = self.sandbox.write("output", "");
        let added = sandbox.read("path").replace('\n', ":");
        let stubs = sandbox.path("stubs").display().to_string();
        let mut command = sandbox.shell(step["run"].as_str().unwrap());
        command
            .current_dir(sandbox.path("checkout"))
            .env(
                "PATH",
                format!("{added}{stubs}:{}", std::env::var("PATH").unwrap()),
            )
            .env("NO_PROXY", "*")
            .env("no_proxy", "*")
            .env("GITHUB_ACTION_PATH", in_project(""))
            .env("GITHUB_API_URL", &self.api.url)
            .env("GITHUB_EVENT_NAME", self.event)
            .env("GITHUB_OUTPUT", sandbox.path("output"))
            .env("GITHUB_PATH", sandbox.path("path"))
            .env(
                "GITHUB_SERVER_URL",
                format!("file://{}", sandbox.path("").display()),
            )
            .env("GITHUB_STEP_SUMMARY", sandbox.path("summary"))
            .env("RUNNER_TEMP", sandbox.path("tmp"))
            .envs([
                ("GITHUB_JOB", "index-build"),
                ("GITHUB_REPOSITORY", "team/extension"),
                ("GITHUB_RUN_ATTEMPT", "1"),
                ("GITHUB_RUN_ID", "1"),
                ("GITHUB_WORKFLOW", "Benchmarks"),
                ("RUNNER_ARCH", "X64"),
                ("RUNNER_OS", "Linux"),
            ]);
        for (name, value) in step["env"].as_hash().unwrap() {
            let expression = value.as_str().unwrap().trim_matches(['$', '{', '}', ' ']);
            let value = self.context.get(expression).cloned().unwrap_or_default();
            command.env(name.as_str().unwrap(), value);
        }
        let ran = command.output().unwrap().into();
        for line in sandbox.read("output").lines() {
            let (name, value) = line.split_once('=').unwrap();
            let id = step["id"].as_str().unwrap();
            self.set(&format!("steps.{id}.outputs.{name}"), value);
        }
        ran
    }
}
