#![no_main]

use spgbench::testing::profile::{read};
use spgbench::testing::report::{flamegraph};
use spgbench::testing::text::{Lines};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let profiles =
        Lines::new(std::io::Cursor::new(bytes.to_vec()), "fuzz").and_then(read::profiles);
    for profile in profiles.unwrap_or_default() {
        assert!(
            profile
                .functions
                .iter()
                .all(|function| function.self_percent.is_finite())
        );
        flamegraph::single(&profile).unwrap();
    }
});
