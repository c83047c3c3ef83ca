//! This machine's processor, kernel and free memory.

use std::fs::read_to_string;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};

use crate::error::{Result, bad_input};
use crate::units;

/// The value after `key` in a file of `key: value` lines.
pub fn field<'a>(file: &'a str, key: &str) -> Option<&'a str> {
    file.lines().find_map(|line| {
        Some(
            line.strip_prefix(key)?
                .trim_start()
                .strip_prefix(':')?
                .trim(),
        )
    })
}

/// The same, for a value in kB, as bytes.
pub fn bytes_field(file: &str, key: &str) -> Option<u64> {
    Some(field(file, key)?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn processor() -> String {
    let info = read_to_string("/proc/cpuinfo").unwrap_or_default();
    field(&info, "model name")
        .unwrap_or(std::env::consts::ARCH)
        .to_string()
}

pub fn kernel() -> String {
    format!(
        "Linux {}",
        read_to_string("/proc/sys/kernel/osrelease")
            .unwrap_or_default()
            .trim()
    )
}

/// The least of what the machine has free, what our control groups allow, and `ulimit -v`.
pub fn available_memory() -> u64 {
    let free = bytes_field(
        &read_to_string("/proc/meminfo").unwrap_or_default(),
        "MemAvailable",
    );
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = Path::new("/sys/fs/cgroup").join(
        groups
            .lines()
            .find_map(|line| line.strip_prefix("0::/"))
            .unwrap_or(""),
    );
    let files = group
        .ancestors()
        .map(|group| group.join("memory.max"))
        .chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".into()]);
    let caps = files.filter_map(|file| read_to_string(file).ok()?.trim().parse().ok());
    let address_space = getrlimit(Resource::RLIMIT_AS).ok().map(|(soft, _)| soft);
    caps.chain(free)
        .chain(address_space)
        .min()
        .unwrap_or(u64::MAX)
}

/// Refuses work that would be killed halfway.
pub fn require_memory(bytes: u64, what: &str, way_out: &str) -> Result<()> {
    let available = available_memory();
    if bytes > available {
        let (needed, available) = (units::bytes(bytes), units::bytes(available));
        return Err(bad_input!(
            "{what} needs about {needed} of memory and {available} is available; {way_out}"
        ));
    }
    Ok(())
}
