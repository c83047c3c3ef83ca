//! The GitHub Action's scripts, against local files and a comment API on loopback.

mod comment_api;
mod job;

use comment_api::{BOT, Comment, WRITING_TOKEN};
use job::{Job, action};

use crate::common::{Sandbox, in_project, program, skip};
use crate::shared::servers_root;

const PASSING: &str = "[[benchmark]]\nname = 'ranges'\nrows = 1000\nopt = 'labels'\n\
                       runs = 1\nrequire-identical = true\n";

/// No toggle makes a build a hundred times faster.
fn failing() -> String {
    PASSING.replace("1000", "12000") + "require-speedup = { labels = 99 }\nno-profile = true\n"
}

fn job_with(benchmarks: &str) -> Option<Job> {
    program("jq").and(program("curl"))?;
    let job = Job::new();
    job.sandbox.write("checkout/spgbench.toml", benchmarks);
    Some(job)
}

#[test]
fn one_comment_follows_the_result_of_each_push() {
    let Some(mut job) = job_with(PASSING) else {
        return;
    };
    job.run().exits(0);
    let [first] = &job.api.bodies_by(BOT)[..] else {
        panic!("one comment")
    };
    assert!(first.contains("spgbench passed 1 benchmark"), "{first}");
    assert!(job.sandbox.read("summary").starts_with("**spgbench passed"));

    // Ours is then on the second page, behind others that have its marker.
    let copy = Comment {
        author: "someone".into(),
        body: first.clone(),
    };
    job.api
        .comments
        .lock()
        .unwrap()
        .splice(..0, vec![copy; 100]);
    for (benchmarks, code, result, words) in [
        (failing(), 3, "fail", "spgbench failed 1 of 1"),
        ("wrong".into(), 2, "error", "could not run the check"),
    ] {
        job.sandbox.write("checkout/spgbench.toml", benchmarks);
        job.run().exits(code);
        assert_eq!(job.context["steps.check.outputs.result"], result);
        let ours = job.api.bodies_by(BOT);
        assert!(ours.len() == 1 && ours[0].contains(words), "{ours:?}");
    }
    assert!(job.api.bodies_by("someone").iter().all(|it| it == first));

    job.set("inputs.shard", "1/2");
    job.run().exits(2);
    assert_eq!(job.api.bodies_by(BOT).len(), 2);
}

#[test]
fn without_the_right_to_write_it_still_gates() {
    for (benchmarks, code) in [(PASSING.into(), 0), (failing(), 3)] {
        let Some(mut job) = job_with(&benchmarks) else {
            return;
        };
        job.set("inputs.token", "token-of-a-fork");
        job.run()
            .exits(code)
            .says("::notice::No comment was written");
        assert!(job.api.bodies_by(BOT).is_empty());
        assert!(job.sandbox.read("summary").contains("| ranges "));
    }
}

#[test]
fn a_release_with_another_checksum_is_never_run() {
    let Some(mut job) = job_with(PASSING) else {
        return;
    };
    job.set("inputs.sha256", &"0".repeat(64));
    job.run().exits(1).says("not that of the input sha256");
    job.set("inputs.sha256", "");
    job.sandbox
        .sh("echo >> makers/*/releases/download/*/*.gz")
        .exits(0);
    job.run().exits(1).says("not the published one");
    assert_eq!(job.sandbox.read("calls"), "");
    assert!(job.api.bodies_by(BOT)[0].contains("could not run the check"));
}

#[test]
fn without_a_release_it_compiles_once() {
    for reference in ["main", "v9.9.9"] {
        let Some(mut job) = job_with(PASSING) else {
            return;
        };
        job.set("github.action_ref", reference);
        for compiles in [true, false] {
            job.run().exits(0);
            let calls = job.sandbox.read("calls");
            assert_eq!(
                calls.contains("cargo install --locked --path ."),
                compiles,
                "{calls}"
            );
            assert_eq!(
                job.context.contains_key("steps.install.outputs.is-new"),
                compiles
            );
        }
        job.set("inputs.version", "9.9.9");
        job.run().exits(1).says("need a release");
    }
}

#[test]
fn it_installs_the_server_of_the_file_or_of_the_input() {
    let servers =
        "# server = '/usr/lib/postgresql/13/bin'\nserver = '/usr/lib/postgresql/16/bin'\n";
    let Some(mut job) = job_with(&format!("{servers}{PASSING}")) else {
        return;
    };
    for (input, version) in [("", 16), ("17", 17)] {
        job.set("inputs.postgresql", input);
        job.run().exits(0);
        let calls = job.sandbox.read("calls");
        let wanted = format!("lld valgrind postgresql-{version} postgresql-server-dev-{version}\n");
        assert!(calls.contains(&wanted), "{calls}");
        assert_eq!(
            calls.contains("--server=/usr/lib/postgresql/17/bin"),
            version == 17
        );
    }
}

#[test]
fn no_input_is_read_as_code_and_only_the_last_step_has_the_token() {
    let action = action();
    let steps = action["runs"]["steps"].as_vec().unwrap();
    for (at, step) in steps.iter().enumerate() {
        assert!(!step["run"].as_str().unwrap_or_default().contains("${{"));
        assert_eq!(
            format!("{step:?}").contains("inputs.token"),
            at == steps.len() - 1
        );
    }
    for input in action["inputs"].as_hash().unwrap().keys() {
        let Some(mut job) = job_with(PASSING) else {
            return;
        };
        let touch = format!("touch {}", job.sandbox.path("ran").display());
        let code = format!("a[$({touch})]\"; {touch}; `{touch}`'\nfolder=/");
        job.set(&format!("inputs.{}", input.as_str().unwrap()), &code);
        let ran = job.run();
        assert!(!job.sandbox.path("ran").exists(), "{input:?}");
        assert!(job.context.values().all(|value| value != "/"), "{input:?}");
        assert!(!format!("{ran:?}").contains(WRITING_TOKEN));
    }
}

#[test]
fn a_job_that_has_the_secrets_is_refused() {
    let Some(mut job) = job_with(PASSING) else {
        return;
    };
    job.event = "pull_request_target";
    job.run().exits(1).says("use pull_request");
}

/// actionlint reads only workflows, so it gets the action's steps as those of one.
#[test]
fn actionlint_and_shellcheck_find_nothing() {
    let tools = format!("{}/lint/bin", servers_root());
    if !std::path::Path::new(&tools).exists() {
        return skip("actionlint and shellcheck").unwrap_or_default();
    }
    let read = |file: &str| std::fs::read_to_string(in_project(file)).unwrap();
    let mut workflow = "on:\n  workflow_call:\n    inputs:\n".to_string();
    for input in action()["inputs"].as_hash().unwrap().keys() {
        workflow += &format!("      {}: {{type: string}}\n", input.as_str().unwrap());
    }
    workflow += "jobs:\n action:\n  runs-on: ubuntu-24.04\n";
    workflow += read("action.yml")
        .split_once("using: composite\n")
        .unwrap()
        .1;
    let guide = read("docs/guides/ci.md");
    let example = guide.split("```yaml\n").nth(1).unwrap().split("```").next();
    let sandbox = Sandbox::new();
    sandbox
        .write("action.yml", workflow)
        .write("guide.yml", example.unwrap());
    let lint = format!(
        "PATH={tools}:$PATH && actionlint action.yml guide.yml && cd {} && \
         actionlint .github/workflows/*.yml && shellcheck -x action/* packaging/*",
        in_project("").display()
    );
    sandbox.sh(&lint).exits(0);
}
