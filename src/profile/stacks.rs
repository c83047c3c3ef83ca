//! Weighted call stacks. Memory follows the number of distinct stacks and names.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::function::Function;
use super::names::clean;

/// Folded files separate frames with `;`, so in a name it is written as this look-alike.
const SEMICOLON_IN_NAME: &str = "\u{37E}";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameId(u32);

#[derive(Debug, Clone, Default)]
pub struct Stacks {
    names: Vec<String>,
    /// By every spelling seen, so that a name is cleaned once.
    ids: FxHashMap<Box<[u8]>, FrameId>,
    /// Root first.
    weights: FxHashMap<Box<[FrameId]>, f64>,
}

impl Stacks {
    pub fn frame(&mut self, spelling: &[u8]) -> FrameId {
        if let Some(id) = self.ids.get(spelling) {
            return *id;
        }
        let name = clean(&String::from_utf8_lossy(spelling).replace(SEMICOLON_IN_NAME, ";"));
        let id = *self.ids.entry(name.as_bytes().into()).or_insert_with(|| {
            self.names.push(name);
            FrameId(self.names.len() as u32 - 1)
        });
        self.ids.insert(spelling.into(), id);
        id
    }

    pub fn name(&self, frame: FrameId) -> &str {
        &self.names[frame.0 as usize]
    }

    /// `frames` is root first and not empty.
    pub fn add(&mut self, frames: &[FrameId], weight: f64) {
        if let Some(sum) = self.weights.get_mut(frames) {
            *sum += weight;
        } else if weight > 0.0 {
            self.weights.insert(frames.into(), weight);
        }
    }

    pub fn add_named(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>, weight: f64) {
        let frames: Vec<FrameId> = names
            .into_iter()
            .map(|name| self.frame(name.as_ref().as_bytes()))
            .collect();
        self.add(&frames, weight);
    }

    pub fn distinct(&self) -> usize {
        self.weights.len()
    }

    pub fn total(&self) -> f64 {
        self.weights.values().sum()
    }

    /// About what the stacks take once each is a list of names.
    pub fn written_bytes(&self) -> u64 {
        const BESIDE_EACH_NAME: usize = 24;
        let frames = self.weights.keys().flatten();
        frames
            .map(|frame| (self.name(*frame).len() + BESIDE_EACH_NAME) as u64)
            .sum()
    }

    /// With the same frames, so that a `FrameId` of ours holds there too.
    pub(super) fn without_stacks(&self) -> Stacks {
        Stacks {
            names: self.names.clone(),
            ids: self.ids.clone(),
            weights: FxHashMap::default(),
        }
    }

    /// Each stack by name with its weight, in alphabetical order.
    pub fn sorted(&self) -> Vec<(Vec<&str>, f64)> {
        let named = |frames: &[FrameId]| frames.iter().map(|frame| self.name(*frame)).collect();
        let mut stacks: Vec<(Vec<&str>, f64)> = self
            .weights
            .iter()
            .map(|(frames, weight)| (named(frames), *weight))
            .collect();
        stacks.sort_by(|a, b| a.0.cmp(&b.0));
        stacks
    }

    /// Each stack, root first, with its weight. Unlike `sorted`, it takes no memory.
    pub fn iter(&self) -> impl Iterator<Item = (&[FrameId], f64)> {
        self.weights
            .iter()
            .map(|(frames, weight)| (&**frames, *weight))
    }

    /// Adds the stacks of `other`, with each name passed through `rename`.
    pub fn add_all<'a>(&mut self, other: &'a Stacks, rename: impl Fn(&'a str) -> &'a str) {
        let names = other.names.iter();
        let ours: Vec<FrameId> = names
            .map(|name| self.frame(rename(name).as_bytes()))
            .collect();
        for (frames, weight) in other.iter() {
            let frames: Vec<FrameId> = frames.iter().map(|frame| ours[frame.0 as usize]).collect();
            self.add(&frames, weight);
        }
    }

    pub fn renamed<'a>(&'a self, rename: impl Fn(&'a str) -> &'a str) -> Stacks {
        let mut renamed = Stacks::default();
        renamed.add_all(self, rename);
        renamed
    }

    pub(super) fn functions(&self) -> Vec<Function> {
        let mut own = vec![0.0; self.names.len()];
        let mut total = vec![0.0; self.names.len()];
        // A function that recurs counts once in a stack.
        let mut last_counted_in = vec![usize::MAX; self.names.len()];
        for (stack, (frames, weight)) in self.weights.iter().enumerate() {
            if let Some(leaf) = frames.last() {
                own[leaf.0 as usize] += weight;
            }
            for frame in frames.iter().map(|frame| frame.0 as usize) {
                if last_counted_in[frame] != stack {
                    last_counted_in[frame] = stack;
                    total[frame] += weight;
                }
            }
        }
        let all = self.total();
        let function = |frame: usize| Function {
            symbol: self.names[frame].clone(),
            self_percent: own[frame] / all * 100.0,
            total_percent: Some(total[frame] / all * 100.0),
        };
        (0..self.names.len())
            .filter(|frame| total[*frame] > 0.0)
            .map(function)
            .collect()
    }

    pub fn fold(names: &[&str]) -> String {
        names
            .iter()
            .map(|name| name.replace(';', SEMICOLON_IN_NAME))
            .collect::<Vec<_>>()
            .join(";")
    }

    pub fn to_folded(&self) -> String {
        let mut folded = String::new();
        for (names, weight) in self.sorted() {
            folded += &format!("{} {weight}\n", Stacks::fold(&names));
        }
        folded
    }
}

/// Stacks as a JSON file holds them.
#[derive(Serialize, Deserialize)]
struct Stored {
    names: Vec<String>,
    /// Root first, as places in `names`, with the weight.
    stacks: Vec<(Vec<u32>, f64)>,
}

impl Serialize for Stacks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = |frames: &[FrameId]| Vec::from_iter(frames.iter().map(|frame| frame.0));
        let mut stacks = Vec::from_iter(self.iter().map(|(it, weight)| (numbers(it), weight)));
        stacks.sort_by(|a, b| a.0.cmp(&b.0));
        let names = self.names.clone();
        Stored { names, stacks }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Stacks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Stacks, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let mut stacks = Stacks::default();
        let ids = Vec::from_iter(stored.names.iter().map(|it| stacks.frame(it.as_bytes())));
        for (numbers, weight) in stored.stacks {
            let frames = numbers.iter().map(|at| ids.get(*at as usize).copied());
            match frames.collect::<Option<Vec<FrameId>>>() {
                Some(frames) if !frames.is_empty() => stacks.add(&frames, weight),
                _ => return Err(serde::de::Error::custom("a stack names no known frame")),
            }
        }
        Ok(stacks)
    }
}
