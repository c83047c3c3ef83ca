//! Time per phase, and what else the server's log lines tell about a build.

use std::time::Instant;

use super::connect::Notice;
use crate::record::Phase;

/// The moments at which a phase was seen to begin.
#[derive(Debug, Default)]
pub struct Timeline(Vec<(Instant, String)>);

impl Timeline {
    pub fn enter(&mut self, at: Instant, phase: &str) {
        if self.0.last().is_none_or(|(_, current)| current != phase) {
            self.0.push((at, phase.to_string()));
        }
    }

    /// For servers before 12, which have no progress view.
    pub fn from_trace_sort(notices: &[Notice]) -> Timeline {
        let mut timeline = Timeline::default();
        let mut names = [
            "building index: scanning table",
            "building index: sorting live tuples",
            "building index: loading tuples in tree",
        ];
        for Notice { at, text, .. } in notices {
            if text.starts_with("begin datum sort") {
                names = [
                    "index validation: scanning index",
                    "index validation: sorting tuples",
                    "index validation: scanning table",
                ];
            }
            let is_leaders = !text.contains("of worker ") || text.contains("of worker -1");
            let step = [
                text.starts_with("begin "),
                text.contains(" starting"),
                text.contains(" done"),
            ]
            .iter()
            .position(|found| *found);
            if let Some(step) =
                step.filter(|step| is_leaders && (*step == 0 || text.starts_with("performsort")))
            {
                timeline.enter(*at, names[step]);
            }
        }
        timeline
    }

    /// The first phase is taken to begin with the build, and the last to end with it.
    pub fn phases(&self, start: Instant, end: Instant) -> Vec<Phase> {
        let mut phases: Vec<Phase> = Vec::new();
        for (nth, (at, name)) in self.0.iter().enumerate() {
            let until = self.0.get(nth + 1).map_or(end, |(next, _)| *next);
            let seconds = until
                .min(end)
                .saturating_duration_since(if nth == 0 { start } else { *at })
                .as_secs_f64();
            match phases.iter_mut().find(|phase| phase.name == *name) {
                Some(phase) => phase.seconds += seconds,
                None => phases.push(Phase {
                    name: name.clone(),
                    seconds,
                }),
            }
        }
        phases
    }
}

#[derive(Debug, Clone, Default)]
pub struct Logged {
    pub temp_bytes: u64,
    pub workers_requested: u32,
    /// Those that reported on a sort.
    pub workers_heard: u32,
    pub sorted_on_disk: bool,
    pub for_user: Vec<String>,
}

fn number_after(text: &str, lead: &str) -> Option<u64> {
    text.split_once(lead)?
        .1
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

fn number_before(text: &str, trail: &str) -> Option<u64> {
    text.split_once(trail)?.0.rsplit(' ').next()?.parse().ok()
}

impl Logged {
    pub fn read(notices: &[Notice]) -> Logged {
        let texts = || notices.iter().map(|notice| notice.text.as_str());
        let files: u64 = texts()
            .filter(|text| text.starts_with("temporary file"))
            .filter_map(|text| number_after(text, "size "))
            .sum();
        // Without the right to log temporary files, the sorts still say what they wrote.
        let blocks: u64 = texts()
            .filter_map(|text| number_before(text, " disk blocks used"))
            .sum();
        let mut for_user: Vec<String> = notices
            .iter()
            .filter(|notice| notice.is_for_user)
            .map(|notice| notice.text.clone())
            .collect();
        for_user.dedup();
        for_user.truncate(20);
        let is_parallel = texts().any(|text| text.starts_with("parallel external sort"));
        Logged {
            temp_bytes: if files > 0 { files } else { blocks * 8192 },
            workers_requested: texts()
                .filter_map(|text| number_after(text, "with request for "))
                .max()
                .unwrap_or(0) as u32,
            // The leader takes part as a worker too, so the highest number counts the others.
            workers_heard: texts()
                .filter_map(|text| number_after(text, "of worker "))
                .max()
                .unwrap_or(0) as u32,
            // A parallel sort always passes its runs through files; only a second run shows a lack of memory.
            sorted_on_disk: texts().any(|text| {
                if is_parallel {
                    text.contains("writing run 2 ")
                } else {
                    text.starts_with("external sort")
                }
            }),
            for_user,
        }
    }
}
