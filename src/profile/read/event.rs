//! The names of events, and the choice among them.

/// Which event to read, where a file has several.
#[derive(Debug, Clone, Copy, Default)]
pub enum EventChoice<'a> {
    #[default]
    First,
    /// This one if the file has it, and otherwise the first.
    Preferably(&'a str),
    Only(&'a str),
}

impl<'a> EventChoice<'a> {
    /// For the flag `--event`.
    pub fn asked(name: Option<&'a str>) -> EventChoice<'a> {
        name.map_or(EventChoice::First, EventChoice::Only)
    }

    /// The choice for a profile that is to be compared with one of `event`.
    pub fn beside(self, event: Option<&'a str>) -> EventChoice<'a> {
        match (self, event) {
            (EventChoice::First, Some(event)) => EventChoice::Preferably(event),
            _ => self,
        }
    }
}

/// Whether the periods of the event are nanoseconds.
pub fn is_clock(event: &str) -> bool {
    ["cpu-clock", "task-clock"].contains(&bare(event).as_str())
}

pub fn measures_time(event: &str) -> bool {
    is_clock(event) || ["cycles", "cpu-cycles"].contains(&bare(event).as_str())
}

/// A processor with several types of core has each event once for each. `cpu_atom/cycles/P` and
/// `cpu_core/cycles/P` are both `cycles:P`.
pub fn on_any_core(event: &str) -> String {
    let is_core = |unit: &str| {
        ["cpu_", "armv", "apple_"]
            .iter()
            .any(|start| unit.starts_with(start))
    };
    let Some((_, rest)) = event.split_once('/').filter(|(unit, _)| is_core(unit)) else {
        return event.to_string();
    };
    match rest.split_once('/') {
        Some((name, "")) => name.to_string(),
        Some((name, modifiers)) => format!("{name}:{}", modifiers.trim_start_matches(':')),
        None => event.to_string(),
    }
}

/// Without its core type, its modifiers as in `cycles:u`, or its terms as in `cycles/freq=99/`.
pub fn bare(event: &str) -> String {
    let event = on_any_core(event);
    let is_modifier = |letter| "ukhpIGHPSDWebR".contains(letter);
    let name = match event.rsplit_once(':') {
        Some((name, modifiers)) if modifiers.chars().all(is_modifier) => name,
        _ => &event,
    };
    match name.split_once('/') {
        Some((start, terms)) if terms.contains('=') && start != "cpu" => start.to_string(),
        _ => name.to_string(),
    }
}

/// Whether two events are of the same thing, in the same code. `cycles:u` leaves out the kernel, and
/// `cpu_atom/cycles/` the other cores.
pub fn count_the_same(a: &str, b: &str) -> bool {
    let population = |event: &str| {
        let anywhere = on_any_core(event);
        let modifiers = anywhere.strip_prefix(&bare(event)).unwrap_or_default();
        let modifiers = modifiers.rsplit([':', '/']).next().unwrap_or_default();
        let one_side = ['u', 'k'].map(|side| modifiers.contains(side));
        let one_side = Some(one_side).filter(|[user, kernel]| user != kernel);
        let core = event.split_once('/').filter(|_| anywhere != event);
        (
            bare(event),
            one_side,
            core.map(|(core, _)| core.to_string()),
        )
    };
    population(a) == population(b)
}

/// The members of `anon group { a, b }` or of `a, b`, or else the one event.
pub fn members(group: &str) -> Vec<String> {
    let list = group.split_once('{').map_or(group, |(_, list)| list);
    let names = list.trim_end_matches('}').split(", ");
    names.map(|name| name.trim().to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_event_have_one_bare_name() {
        for spelling in [
            "cycles:ppp",
            "cpu_atom/cycles/P",
            "cpu_core/cycles:u/",
            "armv8_cortex_a72/cycles/",
            "cycles/period=1000/u",
        ] {
            assert_eq!(bare(spelling), "cycles", "{spelling}");
        }
        assert_eq!(bare("sched:sched_switch"), "sched:sched_switch");
    }

    #[test]
    fn user_code_alone_or_one_type_of_core_is_another_population() {
        for (other, is_same) in [
            ("cycles:P", true),
            ("cycles:uk", true),
            ("cycles:u", false),
            ("cycles/period=1000/k", false),
            ("cpu_atom/cycles/", false),
        ] {
            assert_eq!(count_the_same("cycles", other), is_same, "{other}");
        }
    }
}
