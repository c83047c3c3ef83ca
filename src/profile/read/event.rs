//! The names of perf's events.

/// Whether the periods of the event are nanoseconds.
pub fn is_clock(event: &[u8]) -> bool {
    event.starts_with(b"cpu-clock") || event.starts_with(b"task-clock")
}

/// A processor with several types of core has each event once for each, as in `cpu_atom/cycles/`.
pub fn on_any_core(event: &[u8]) -> &[u8] {
    let core_types: [&[u8]; 3] = [b"cpu_", b"armv", b"apple_"];
    match memchr::memchr(b'/', event) {
        Some(slash) if core_types.iter().any(|start| event.starts_with(start)) => &event[slash..],
        _ => event,
    }
}
