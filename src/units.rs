//! Numbers as people read them.

pub fn seconds(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "us"),
        ..1.0 => (seconds * 1e3, "ms"),
        ..120.0 => (seconds, "s"),
        ..7200.0 => (seconds / 60.0, "minutes"),
        ..172_800.0 => (seconds / 3600.0, "hours"),
        _ => (seconds / 86_400.0, "days"),
    };
    format!("{} {unit}", three_digits(value))
}

pub fn bytes(bytes: u64) -> String {
    let scale = (bytes.max(1).ilog2() / 10).min(4);
    match scale {
        0 => format!("{bytes} B"),
        _ => format!(
            "{} {}",
            three_digits(bytes as f64 / 1024f64.powi(scale as i32)),
            ["kB", "MB", "GB", "TB"][scale as usize - 1]
        ),
    }
}

pub fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// Whole from 100 on.
pub fn amount(value: f64) -> String {
    if value < 100.0 {
        three_digits(value)
    } else {
        count(value.round() as u64)
    }
}

/// `1 row`, `2,000 rows`.
pub fn plural(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

/// A share from 0 to 1, in percent.
pub fn share(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A ratio as a signed change.
pub fn change(ratio: f64) -> String {
    let percent = 100.0 * (ratio - 1.0);
    let decimals = if percent.abs() < 1.0 || percent < -99.0 {
        2
    } else {
        1
    };
    format!("{percent:+.decimals$}%")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_follow_the_size() {
        assert_eq!(
            [2.5e-5, 0.1234, 19.2, 9000.0].map(seconds),
            ["25.0 us", "123 ms", "19.2 s", "2.50 hours"]
        );
        assert_eq!(
            [0, 8192, 11 << 20].map(bytes),
            ["0 B", "8.00 kB", "11.0 MB"]
        );
        assert_eq!(
            [plural(1, "row"), plural(1_234_567, "row")],
            ["1 row", "1,234,567 rows"]
        );
        assert_eq!(
            [0.8, 1.005, 0.001].map(change),
            ["-20.0%", "+0.50%", "-99.90%"]
        );
    }
}
