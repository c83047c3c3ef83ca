//! Our sampler beside perf.

use std::time::Duration;

use nix::sys::signal::Signal;
use spgbench::testing::os::Process;
use spgbench::testing::profile::{
    BinaryCache, BuildProcesses, Profile, Recording, SERVER_HZ, Sampler, aligned, changes, read,
};
use spgbench::testing::text::Lines;

use crate::common::{RANGES, Server, command, output, scratch};
use crate::shared::NEWEST;

/// Without a rate, it waits in the same way and takes no samples.
pub fn sampled_build(
    server: &mut Server,
    hz: Option<u64>,
    binaries: &BinaryCache,
    recording: &mut Recording,
) -> f64 {
    let crew = BuildProcesses::alone(Process(server.session.pid));
    let mut sampler = hz.map(|hz| Sampler::start(&crew, hz, binaries).unwrap());
    let seconds = std::thread::scope(|scope| {
        let building = scope.spawn(|| server.time_build());
        while !building.is_finished() {
            sampler.iter_mut().for_each(Sampler::drain);
            std::thread::sleep(Duration::from_millis(5));
        }
        building.join().unwrap()
    });
    if let Some(sampler) = sampler {
        sampler.finish(None, recording);
    }
    seconds
}

fn print_gaps(reference: &Profile, other: &Profile, rows: usize) {
    let shares = |profile: &Profile| Profile {
        seconds: None,
        ..profile.clone()
    };
    let mut gaps = changes(&shares(reference), &shares(&aligned(reference, other)));
    gaps.sort_by(|a, b| {
        b.before_percent
            .max(b.after_percent)
            .total_cmp(&a.before_percent.max(a.after_percent))
    });
    gaps.truncate(rows);
    gaps.iter().for_each(|gap| {
        println!(
            "{:>6.1} {:>6.1}  {}",
            gap.before_percent, gap.after_percent, gap.symbol
        )
    });
    println!(
        "largest gap {:.1} points",
        gaps.iter().map(|gap| gap.delta.abs()).fold(0.0, f64::max)
    );
}

pub fn run() {
    let mut server = Server::start(NEWEST, &RANGES.replace('N', "100000"));
    let (data, mut recording) = (scratch("perf.data"), Recording::default());
    let binaries = BinaryCache::default();
    // Both watch the same build, at rates that do not beat against each other.
    let mut perf = command(
        "perf",
        &format!(
            "record --quiet -e cpu-clock -F 1201 -p {} -o {}",
            server.session.pid,
            data.display()
        ),
    )
    .spawn()
    .unwrap();
    std::thread::sleep(Duration::from_secs(1));
    sampled_build(&mut server, Some(SERVER_HZ), &binaries, &mut recording);
    Process::from(&perf).signal(Signal::SIGINT);
    perf.wait().unwrap();
    let report = output(command(
        "perf",
        &format!("report --stdio -i {}", data.display()),
    ));
    let by_perf =
        read::profiles(Lines::new(std::io::Cursor::new(report), "perf").unwrap()).unwrap();
    let ours = Profile::of_stacks("ours", recording.stacks);
    println!("  perf   ours  (target: within 3 points)");
    print_gaps(&by_perf[0], &ours, 10);
}
