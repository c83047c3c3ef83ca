//! The Firefox Profiler's format. A timeline becomes its processes, with their samples at their
//! real times. A profile has no times, so its stacks are laid end to end in alphabetical order.

use fxprof_processed_profile::{
    CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, MarkerFieldFlags, MarkerFieldFormat,
    MarkerLocations, MarkerTiming, Profile as Export, ReferenceTimestamp, SamplingInterval,
    StackHandle, StaticSchemaMarker, StaticSchemaMarkerField, StringHandle, ThreadHandle,
    Timestamp,
};

use crate::error::{Context, Result};
use crate::profile::Profile;
use crate::record::{LoadedRun, NamedSpan, ProcessRole, Timeline};

const SAMPLES_IF_UNKNOWN: f64 = 100_000.0;

/// A phase or a wait.
struct TimeRange {
    kind: StringHandle,
    name: StringHandle,
}

impl StaticSchemaMarker for TimeRange {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "TimeRange";
    const LOCATIONS: MarkerLocations = MarkerLocations::MARKER_CHART
        .union(MarkerLocations::MARKER_TABLE)
        .union(MarkerLocations::TIMELINE_OVERVIEW);
    const CHART_LABEL: Option<&'static str> = Some("{marker.data.name}");
    const TABLE_LABEL: Option<&'static str> = Some("{marker.name}: {marker.data.name}");
    const FIELDS: &'static [StaticSchemaMarkerField] = &[StaticSchemaMarkerField {
        key: "name",
        label: "Name",
        format: MarkerFieldFormat::String,
        flags: MarkerFieldFlags::SEARCHABLE,
    }];

    fn name(&self, _export: &mut Export) -> StringHandle {
        self.kind
    }

    fn category(&self, _export: &mut Export) -> CategoryHandle {
        CategoryHandle::OTHER
    }

    fn string_field_value(&self, _field: u32) -> StringHandle {
        self.name
    }

    fn number_field_value(&self, _field: u32) -> f64 {
        unreachable!("its one field is a string")
    }
}

pub fn render(profiles: &[Profile]) -> Result<String> {
    let mut export = Exporter::new(0.0, 0.001);
    profiles.iter().for_each(|it| export.add_profile(it));
    export.finish()
}

/// Each variant's build starts at zero, so that they lie side by side.
pub fn render_run(opened: &LoadedRun) -> Result<String> {
    let sampled_timeline = |profile: &Profile| {
        let timeline = opened.timeline(&profile.title);
        timeline.filter(|timeline| timeline.has_samples())
    };
    let timelines = opened.profiles.iter().filter_map(sampled_timeline);
    let interval = timelines.map(|it| it.sample_seconds).reduce(f64::min);
    let started = opened.run.metadata.started.as_ref();
    let started = started.and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let started = started.map_or(0.0, |started| started.as_millisecond() as f64);
    let mut export = Exporter::new(started, interval.unwrap_or(0.001));
    for profile in &opened.profiles {
        match sampled_timeline(profile) {
            Some(timeline) => export.add_timeline(&profile.title, timeline),
            None => export.add_profile(profile),
        }
    }
    export.finish()
}

fn time(seconds: f64) -> Timestamp {
    Timestamp::from_millis_since_reference(1000.0 * seconds)
}

struct Exporter {
    out: Export,
    /// The time that a sample of weight one stands for.
    interval_seconds: f64,
    profiles: u32,
}

impl Exporter {
    /// `started` is in milliseconds since 1970.
    fn new(started: f64, interval_seconds: f64) -> Exporter {
        let interval = SamplingInterval::from_nanos((interval_seconds * 1e9) as u64);
        let started = ReferenceTimestamp::from_millis_since_unix_epoch(started);
        let mut out = Export::new("spgbench", started, interval);
        out.set_symbolicated(true);
        Exporter {
            out,
            interval_seconds,
            profiles: 0,
        }
    }

    fn finish(self) -> Result<String> {
        serde_json::to_string(&self.out).or_fail("cannot write the Firefox profile")
    }

    /// With its one thread. The viewer hides most threads unless told otherwise.
    fn add_process(&mut self, name: &str, pid: u32, from: f64) -> ThreadHandle {
        let process = self.out.add_process(name, pid, time(from));
        let thread = self.out.add_thread(process, pid, time(from), true);
        self.out.set_thread_name(thread, name);
        self.out.add_initial_visible_thread(thread);
        thread
    }

    fn stack(&mut self, thread: ThreadHandle, names: &[impl AsRef<str>]) -> Option<StackHandle> {
        let mut frames = Vec::new();
        for name in names {
            frames.push(FrameInfo {
                frame: Frame::Label(self.out.intern_string(name.as_ref())),
                category_pair: CategoryHandle::OTHER.into(),
                flags: FrameFlags::empty(),
            });
        }
        self.out.intern_stack_frames(thread, frames.into_iter())
    }

    fn add_profile(&mut self, profile: &Profile) {
        self.profiles += 1;
        let thread = self.add_process(&profile.title, self.profiles, 0.0);
        let stacks = profile.stacks_or_leaves();
        // Weights are whole numbers there, and ours may be nanoseconds or fractions.
        let all_samples = profile.samples.map_or(SAMPLES_IF_UNKNOWN, |it| it as f64);
        let per_weight = all_samples / stacks.total();
        let mut elapsed = 0.0;
        for (names, weight) in stacks.sorted() {
            let stack = self.stack(thread, &names);
            let samples = (weight * per_weight).round().max(1.0);
            let at = time(elapsed * self.interval_seconds);
            self.out
                .add_sample(thread, at, stack, CpuDelta::ZERO, samples as i32);
            elapsed += samples;
        }
    }

    fn add_timeline(&mut self, variant: &str, timeline: &Timeline) {
        // A longer build's samples were thinned out, and so weigh more.
        let weight = (timeline.sample_seconds / self.interval_seconds).round() as i32;
        let cpu = CpuDelta::from_millis(1000.0 * timeline.sample_seconds);
        for track in &timeline.processes {
            let Some((first, last)) = track.spans.first().zip(track.spans.last()) else {
                continue;
            };
            let name = format!("{variant}: {}", track.name);
            let thread = self.add_process(&name, track.pid as u32, first.from);
            self.out.set_thread_end_time(thread, time(last.to()));
            for sample in &track.samples {
                let stack = self.stack(thread, &timeline.stacks[sample.stack]);
                self.out
                    .add_sample(thread, time(sample.at.into()), stack, cpu, weight);
            }
            if track.role == ProcessRole::Leader {
                for phase in &timeline.phases {
                    self.add_marker(thread, "Phase", phase);
                }
            }
            for wait in track.long_waits() {
                self.add_marker(thread, "Wait", &wait);
            }
        }
    }

    fn add_marker(&mut self, thread: ThreadHandle, kind: &str, span: &NamedSpan) {
        let marker = TimeRange {
            kind: self.out.intern_string(kind),
            name: self.out.intern_string(&span.name),
        };
        let timing = MarkerTiming::Interval(time(span.from), time(span.to));
        self.out.add_marker(thread, timing, marker);
    }
}
