//! The manual is true: its commands run, its links lead somewhere, and its schema is today's.

use std::path::PathBuf;

use crate::common::{Sandbox, in_project, program};
use crate::postgres::{NEWEST, Server, bindir};
use crate::profiles::perf_script;

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(in_project("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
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
    if !command.starts_with("spgbench build") {
        return command.replace("spgbench scale", "spgbench scale --runs 1");
    }
    let has_own_rows = [".sql", "--data", "--like-index"]
        .iter()
        .any(|mark| command.contains(mark));
    let sized = regex::Regex::new(r" --(rows|runs) \S+")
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

#[test]
fn the_commands_in_the_manual_run() {
    let Some(((bindir, mut server), _)) = bindir(NEWEST)
        .zip(Server::start(NEWEST))
        .zip(program("valgrind"))
    else {
        return;
    };
    server.run("CREATE TABLE orders AS SELECT generate_series(1, 1000) id; ALTER TABLE orders ADD PRIMARY KEY (id)");
    for page in pages() {
        let (sandbox, text) = (Sandbox::new(), std::fs::read_to_string(&page).unwrap());
        let project = in_project("").display().to_string();
        sandbox.sh(&format!("mkdir old new reports && ln -s {bindir} old && ln -s {bindir} new && cp -r {project}workloads . && cp -r {project}reports/sample reports")).exits(0);
        sandbox
            .write("trips.csv", "id,lon,lat\n1,8.5,47.4\n")
            .write("words.txt", "one\ntwo\n")
            .write(
                "queries.sql",
                "SELECT * FROM readings WHERE place ~= '(1,2)'",
            );
        sandbox
            .write("master.perf", perf_script(&[("f", 2)]))
            .write("patched.perf", perf_script(&[("f", 1)]));
        sandbox.write("my.toml", blocks(&text, "toml").concat());
        for line in blocks(&text, "sh")
            .iter()
            .flat_map(|block| block.lines())
            .filter(|line| line.starts_with("spgbench "))
        {
            let command = shrunk(line.split(" #").next().unwrap().trim());
            let environment = format!("PGHOST={} PGUSER=postgres", server.cluster.home().display());
            let ran = sandbox.sh(&format!(
                "{environment} {}",
                command.replace("postgresql:///shop", "postgresql:///postgres")
            ));
            // On so little work a gate may go any way, but it must understand its rules.
            let allowed: &[i32] = if command.starts_with("spgbench gate") {
                &[0, 3, 4]
            } else {
                &[0]
            };
            assert!(
                allowed.contains(&ran.code.unwrap()),
                "{}: {command}\n{ran:?}",
                page.display()
            );
        }
    }
}

#[test]
fn links_lead_to_files() {
    let link = regex::Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    for page in pages() {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&found[1]).exists(),
                "{}: {}",
                page.display(),
                &found[1]
            );
        }
    }
}

#[test]
fn the_stored_schema_is_current() {
    let stored = std::fs::read_to_string(in_project("docs/run.schema.json")).unwrap();
    assert!(
        Sandbox::new().run("schema").out == stored,
        "run `spgbench schema > docs/run.schema.json`"
    );
}
