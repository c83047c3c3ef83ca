//! A file holds sessions of a profiler, and each session has a part for every event and type of
//! core. The parts of the chosen event make the session's profile.

use rustc_hash::FxHashMap;

use super::bounds::check_events;
use super::event::{EventChoice, bare, on_any_core};
use super::label::Preamble;
use crate::error::{Result, bad_input, unknown_name};
use crate::profile::coverage::Skipped;
use crate::profile::function::Function;
use crate::profile::model::Profile;

#[derive(Default)]
pub struct Part {
    /// As the file spells it. Empty if it names none.
    pub event: String,
    /// How many events a table's 100% stands for.
    pub count: Option<f64>,
    pub profile: Profile,
    /// The second side of `perf diff`.
    pub after: Option<Profile>,
    pub preamble: Preamble,
}

impl Part {
    fn is_on_other_core_than(&self, other: &Part) -> bool {
        let can_be_joined = |part: &Part| {
            let has_weight = part.profile.stacks.is_some() || part.count > Some(0.0);
            has_weight && on_any_core(&part.event) != part.event
        };
        can_be_joined(self)
            && can_be_joined(other)
            && on_any_core(&self.event) == on_any_core(&other.event)
    }
}

/// Never empty.
struct Session(Vec<Part>);

impl Session {
    /// Whether `part` was recorded together with this session's parts.
    fn goes_on_with(&self, part: &Part) -> bool {
        let is_new = |event: &str| !event.is_empty() && event != part.event;
        let is_other_core = |known| part.is_on_other_core_than(known);
        let has_own_label = part.preamble.label.is_some() && self.0[0].preamble.label.is_some();
        !part.event.is_empty()
            && !has_own_label
            && self.0.iter().all(|known| is_new(&known.event))
            && (!part.preamble.has_prose || self.0.iter().any(is_other_core))
    }

    /// A name may leave out the type of core and the modifiers.
    fn named(&self, name: &str) -> Vec<&Part> {
        let spellings: [fn(&str) -> String; 3] = [str::to_string, on_any_core, bare];
        for spell in spellings {
            let parts = self.0.iter().filter(|part| spell(&part.event) == name);
            let parts: Vec<&Part> = parts.collect();
            if !parts.is_empty() {
                return parts;
            }
        }
        Vec::new()
    }

    /// The events, as the file spells them, that make up the chosen one.
    fn chosen(&self, choice: EventChoice) -> Result<Vec<String>> {
        let mut parts = match choice {
            EventChoice::First => Vec::new(),
            EventChoice::Preferably(name) => match self.named(name) {
                none if none.is_empty() => self.named(&bare(name)),
                parts => parts,
            },
            EventChoice::Only(name) => return one_event(self.named(name), name),
        };
        if parts.is_empty() {
            parts = self.0.iter().collect();
        }
        let first = parts[0];
        parts.retain(|part| part.event == first.event || part.is_on_other_core_than(first));
        Ok(events_of(&parts))
    }

    /// Two profiles for a diff, and otherwise one; none if it lacks the event.
    fn into_profiles(self, choice: EventChoice) -> Result<Vec<Profile>> {
        let events = self.chosen(choice)?;
        let label = self.0[0].preamble.label.clone();
        let (chosen, others): (Vec<Part>, Vec<Part>) = self
            .0
            .into_iter()
            .partition(|part| events.contains(&part.event));
        let Some(part) = chosen.into_iter().reduce(join) else {
            return Ok(Vec::new());
        };
        let mut coverage = part.profile.coverage.clone();
        coverage.event = Some(part.event).filter(|event| !event.is_empty());
        for other in others {
            let samples = other.profile.samples.unwrap_or(0);
            coverage.skipped.add(Skipped {
                samples,
                ..other.profile.coverage.skipped
            });
            coverage.other_events.push(other.event);
        }
        let title = label.filter(|_| part.after.is_none()).unwrap_or_default();
        let sides = [part.profile].into_iter().chain(part.after);
        let complete = |profile| Profile {
            title: title.clone(),
            coverage: coverage.clone(),
            ..profile
        };
        Ok(sides.map(complete).collect())
    }
}

fn events_of(parts: &[&Part]) -> Vec<String> {
    parts.iter().map(|part| part.event.clone()).collect()
}

fn one_event(parts: Vec<&Part>, name: &str) -> Result<Vec<String>> {
    let events = events_of(&parts);
    if parts
        .windows(2)
        .any(|pair| !pair[0].is_on_other_core_than(pair[1]))
    {
        return Err(bad_input!(
            "--event {name} could mean {}; name one of them",
            events.join(" or ")
        ));
    }
    Ok(events)
}

/// One event on two types of core.
fn join(first: Part, second: Part) -> Part {
    let (a, b) = (first.profile, second.profile);
    let counts = [first.count, second.count].map(|count| count.unwrap_or(0.0));
    let joined = match a.stacks.zip(b.stacks) {
        Some((mut stacks, more)) => {
            stacks.add_all(&more, |name| name);
            Profile::of_stacks("", stacks)
        }
        None => weighted([a.functions, b.functions], counts),
    };
    Part {
        event: on_any_core(&first.event),
        count: Some(counts.iter().sum()),
        profile: Profile {
            seconds: a.seconds.zip(b.seconds).map(|(a, b)| a + b),
            samples: a.samples.zip(b.samples).map(|(a, b)| a.saturating_add(b)),
            coverage: a.coverage,
            ..joined
        },
        ..first
    }
}

fn weighted(tables: [Vec<Function>; 2], counts: [f64; 2]) -> Profile {
    let mut sums: FxHashMap<String, Function> = FxHashMap::default();
    for (rows, count) in tables.into_iter().zip(counts) {
        let share = count / (counts[0] + counts[1]);
        for row in rows {
            let sum = sums.entry(row.symbol.clone()).or_insert(Function {
                symbol: row.symbol,
                self_percent: 0.0,
                total_percent: None,
            });
            sum.self_percent += share * row.self_percent;
            sum.total_percent = row
                .total_percent
                .map(|total| share * total + sum.total_percent.unwrap_or(0.0));
        }
    }
    Profile::of_functions("", sums.into_values().collect())
}

fn sessions(parts: Vec<Part>) -> Result<Vec<Session>> {
    let mut sessions: Vec<Session> = Vec::new();
    for part in parts {
        match sessions.last_mut() {
            Some(session) if session.goes_on_with(&part) => {
                session.0.push(part);
                check_events(session.0.len()).map_err(|cause| bad_input!("{cause}"))?;
            }
            _ => sessions.push(Session(vec![part])),
        }
    }
    Ok(sessions)
}

/// Each is titled with its label, if it has one. Later sessions follow the event of the first.
pub fn profiles_of(parts: Vec<Part>, choice: EventChoice) -> Result<Vec<Profile>> {
    let mut events: Vec<String> = parts.iter().map(|part| part.event.clone()).collect();
    events.retain(|event| !event.is_empty());
    events.sort();
    events.dedup();
    let mut profiles: Vec<Profile> = Vec::new();
    for session in sessions(parts)? {
        let first_event = profiles
            .first()
            .and_then(|first| first.coverage.event.as_deref());
        let more = session.into_profiles(choice.beside(first_event))?;
        profiles.extend(more);
    }
    match choice {
        EventChoice::Only(_) if events.is_empty() => {
            Err(bad_input!("it names no event; leave out --event"))
        }
        EventChoice::Only(name) if profiles.is_empty() => Err(unknown_name(
            "event",
            name,
            events.iter().map(String::as_str),
        )),
        _ => Ok(profiles),
    }
}
