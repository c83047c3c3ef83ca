//! pprof's format: the messages of `profile.proto` that hold stacks, under gzip.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::model::Profile;
use super::stacks::{FrameId, Stacks};
use crate::os::machine::memory_left;
use crate::{limits, units};

/// A sample can take two bytes in the file and 48 in memory, in a list with room to spare.
const DECODED_GROWTH: u64 = 48;

#[derive(Message)]
pub struct PprofFile {
    #[prost(message, repeated, tag = "1")]
    pub sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    pub functions: Vec<Function>,
    /// Other messages give a text by its place here. The first is empty.
    #[prost(string, repeated, tag = "6")]
    pub strings: Vec<String>,
    #[prost(int64, tag = "14")]
    pub default_sample_type: i64,
}

#[derive(Message)]
pub struct ValueType {
    #[prost(int64, tag = "1")]
    pub name: i64,
    #[prost(int64, tag = "2")]
    pub unit: i64,
}

#[derive(Message)]
pub struct Sample {
    /// Leaf first.
    #[prost(uint64, repeated, tag = "1")]
    pub location_ids: Vec<u64>,
    /// One for each sample type.
    #[prost(int64, repeated, tag = "2")]
    pub values: Vec<i64>,
}

#[derive(Message)]
pub struct Location {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    /// The innermost inlined function comes first.
    #[prost(message, repeated, tag = "4")]
    pub lines: Vec<Line>,
}

#[derive(Message)]
pub struct Line {
    #[prost(uint64, tag = "1")]
    pub function_id: u64,
}

#[derive(Message)]
pub struct Function {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(int64, tag = "2")]
    pub name: i64,
}

impl PprofFile {
    /// `Ok(None)` if the bytes under the gzip are something else.
    pub fn read(gzipped: impl Read) -> Result<Option<PprofFile>, String> {
        let mut bytes = Vec::new();
        let mut unpacked = GzDecoder::new(gzipped).take(limits::PPROF_BYTES + 1);
        let read = unpacked.read_to_end(&mut bytes);
        read.map_err(|cause| format!("cannot be unpacked: {cause}"))?;
        if bytes.len() as u64 > limits::PPROF_BYTES {
            let limit = units::bytes(limits::PPROF_BYTES);
            return Err(format!("unpacks to more than the limit of {limit}"));
        }
        if DECODED_GROWTH * bytes.len() as u64 > memory_left() {
            return Err("may need more memory than is left".into());
        }
        let file = PprofFile::decode(&*bytes).ok();
        Ok(file.filter(|file| !file.sample_types.is_empty() && !file.strings.is_empty()))
    }

    pub fn text(&self, place: i64) -> &str {
        let text = usize::try_from(place)
            .ok()
            .and_then(|at| self.strings.get(at));
        text.map_or("", String::as_str)
    }

    /// With the samples, their time and the instructions, as far as the profile has each.
    pub fn of(profile: &Profile) -> PprofFile {
        let sampled = profile.stacks_or_leaves();
        let mut columns = Vec::new();
        if !profile.is_counted {
            let mut add = |name, unit, whole: f64| {
                columns.push((name, unit, &*sampled, whole / sampled.total()));
            };
            if let Some(samples) = profile.samples {
                add("samples", "count", samples as f64);
            }
            match profile.seconds {
                Some(seconds) => add("cpu", "nanoseconds", 1e9 * seconds),
                None => add("share", "billionths", 1e9),
            }
        }
        let default = columns.len().saturating_sub(1);
        if let Some(counted) = profile.work.as_ref().and_then(|work| work.stacks.as_ref()) {
            columns.push(("instructions", "count", counted, 1.0));
        }

        let mut writer = Writer::default();
        writer.text("");
        let mut values: std::collections::BTreeMap<Vec<u64>, Vec<i64>> = Default::default();
        for (column, (name, unit, stacks, scale)) in columns.iter().enumerate() {
            let (name, unit) = (writer.text(name), writer.text(unit));
            writer.file.sample_types.push(ValueType { name, unit });
            if column == default {
                writer.file.default_sample_type = name;
            }
            for (frames, weight) in stacks.iter() {
                let row = values.entry(writer.locations(stacks, frames));
                row.or_insert(vec![0; columns.len()])[column] = (weight * scale).round() as i64;
            }
        }
        for (location_ids, values) in values {
            writer.file.samples.push(Sample {
                location_ids,
                values,
            });
        }
        writer.file
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        let written = gzip.write_all(&self.encode_to_vec());
        written
            .and_then(|()| gzip.finish())
            .expect("memory can be written to")
    }
}

#[derive(Default)]
struct Writer {
    file: PprofFile,
    /// A function and its one location share an id.
    ids: FxHashMap<String, u64>,
}

impl Writer {
    fn text(&mut self, text: &str) -> i64 {
        self.file.strings.push(text.into());
        self.file.strings.len() as i64 - 1
    }

    fn locations(&mut self, stacks: &Stacks, frames: &[FrameId]) -> Vec<u64> {
        let names = frames.iter().rev().map(|frame| stacks.name(*frame));
        names.map(|name| self.location(name)).collect()
    }

    fn location(&mut self, symbol: &str) -> u64 {
        if let Some(id) = self.ids.get(symbol) {
            return *id;
        }
        let (id, name) = (self.ids.len() as u64 + 1, self.text(symbol));
        self.ids.insert(symbol.into(), id);
        self.file.functions.push(Function { id, name });
        let lines = vec![Line { function_id: id }];
        self.file.locations.push(Location { id, lines });
        id
    }
}
