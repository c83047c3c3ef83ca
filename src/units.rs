//! Numbers as people read them.

/// From two minutes on it has two units, as in `3 min 18 s`: a decimal would read as a clock's time.
pub fn seconds(seconds: f64) -> String {
    let in_two_units = |small_seconds: f64, per_large: u64, [large, small]: [&str; 2]| {
        let total = (seconds / small_seconds).round() as u64;
        match (count(total / per_large), total % per_large) {
            (whole, 0) => format!("{whole} {large}"),
            (whole, rest) => format!("{whole} {large} {rest} {small}"),
        }
    };
    match seconds {
        120.0..7200.0 => in_two_units(1.0, 60, ["min", "s"]),
        7200.0..172_800.0 => in_two_units(60.0, 60, ["h", "min"]),
        172_800.0..864_000.0 => in_two_units(3600.0, 24, ["days", "h"]),
        _ => {
            let (unit, per_second) = time_unit(seconds);
            format!("{} {unit}", three_digits(seconds * per_second))
        }
    }
}

/// The unit that suits a time, and how many of it make a second.
pub fn time_unit(seconds: f64) -> (&'static str, f64) {
    match seconds {
        ..0.9995e-3 => ("us", 1e6),
        ..0.9995 => ("ms", 1e3),
        ..120.0 => ("s", 1.0),
        ..7200.0 => ("minutes", 1.0 / 60.0),
        ..172_800.0 => ("hours", 1.0 / 3600.0),
        _ => ("days", 1.0 / 86_400.0),
    }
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

/// Three digits, with a sign in front.
pub fn signed(value: f64) -> String {
    let sign = if value < 0.0 { '-' } else { '+' };
    format!("{sign}{}", three_digits(value.abs()))
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl ToString>, conjunction: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        return last;
    }
    format!("{} {conjunction} {last}", items.join(", "))
}

/// A name that occurs several times gets its number each time, as `a#2`.
pub fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut counts = std::collections::HashMap::new();
    let with_number = |name| {
        (
            name,
            *counts.entry(name).and_modify(|it| *it += 1).or_insert(1),
        )
    };
    let all = Vec::from_iter(names.map(with_number));
    let label = |(name, number): (&str, usize)| match counts[name] {
        1 => name.into(),
        _ => format!("{name}#{number}"),
    };
    all.into_iter().map(label).collect()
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

/// An interval of ratios. Where percentages would be too large to grasp, it is said in words.
pub fn change_interval(low: f64, high: f64) -> String {
    /// An interval around "no change" whose ends are this factor apart says nothing.
    const SAYS_NOTHING: f64 = 100.0;
    const SAID_AS_FACTOR: f64 = 10.0;
    if low < 1.0 && high > 1.0 && high >= SAYS_NOTHING * low {
        "too wide to tell".into()
    } else if low >= SAID_AS_FACTOR {
        format!("{} to {} times as much", amount(low), amount(high))
    } else if high >= SAID_AS_FACTOR {
        format!("{} to {} times as much", change(low), amount(high))
    } else {
        format!("{} to {}", change(low), change(high))
    }
}

/// As many digits of a hash as git shows in a large project.
pub fn short_commit(hash: &str) -> String {
    format!("{hash:.10}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_interval_is_said_in_words() {
        for (low, high, said) in [
            (0.9, 1.2, "-10.0% to +20.0%"),
            (0.01, 0.02, "-99.0% to -98.0%"),
            (0.0003, 3162.91, "too wide to tell"),
            (-0.5, 2.5, "too wide to tell"),
            (0.5, f64::INFINITY, "too wide to tell"),
            (0.95, 16.0, "-5.0% to 16.0 times as much"),
            (1.2, 3162.91, "+20.0% to 3,163 times as much"),
            (12.0, 14.0, "12.0 to 14.0 times as much"),
        ] {
            assert_eq!(change_interval(low, high), said);
        }
    }

    #[test]
    fn units_follow_the_size() {
        assert_eq!(
            [2.5e-5, 0.1234, 19.2, 9000.0].map(seconds),
            ["25.0 us", "123 ms", "19.2 s", "2 h 30 min"]
        );
        assert_eq!(
            [198.0, 179.7, 200_000.0, 1e7].map(seconds),
            ["3 min 18 s", "3 min", "2 days 8 h", "116 days"]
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
