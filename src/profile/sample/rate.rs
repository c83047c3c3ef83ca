//! How often and for how long the samplers sample.

/// Just off 1 kHz, so as not to beat against anything that runs every millisecond.
pub const ENGINE_HZ: u64 = 997;
/// A server's first build is sampled and also gives a wall time, so sampling must cost very little.
pub const SERVER_HZ: u64 = 499;
/// For a build that must not notice us.
pub const GENTLE_HZ: u64 = 97;
/// A short build is repeated until its profile has this many samples, unless `--samples` is given.
pub const ENOUGH_SAMPLES: u64 = 1000;
