//! The measurements behind `docs/internals/figures.md`. Each runs its peer in the same minute and prints a
//! ratio, since seconds on a shared machine mean little. `cargo bench -- NAME` runs one.

mod budgets;
mod bulk;
mod calibration;
mod causes;
mod check;
mod common;
mod engine;
mod forecast;
mod hunts;
mod inspect;
mod layouts;
mod leads;
mod likeness;
mod reading;
mod relink;
mod sampler;
mod sampling_cost;
mod servers;
#[path = "../../tests/shared/mod.rs"]
mod shared;
mod source;
mod turns;

const BENCHMARKS: &[(&str, fn())] = &[
    ("engine", engine::against_servers),
    ("workloads", engine::workloads),
    ("sorts", engine::sorts),
    ("scan-memory", engine::scan_memory),
    ("inspect", inspect::run),
    ("bulk", bulk::speed),
    ("bulk-radix", bulk::radix),
    ("bulk-index", bulk::index),
    ("servers", servers::run),
    ("turns", turns::turns),
    ("equal-code", turns::equal_code),
    ("planted", turns::planted),
    ("budgets", budgets::run),
    ("check", check::run),
    ("published", layouts::published),
    ("causes-engine", causes::in_the_engine),
    ("causes-cost", causes::cost),
    ("causes-edits", causes::of_edits),
    ("leads", leads::published),
    ("leads-followed", leads::followed),
    ("hunt-gist", hunts::gist),
    ("hunt-planted", hunts::planted),
    ("hunt-itself", hunts::itself),
    ("forecast", forecast::run),
    ("sampler", sampler::run),
    ("sampling-cost", sampling_cost::run),
    ("likeness", likeness::run),
    ("calibration", calibration::run),
    ("relink", relink::run),
    ("profiles", reading::profiles),
    ("compare", reading::comparison),
    ("rows", reading::rows),
];

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let names: Vec<&str> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    assert!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the benchmarks are: {}",
        names.join(", ")
    );
    for (name, run) in BENCHMARKS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("== {name}");
        run();
    }
}
