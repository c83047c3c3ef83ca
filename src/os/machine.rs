//! This machine's processor, kernel and free memory.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use nix::sys::resource::{Resource, getrlimit};
use procfs::{CpuInfo, Current, Meminfo};

use crate::error::{Result, bad_input};
use crate::units;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn processor() -> String {
    let info = CpuInfo::current().ok();
    let model = info.as_ref().and_then(|info| info.model_name(0));
    model.unwrap_or(std::env::consts::ARCH).into()
}

pub fn kernel() -> String {
    let release = read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    format!("Linux {}", release.trim())
}

/// The least of what the machine has free, what our control groups allow, and `ulimit -v`.
pub fn available_memory() -> u64 {
    let free = Meminfo::current().ok().and_then(|info| info.mem_available);
    let address_space = getrlimit(Resource::RLIMIT_AS).ok().map(|(soft, _)| soft);
    let limits = [free, group_memory_limit(), address_space];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// Our own resident memory, in bytes.
pub fn memory_in_use() -> u64 {
    own_pages().map_or(0, |pages| pages.resident * procfs::page_size())
}

/// As `available_memory`, less what we hold already.
pub fn memory_left() -> u64 {
    let free = Meminfo::current().ok().and_then(|info| info.mem_available);
    let in_group = group_memory_limit().map(|limit| limit.saturating_sub(memory_in_use()));
    let left_of = |resource, pages: u64| {
        let (limit, _) = getrlimit(resource).ok()?;
        Some(limit.saturating_sub(pages * procfs::page_size()))
    };
    let (all, data) = own_pages().map_or((0, 0), |pages| (pages.size, pages.data));
    let limits = [
        free,
        in_group,
        left_of(Resource::RLIMIT_AS, all),
        left_of(Resource::RLIMIT_DATA, data),
    ];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

fn own_pages() -> Option<procfs::process::StatM> {
    procfs::process::Process::myself().ok()?.statm().ok()
}

/// The lowest limit on our control group and those above it.
fn group_memory_limit() -> Option<u64> {
    let root = Path::new("/sys/fs/cgroup");
    let group = root.join(own_group().unwrap_or_default());
    let version_2 = group.ancestors().map(|group| group.join("memory.max"));
    let version_1 = root.join("memory/memory.limit_in_bytes");
    version_2
        .chain([version_1])
        .filter_map(|file| read_to_string(file).ok()?.trim().parse().ok())
        .min()
}

/// Our place in the one hierarchy of version 2, from its root.
fn own_group() -> Option<PathBuf> {
    let groups = procfs::process::Process::myself().ok()?.cgroups().ok()?;
    let group = groups.into_iter().find(|group| group.hierarchy == 0)?;
    Some(group.pathname.trim_start_matches('/').into())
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
