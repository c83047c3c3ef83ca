//! Which of several settings or index definitions is the best, and its SQL.

use std::collections::BTreeMap;

use super::sections::{Section, Table, cell};
use crate::record::choice::{CRITERIA, Candidate, Measured};
use crate::record::sweep::{Axis, Cell, Sweep, cell_name};
use crate::record::{Quantity, Run};
use crate::units::{self, list};

/// The settings that bear on a build and that `SET` can change. The configuration takes any.
const SESSION_SETTINGS: &str = "default_toast_compression effective_cache_size \
    effective_io_concurrency gin_pending_list_limit io_combine_limit maintenance_io_concurrency \
    maintenance_work_mem max_parallel_maintenance_workers max_parallel_workers \
    min_parallel_table_scan_size parallel_leader_participation synchronous_commit temp_buffers \
    wal_compression work_mem";
/// One that measured this many times worse than another is not recommended, even if that is unproven.
const DOUBTFUL_FACTOR: f64 = 1.25;

struct Entry {
    name: String,
    /// Entries with the same number were timed in one run.
    run: usize,
    candidate: Candidate,
}

/// Two or more ways to build an index on the same rows.
pub struct Choice {
    /// For a sweep: the values that all of them share, such as `rows=1M`.
    pub shared: String,
    entries: Vec<Entry>,
}

enum Winner<'a> {
    /// Each of the others is shown to be worse in something, and it in nothing.
    One(&'a Entry),
    /// The first is shown to be worse in nothing, nor better than the others in anything.
    Tie(Vec<&'a Entry>),
    /// This one is shown to be worse in nothing, but measured far worse than the rival.
    Unclear {
        doubted: &'a Entry,
        rival: &'a Entry,
        quantity: Quantity,
    },
    /// Each is worse than another in something.
    TradeOff,
}

impl Choice {
    fn new(shared: String, entries: Vec<Entry>) -> Option<Choice> {
        let first = &entries.first()?.candidate;
        let differ = entries.iter().any(|it| !it.candidate.is_built_like(first));
        differ.then_some(Choice { shared, entries })
    }

    /// `None` unless the variants have the same code, and differ in settings or definitions.
    pub fn of_run(run: &Run) -> Option<Choice> {
        if !run.comparisons.has_build_times() {
            return None;
        }
        let entry = |candidate: Candidate| Entry {
            name: candidate.variant.clone(),
            run: 0,
            candidate,
        };
        let entries = Candidate::all_of(run, &[]).into_iter().map(entry);
        Choice::new(String::new(), entries.collect())
    }

    /// One for each table that the sweep built on. The table of the longest build comes first.
    pub fn of_sweep(sweep: &Sweep) -> Vec<Choice> {
        let axes = sweep.axes.iter().cloned();
        let (chosen, given): (Vec<Axis>, Vec<Axis>) = axes.partition(|it| is_chosen(sweep, it));
        let mut tables: BTreeMap<(String, u64), Vec<Entry>> = BTreeMap::new();
        for (run, cell) in sweep.cells.iter().enumerate() {
            let values = cell_name(&chosen, &cell.values);
            for candidate in &cell.candidates {
                let name = match (values.is_empty(), cell.comparisons.has_build_times()) {
                    (true, _) => candidate.variant.clone(),
                    (false, false) => values.clone(),
                    (false, true) => format!("{} at {values}", candidate.variant),
                };
                // One variable may shape both the table and the index.
                let table = (cell_name(&given, &cell.values), candidate.rows);
                let entries = tables.entry(table).or_default();
                entries.push(Entry {
                    name,
                    run,
                    candidate: candidate.clone(),
                });
            }
        }
        let tables = tables.into_iter();
        let mut choices: Vec<Choice> = tables
            .filter_map(|((shared, _), entries)| Choice::new(shared, entries))
            .collect();
        let longest = |choice: &Choice| {
            let times = choice.entries.iter().map(Entry::seconds);
            times.fold(0.0, f64::max)
        };
        choices.sort_by(|a, b| longest(b).total_cmp(&longest(a)));
        choices
    }

    /// The variant that the sentence names first.
    pub fn favourite(&self) -> Option<&str> {
        Some(&self.named().first()?.candidate.variant)
    }

    /// Those that no other is shown to beat in any of these, the best in the first of them first.
    fn unbeaten(&self, quantities: &[Quantity]) -> Vec<&Entry> {
        let is_beaten = |entry: &Entry, quantity: Quantity| {
            self.entries.iter().any(|it| it.beats(entry, quantity))
        };
        let mut unbeaten = Vec::from_iter(self.entries.iter());
        unbeaten.retain(|entry| !quantities.iter().any(|it| is_beaten(entry, *it)));
        let order = match quantities {
            [only] => *only,
            _ => Quantity::BuildTime,
        };
        let cost = |entry: &Entry| {
            entry
                .value(order)
                .map_or(f64::MAX, |it| order.times_worse(it))
        };
        unbeaten.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        unbeaten
    }

    fn winner(&self) -> Winner<'_> {
        let unbeaten = self.unbeaten(&CRITERIA);
        let Some(favourite) = unbeaten.iter().find(|it| self.doubt(it).is_none()) else {
            let doubt = unbeaten.first().and_then(|it| self.doubt(it));
            return doubt.unwrap_or(Winner::TradeOff);
        };
        let is_level = |other: &&Entry| {
            other.name != favourite.name && !CRITERIA.iter().any(|it| favourite.beats(other, *it))
        };
        let level = Vec::from_iter(self.entries.iter().filter(is_level));
        if level.is_empty() {
            return Winner::One(favourite);
        }
        Winner::Tie([vec![*favourite], level].concat())
    }

    /// Why an entry that nothing is shown to beat should not be recommended all the same.
    fn doubt<'a>(&'a self, doubted: &'a Entry) -> Option<Winner<'a>> {
        let mut pairs = self
            .entries
            .iter()
            .flat_map(|rival| CRITERIA.map(|it| (rival, it)));
        pairs.find_map(|(rival, quantity)| {
            let ratio = doubted.value(quantity)? / rival.value(quantity)?;
            let unclear = Winner::Unclear {
                doubted,
                rival,
                quantity,
            };
            (quantity.times_worse(ratio) > DOUBTFUL_FACTOR).then_some(unclear)
        })
    }

    /// The leader in each quantity in which any two differ.
    fn leaders(&self) -> Vec<(&Entry, Vec<Quantity>)> {
        let mut leaders: Vec<(&Entry, Vec<Quantity>)> = Vec::new();
        for quantity in CRITERIA {
            let unbeaten = self.unbeaten(&[quantity]);
            let Some(leader) = unbeaten.first() else {
                continue;
            };
            if unbeaten.len() == self.entries.len() {
                continue;
            }
            match leaders.iter_mut().find(|(it, _)| it.name == leader.name) {
                Some((_, quantities)) => quantities.push(quantity),
                None => leaders.push((leader, vec![quantity])),
            }
        }
        leaders
    }

    fn named(&self) -> Vec<&Entry> {
        match self.winner() {
            Winner::One(best) => vec![best],
            Winner::Tie(tied) => vec![tied[0]],
            Winner::Unclear { .. } => Vec::new(),
            Winner::TradeOff => self.leaders().into_iter().map(|(it, _)| it).collect(),
        }
    }

    pub fn sentence(&self) -> String {
        let statement = &self.entries[0].candidate.statement;
        let mut statements = self.entries.iter().map(|it| &it.candidate.statement);
        let what = if statements.all(|it| it == statement) {
            "settings"
        } else {
            "definitions"
        };
        let mut among = format!("Of {} {what}", self.entries.len());
        if !self.shared.is_empty() {
            among += &format!(" at {}", self.shared);
        }
        match self.winner() {
            Winner::One(best) => {
                let wins = |quantity: &Quantity| {
                    self.entries
                        .iter()
                        .all(|other| other.name == best.name || best.beats(other, *quantity))
                };
                let strengths = CRITERIA
                    .into_iter()
                    .filter(wins)
                    .map(|it| self.strength(it));
                let reason = match list(strengths, "and") {
                    none if none.is_empty() => none,
                    some => format!(", which {some}"),
                };
                format!("{among}, the best is {}{reason}.", best.with_figures())
            }
            Winner::Tie(tied) => format!(
                "{among}, {} looks best, but cannot be told from {}.",
                tied[0].with_figures(),
                match &tied[1..] {
                    [next] => next.with_figures(),
                    others => units::plural(others.len(), "other"),
                }
            ),
            Winner::Unclear {
                doubted,
                rival,
                quantity,
            } => format!(
                "{among}, the best is not known: {} may be far worse than {} in {}, and more \
                 rounds would tell.",
                doubted.with_figures(),
                rival.with_figures(),
                quantity.name()
            ),
            Winner::TradeOff => {
                let strengths = |(entry, quantities): (&Entry, Vec<Quantity>)| {
                    let strengths = quantities.iter().map(|it| self.strength(*it));
                    format!("{} {}", entry.with_figures(), list(strengths, "and"))
                };
                let all: Vec<String> = self.leaders().into_iter().map(strengths).collect();
                format!("{among}, none is best in everything: {}.", all.join("; "))
            }
        }
    }

    fn strength(&self, quantity: Quantity) -> String {
        let strength = match quantity {
            Quantity::Recall => "has the highest recall".into(),
            Quantity::IndexSize => "is smallest".into(),
            _ => format!("{} fastest", quantity.definition().subject),
        };
        match self.unbeaten(&[quantity])[..] {
            [_, next] => format!("{strength} (level with {})", next.name),
            [_, _, _, ..] => format!("{strength} (level with others)"),
            _ => strength,
        }
    }

    /// Of each that the sentence recommends.
    pub fn sql(&self) -> Option<Section> {
        let named = self.named();
        let mut lines = Vec::new();
        for entry in &named {
            if named.len() > 1 {
                lines.push(format!("-- {}", entry.name));
            }
            let Candidate {
                settings,
                statement,
                ..
            } = &entry.candidate;
            lines.extend(settings.iter().map(|(name, value)| set(name, value)));
            lines.push(format!("{};", statement.trim_end().trim_end_matches(';')));
        }
        (!lines.is_empty()).then(|| Section::Sql(lines.join("\n")))
    }

    /// The fastest to build comes first.
    pub fn table(&self) -> Table {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        let row = |entry: &Entry| {
            let figures = CRITERIA.map(|it| cell(entry.value(it), |value| it.in_units(value)));
            [vec![entry.name.clone()], figures.into()].concat()
        };
        let title = match self.shared.as_str() {
            "" => "By build time".into(),
            shared => format!("By build time, at {shared}"),
        };
        let header = [""].into_iter().chain(CRITERIA.map(Quantity::name));
        Table::new(title, header, entries.into_iter().map(row))
    }
}

impl Entry {
    fn value(&self, quantity: Quantity) -> Option<f64> {
        Some(self.candidate.figure(quantity)?.value)
    }

    fn seconds(&self) -> f64 {
        self.value(Quantity::BuildTime).unwrap_or(0.0)
    }

    fn beats(&self, other: &Entry, quantity: Quantity) -> bool {
        let measured = if self.run == other.run {
            Measured::Together
        } else {
            Measured::Apart
        };
        self.candidate.beats(&other.candidate, quantity, measured)
    }

    /// A fast search for nearest neighbours is worth nothing without its recall.
    fn with_figures(&self) -> String {
        match self.value(Quantity::Recall) {
            Some(recall) => format!("{} (recall {})", self.name, units::share(recall)),
            None => self.name.clone(),
        }
    }
}

/// Whether the axis changes how the index is built. The others change the table.
fn is_chosen(sweep: &Sweep, axis: &Axis) -> bool {
    let differ_only_there = |one: &Cell, other: &Cell| {
        let mut values = one.values.iter();
        values.all(|(name, value)| *name == axis.name || other.values.get(name) == Some(value))
    };
    let is_built_otherwise = |one: &Cell, other: &Cell| {
        let mut pairs = one.candidates.iter().zip(&other.candidates);
        pairs.any(|(own, others)| own.variant == others.variant && !own.is_built_like(others))
    };
    axis.name != "workload"
        && sweep.cells.iter().any(|one| {
            let mut others = sweep.cells.iter();
            others.any(|other| differ_only_there(one, other) && is_built_otherwise(one, other))
        })
}

fn set(name: &str, value: &str) -> String {
    let assignment = format!("{name} = '{}'", value.replace('\'', "''"));
    // An extension's settings have a dot.
    if name.contains('.') || SESSION_SETTINGS.split_whitespace().any(|it| it == name) {
        return format!("SET {assignment};");
    }
    format!("-- In postgresql.conf: {assignment}")
}
