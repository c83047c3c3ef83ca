//! Whether verdicts survive linking the same objects in another order.

use crate::common::{BINARY, build_command, comparison, compile, json, number};

pub fn run() {
    let shuffled = (1..=4).map(|seed| {
        compile(
            &format!("relinked-{seed}"),
            &format!("-- -C link-arg=-Wl,--shuffle-sections=.text*={seed}"),
        )
    });
    let binaries: Vec<_> = shuffled.chain([BINARY.into()]).collect();
    for (workload, toggles) in [
        (
            "range-series --rows 30000 --runs 1",
            &["control", "memset", "procinfo", "labels", "is-reset", "all"][..],
        ),
        (
            "count-scan --rows 1M --runs 48",
            &["is-reset", "is-reset-late", "no-reset"],
        ),
    ] {
        let runs: Vec<_> = binaries
            .iter()
            .map(|binary| json(build_command(binary, &format!("{workload} --no-profile"))))
            .collect();
        println!("{workload}, in {} binaries", runs.len());
        for toggle in toggles {
            let found: Vec<_> = runs
                .iter()
                .map(|run| comparison(run, toggle, "cpu"))
                .collect();
            let percents = |key: &'static str| {
                found
                    .iter()
                    .map(move |found| 100.0 * (number(&found[key]) - 1.0))
            };
            let (lowest, highest) = (
                percents("ratio").fold(f64::MAX, f64::min),
                percents("ratio").fold(f64::MIN, f64::max),
            );
            let width = percents("high")
                .zip(percents("low"))
                .map(|(high, low)| high - low)
                .sum::<f64>()
                / runs.len() as f64;
            let verdicts: Vec<_> = found
                .iter()
                .filter_map(|found| found["verdict"].as_str())
                .collect();
            println!(
                "  {toggle:14} {lowest:+.1}% to {highest:+.1}%: spread {:.1} points, mean \
                 interval {width:.1} wide; {}",
                highest - lowest,
                verdicts.join(" ")
            );
        }
    }
}
