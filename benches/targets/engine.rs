//! The engine's speed beside real servers', and what each built-in workload costs.

use spgbench::stats::median;
use spgbench::workload::builtin;

use crate::common::{BINARY, RANGES, Server, build_command, cost, number, once};
use crate::shared::{DEBIAN, NEWEST};

pub fn against_servers() {
    let mut servers = [DEBIAN, NEWEST].map(|version| {
        (
            version,
            Server::start(version, &RANGES.replace('N', "100000")),
            Vec::new(),
        )
    });
    let mut engine = Vec::new();
    for _ in 0..3 {
        engine.push(number(&once("")["wall_seconds"]));
        servers
            .iter_mut()
            .for_each(|(_, server, times)| times.push(server.time_build()));
    }
    let whole = cost(build_command(BINARY, "--opt=all"));
    let engine = median(engine);
    println!(
        "one baseline build {engine:.1} s; the default command {:.0} s and {:.0} MB (target 500)",
        whole.seconds, whole.megabytes
    );
    for (version, _, times) in servers {
        let server = median(times);
        println!(
            "PostgreSQL {version} {server:.1} s: one build {:.2} times that (target \
             1.25), the command {:.1} times (target 15)",
            engine / server,
            whole.seconds / server
        );
    }
}

pub fn workloads() {
    for recipe in builtin::all()
        .unwrap()
        .iter()
        .filter(|recipe| recipe.name != builtin::DEFAULT)
    {
        let whole = cost(build_command(BINARY, &recipe.name));
        let answer = crate::common::output(crate::common::command(
            BINARY,
            &format!("show {}", crate::common::scratch("run").display()),
        ));
        println!(
            "{}: {:.0} s (target 60), {:.0} MB\n{answer}",
            recipe.name, whole.seconds, whole.megabytes
        );
    }
}
