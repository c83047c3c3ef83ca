//! The manual is true: its commands run, and its links lead somewhere.

use std::path::PathBuf;

use spgbench::testing::postgres::{OnStop, Session};

use crate::common::{Sandbox, in_project, program};
use crate::postgres::{NEWEST, Server, bindir};
use crate::profiles::perf_script;

fn pages() -> Vec<PathBuf> {
    let docs = walkdir::WalkDir::new(in_project("docs")).into_iter();
    let docs = docs.map(|entry| entry.unwrap().into_path());
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([in_project("README.md")])
        .collect()
}

/// The blocks of a page that are fenced as `language`.
fn blocks(page: &str, language: &str) -> Vec<String> {
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().replace("\\\n", ""))
        .collect()
}

/// The same command on little work.
fn shrunk(command: &str) -> String {
    if command.starts_with("spgbench sweep") {
        return format!("{command} --runs 1 --no-profile");
    }
    // So little work decides no rule.
    if command.starts_with("spgbench gate") {
        return format!("{command} --no-strict");
    }
    if !command.starts_with("spgbench build") {
        return command.replace("spgbench scale", "spgbench scale --runs 1");
    }
    let has_own_rows = [".sql", "--data", "--like-index", "--from"]
        .iter()
        .any(|mark| command.contains(mark));
    let sized = regex::Regex::new(r" --(rows|runs|budget|precision) \S+")
        .unwrap()
        .replace_all(command, "");

    let unprofiled = if command.contains("--no-profile") {
        ""
    } else {
        " --no-profile"
    };
    format!(
        "{sized} --runs 2{}{unprofiled}",
        if has_own_rows { "" } else { " --rows 1500" }
    )
}

/// A folder with all that the manual's commands name.
fn sandbox_for(page: &str, bindir: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let project = in_project("").display().to_string();
    sandbox
        .sh(&format!(
            "mkdir old new reports && ln -s {bindir} old && ln -s {bindir} new \
         && cp -r {project}workloads . && cp -r {project}reports/sample reports"
        ))
        .exits(0);
    sandbox
        .write("trips.csv", "id,lon,lat\n1,8.5,47.4\n")
        .write("words.txt", "one\ntwo\n")
        .write(
            "queries.sql",
            "SELECT * FROM readings WHERE place ~= '(1,2)'",
        )
        .write("inserts.sql", "INSERT INTO t SELECT * FROM t LIMIT 100")
        .write("master.perf", perf_script(&[("f", 2)]))
        .write("patched.perf", perf_script(&[("f", 1)]))
        .write("my.toml", blocks(page, "toml").concat());
    sandbox
}

#[test]
#[ignore = "slow"]
fn the_commands_in_the_manual_succeed() {
    let Some(_) = program("valgrind") else { return };
    let Some((bindir, mut server)) = bindir(NEWEST).zip(Server::start(NEWEST)) else {
        return;
    };
    server.run("CREATE DATABASE shop");
    let shop = server.cluster.address().in_database("shop");
    let orders = "CREATE TABLE orders AS SELECT generate_series(1, 1000) id; \
                  ALTER TABLE orders ADD PRIMARY KEY (id)";
    Session::connect(&shop, "test", OnStop::CarryOn)
        .unwrap()
        .execute(orders)
        .unwrap();
    let environment = format!("PGHOST={} PGUSER=postgres", server.cluster.home().display());
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let sandbox = sandbox_for(&text, &bindir);
        let scripts = blocks(&text, "sh").concat();
        for line in scripts.lines().filter(|line| line.starts_with("spgbench ")) {
            let command = shrunk(line.split(" #").next().unwrap().trim());
            let ran = sandbox.sh(&format!("{environment} {command}"));
            assert_eq!(ran.code, Some(0), "{}: {command}\n{ran:?}", page.display());
        }
    }
}

/// These need a repository, so they are only parsed: outside one, that is their first complaint.
#[test]
fn the_commands_that_compile_have_valid_flags() {
    let sandbox = Sandbox::new();
    let sql = "CREATE TABLE t (k int); CREATE INDEX ON t (k)";
    for file in ["w.sql", "hnsw.sql", "patch-test.sql", "trgm.sql"] {
        sandbox.write(file, sql);
    }
    sandbox.write("setup.sql", "CREATE EXTENSION pg_trgm");
    let mut checked = 0;
    for page in pages() {
        let text = blocks(&std::fs::read_to_string(&page).unwrap(), "text").concat();
        let compiles = |line: &&str| line.contains(" --git ") || line.contains(" --good ");
        for line in text.lines().filter(compiles) {
            sandbox.sh(line).exits(2).says("is not in a git checkout");
            checked += 1;
        }
    }
    assert!(checked >= 10);
}

#[test]
fn links_lead_to_files_and_to_their_headings() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |line: &str| {
        let mut words = line
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.retain(|c| c.is_alphanumeric() || "-_".contains(c));
        words
    };
    for page in pages() {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                file => page.with_file_name(file),
            };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = std::fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|line| anchor(line) == wanted.as_str()),
                    "{}: {}",
                    page.display(),
                    &found[0]
                );
            }
        }
    }
}
