//! Has the linker compress the binary's line tables, which are most of its size. Unlike flags in
//! `.cargo/config.toml`, these hold for `cargo install` too.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        // Valgrind reads zlib but not zstd. With -O2, names that end alike are stored once.
        println!("cargo::rustc-link-arg-bins=-Wl,--compress-debug-sections=zlib,-O2");
    }
}
