//! How often and for how long the samplers sample.

/// Just off 1 kHz, so as not to beat against anything that runs every millisecond.
pub const ENGINE_HZ: u64 = 997;
/// A server's first build is sampled and also gives a wall time, so sampling must cost very little.
pub const SERVER_HZ: u64 = 499;
/// For a build that must not notice us.
pub const GENTLE_HZ: u64 = 97;
/// A short build is repeated until its profile has this many samples, unless `--samples` is given.
pub const ENOUGH_SAMPLES: u64 = 1000;
/// The fewest builds whose samples have a spread.
pub const PROFILED_BUILDS: usize = 3;

/// The rate at which `PROFILED_BUILDS` of this many CPU seconds give the `samples`. They are not
/// timed, so it may cost a few percent.
pub fn server_hz_for(samples: u64, build_seconds: f64) -> u64 {
    // Builds after the first are often a little quicker.
    const MARGIN: f64 = 1.25;
    let needed = MARGIN * samples as f64 / (PROFILED_BUILDS as f64 * build_seconds);
    let rates = [SERVER_HZ, ENGINE_HZ, 1499];
    let enough = rates.into_iter().find(|hz| *hz as f64 >= needed);
    enough.unwrap_or(1999)
}
