//! Text files in encodings other than UTF-8: refused unless declared, and then read exactly.

use serde_json::json;

use crate::common::{Sandbox, variant};
use crate::postgres::{NEWEST, bindir};
use crate::running::QUICK;

/// "Łódź" in Windows-1250. Windows-1252 reads it as "£ódŸ".
const TOWN: &[u8] = b"\xA3\xF3d\x9F";

/// `template` with that town for each `@`.
fn with_town(template: &str) -> Vec<u8> {
    let parts: Vec<&[u8]> = template.split('@').map(str::as_bytes).collect();
    parts.join(TOWN)
}

#[test]
fn every_reader_refuses_an_undeclared_encoding_with_its_line_and_the_flag() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    for file in ["f.sql", "f.toml", "f.txt"] {
        sandbox.write(file, with_town("\n-- @\n"));
    }
    let index = format!("--index 'CREATE INDEX ON t (k)' --server {server}");
    for command in [
        "build f.toml".into(),
        "build --data f.txt --type text".into(),
        "scale --data f.txt --type text --rows 1,2".into(),
        format!("build f.sql --server {server}"),
        format!("build --queries f.sql --server {server}"),
        format!("build --writes f.sql --server {server}"),
        format!("sweep f.sql --vary work_mem=1MB,2MB --server {server}"),
        format!("hunt --type text --setup f.sql {index}"),
        "bisect f.sql --good a --bad b".into(),
        "show f.txt".into(),
        "compare f.txt f.txt".into(),
    ] {
        let ran = sandbox.run(&command).exits(2);
        ran.says(", line 2: this line is not UTF-8")
            .says("--encoding");
        sandbox
            .run(&format!("{command} --encoding klingon"))
            .exits(2)
            .says("name of an encoding");
    }
}

#[test]
#[ignore = "slow"]
fn sql_files_are_read_as_the_flag_or_their_own_declaration_says() {
    let Some(server) = bindir(NEWEST) else { return };
    // Each statement divides by zero unless its town has the right letters.
    let check = "1 / (U&'\\0141\\00F3d\\017A' = '@')::int";
    let table = format!("CREATE TABLE towns AS SELECT {check} AS k;");
    for (declaration, flag) in [
        ("", "--encoding windows-1250"),
        ("SET client_encoding = 'WIN1250';\n", ""),
        ("SET NAMES 'WIN1250';\n", "--encoding koi8-r"),
    ] {
        let sandbox = Sandbox::new();
        for (file, sql) in [
            ("w.sql", format!("{table} CREATE INDEX ON towns (k)")),
            ("setup.sql", table.clone()),
            ("q.sql", format!("SELECT k FROM towns WHERE k = {check}")),
            ("writes.sql", format!("INSERT INTO towns SELECT {check}")),
        ] {
            sandbox.write(file, with_town(&format!("{declaration}{sql}")));
        }
        let options = format!("--server pg={server} {QUICK} {flag} --json");
        let run = sandbox
            .run(&format!(
                "build w.sql --queries q.sql --writes writes.sql {options}"
            ))
            .json();
        let built = variant(&run, "pg");
        assert_eq!(
            [&built["queries"]["count"], &built["queries"]["wrong"]],
            [&json!(1), &json!([])]
        );
        assert!(built["writes"].is_object());
        let shape = "shape:type=integer+rows=100";
        sandbox
            .run(&format!("build {shape} --setup setup.sql {options}"))
            .exits(0);
    }
}

#[test]
fn rows_in_a_named_encoding_are_those_of_the_same_file_in_utf8() {
    let sandbox = Sandbox::new();
    sandbox
        .write("utf8.txt", "Łódź\nx\n")
        .write("1250.txt", with_town("@\nx\n"));
    let digest = |arguments: &str| {
        let command = format!("build --type text --opt none {QUICK} --json --data {arguments}");
        sandbox.run(&command).json()["workload"]["digest"].take()
    };
    let expected = digest("utf8.txt");
    assert_eq!(digest("1250.txt --encoding WIN1250"), expected);
    assert_ne!(digest("1250.txt --encoding WIN1252"), expected);
}

#[test]
fn profiles_are_read_in_the_named_encoding() {
    let sandbox = Sandbox::new();
    sandbox
        .write("before", with_town("main;@ 3\nmain;other 1\n"))
        .write("after", with_town("main;@ 1\nmain;other 3\n"));
    for command in ["show before", "compare before after"] {
        let command = format!("{command} --json --encoding windows-1250");
        sandbox.run(&command).exits(0).says("\"Łódź\"");
    }
}

#[test]
fn a_file_in_utf8_is_not_garbled_by_the_encoding_of_another() {
    Sandbox::new()
        .write(
            "w.sql",
            "CREATE TABLE t AS SELECT 'žluťoučký' s; CREATE INDEX ON t (s)",
        )
        .run("build w.sql --encoding windows-1250 --server postgresql:///none")
        .exits(2)
        .says("w.sql reads as UTF-8, but --encoding says windows-1250");
}
